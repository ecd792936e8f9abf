"""Synthesise training speech: names, places, spelling, digits and short replies.

    python -m recipes.synthetic_speech DATA OUT --language es

Clips that exist are kept, so a stopped run goes on where it was.
"""

import argparse
import csv
import random
from pathlib import Path

import pandas as pd
import soundfile
from tqdm import tqdm

from lexicon.language import Language, load_language
from lexicon.pronunciation import look_up, transcribe
from lexicon.text import fold, words
from recipes.kokoro import HELD_OUT, load_kokoro

CLIPS = {"es": 800, "en": 450}
NATIVE_VOICES = {"es": ("e", "i", "p"), "en": ("a", "b")}
REPLIES = {
    "es": "sí|no|vale|eso es|correcto|claro|tampoco|con acento|espacio|guion|doble ele|elle|che",
    "en": "yes|no|yeah|nope|correct|right|wrong|space|hyphen|double|as in|um",
}


def name_pool(data: Path, language: Language) -> list[list[str]]:
    """Lists to draw from, each as often as the others."""
    folder = data / "names" / language.code
    sizes = {"surnames": 30_000, "first_names": 3000, "cities": 8000}
    pools = [
        pd.read_csv(folder / f"{kind}.csv", na_filter=False, nrows=size)["name"].tolist()
        for kind, size in sizes.items()
    ]
    pools.append(pools[0])
    if (extra := folder / "pronunciations.csv").exists():
        pools += [pd.read_csv(extra, na_filter=False)["word"].tolist()] * 2

    def usable(name: str) -> bool:
        known = language.rules or all(look_up(word, language) for word in words(name, language))
        return bool(known) and 2 < len(name) < 16 and name.replace(" ", "").isalpha()

    return [list(filter(usable, pool)) for pool in pools]


def script(pools: list[list[str]], language: Language, rng: random.Random) -> tuple[str, str]:
    """The text of one clip, and its transcription."""
    kind = rng.random()
    if kind < 0.17:
        letters = list(fold(rng.choice(pools[0]), language).replace(" ", ""))
        letters += rng.sample(sorted(language.letters), 3)
        names = [language.letters[letter] for letter in letters]
        said = [rng.choice(variants) if rng.random() < 0.4 else variants[0] for variants in names]
        return " ".join(letters), rng.choice([" ", ", ", ", ", ". "]).join(said) + "."
    items = [rng.choice(rng.choice(pools)) for _ in range(6)]
    if kind < 0.3:
        items[rng.randrange(6)] = rng.choice(REPLIES[language.code].split("|"))
        items[rng.randrange(6)] = str(rng.randrange(10))
    said = [variants[0] for variants in transcribe(items, language)]
    if rng.random() < 0.5 and language.dialects:
        said = [transcription.replace("sθ", "s").replace("θ", "s") for transcription in said]
    return ", ".join(items), " ".join(item + rng.choice("...,?!") for item in said)


def synthesise(data: Path, out: Path, language: Language) -> Path:
    """Write the clips and their manifest, and return the manifest's path."""
    out.mkdir(parents=True, exist_ok=True)
    kokoro, pools = load_kokoro(data, language), name_pool(data, language)
    voices = sorted(set(kokoro.styles) - set(HELD_OUT))
    native = [voice for voice in voices if voice.startswith(NATIVE_VOICES[language.code])]
    with (out / "manifest.csv").open("w", encoding="utf-8", newline="", buffering=1) as file:
        manifest = csv.writer(file)
        manifest.writerow(["path", "speaker", "text"])
        for number in tqdm(range(CLIPS[language.code]), "Synthesising", disable=None):
            rng = random.Random(number)
            text, transcription = script(pools, language, rng)
            # Blending in a native voice keeps the accent closer to a caller's.
            voice, other, share = rng.choice(voices), rng.choice(native), rng.uniform(0, 0.7)
            blend = {voice: 1.0} if voice == other else {voice: 1 - share, other: share}
            path = out / f"{number:05}.flac"
            if not path.exists():
                speech = kokoro(transcription, blend, rng.uniform(0.85, 1.15))
                soundfile.write(out / "partial.flac", speech, 8000)
                (out / "partial.flac").replace(path)
            manifest.writerow([path.name, f"kokoro-{voice}", text])
    return out / "manifest.csv"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--language", required=True, type=load_language)
    synthesise(**vars(parser.parse_args()))
