"""Trial sets for what no real recording covers: `python -m recipes.synthetic_trials DATA OUT`.

They are synthetic: Kokoro voices that no model was trained on, put through a simulated line.
"""

import argparse
import csv
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal
from tqdm import tqdm

from acoustic.audio import RATE, Samples
from acoustic.training.augmentation import level, through_codec
from idas.recognition.lists import read_names
from idas.recognition.vocabulary import Vocabulary
from lexicon.language import Language, load_language
from lexicon.phrases import load_phrases
from lexicon.pronunciation import transcribe
from recipes.kokoro import HELD_OUT, load_kokoro
from spelling.mistakes import with_a_mistake
from spelling.names import letters_of

LIST = 10_000
_BAND = signal.butter(4, [300, 3400], "bandpass", fs=RATE, output="sos")


@dataclass(frozen=True)
class Script:
    answer: str
    transcription: str
    letters: str = ""  # As the caller gave them.


def through_line(speech: Samples, rng: np.random.Generator) -> Samples:
    """As the real trials: 300 to 3400 Hz, hiss 30 dB down, and G.711."""
    clip = signal.sosfilt(_BAND, speech / level(speech)) + rng.normal(0, 10**-1.5, len(speech))
    return through_codec((0.06 * clip).astype(np.float32), "ULAW")


def _said(text: str, language: Language) -> str:
    return transcribe([text], language)[0][0]


def _spelled(letters: str, language: Language, rng: random.Random) -> str:
    return (
        rng.choice([", ", ", ", ". "]).join(language.letters[letter][0] for letter in letters) + "."
    )


def _in_style(name: str, style: int, language: Language, rng: random.Random) -> str:
    """With the name first or last, with examples, in code words, or with fillers and "double"."""
    phrases, letters = load_phrases(language), letters_of(name, language)
    parts = [language.letters[letter][0] for letter in letters]
    code_words = [_said(rng.choice(phrases.alphabet[letter]), language) for letter in letters]
    if style < 2:
        parts.insert(style * len(parts), _said(name, language))
    elif style == 2:
        for place in rng.sample(range(len(parts)), 2):
            parts[place] += f" {_said(phrases.as_in[0], language)} {code_words[place]}"
    elif style == 3:
        parts = code_words
    else:
        parts = [rng.choice(language.letters[letter]) for letter in letters]
        for place in (p for p in range(len(parts) - 1, 0, -1) if letters[p] == letters[p - 1]):
            parts[place - 1 : place + 1] = [f"{_said(phrases.double[0], language)} {parts[place]}"]
        parts.insert(rng.randrange(1, len(parts)), _said(rng.choice(phrases.fillers[:4]), language))
    return ", ".join(parts) + "."


def scripts(names: list[str], language: Language) -> Iterator[tuple[str, list[Script]]]:
    rng, phrases = random.Random(1), load_phrases(language)
    drawn = rng.sample([name for name in names if len(name) > 3], 260)
    yield "surnames", [Script(n, f"{_said(n, language)}.") for n in drawn[:150]]
    styled = enumerate(drawn[150:180])
    yield "spelled-styles", [Script(n, _in_style(n, k % 5, language, rng)) for k, n in styled]
    ways = [
        (words[0], way) for words in (phrases.yes, phrases.no) for way in [words[0]] * 8 + words[:4]
    ]
    if language.code == "en":
        return
    yield (
        "yes-no",
        [Script(word, _said(way, language) + rng.choice("..!")) for word, way in ways * 4],
    )
    right = [letters_of(name, language) for name in drawn[180:]]
    for kind, strings in (
        ("spelled", right),
        ("spelled-mistakes", [with_a_mistake(s, language, rng) for s in right]),
    ):
        yield (
            kind,
            [
                Script(n, _spelled(s, language, rng), s)
                for n, s in zip(drawn[180:], strings, strict=True)
            ],
        )


def build(data: Path, out: Path, language: Language) -> None:
    names = list(read_names(data / "names" / language.code / "surnames.csv"))[:LIST]
    kokoro, vocabulary = load_kokoro(data, language), Vocabulary(names, language.code)
    for kind, lines in scripts(names, language):
        (folder := out / f"{language.code}-{kind}-synthetic").mkdir(parents=True, exist_ok=True)
        if kind != "yes-no":
            (folder / "names.txt").write_text("\n".join(names), "utf-8")
        rows = [["path", "speaker", "answer", "homophones", "letters"]]
        for number, script in enumerate(tqdm(lines, folder.name, disable=None)):
            rng, voice = (
                np.random.default_rng(number),
                HELD_OUT[(number + number // 24) % len(HELD_OUT)],
            )
            if not (path := folder / f"{number:04}.wav").exists():
                speech = kokoro(script.transcription, {voice: 1.0}, rng.uniform(0.9, 1.1))
                soundfile.write(path, through_line(speech, rng), RATE)
            alike = vocabulary.homophones(script.answer)[1:] if kind == "surnames" else []
            rows.append(
                [
                    path.name,
                    voice,
                    script.answer,
                    "|".join(vocabulary.names[n] for n in alike),
                    script.letters,
                ]
            )
        with (folder / "trials.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    for code in ("en", "es"):
        build(options.data, options.out, load_language(code))
