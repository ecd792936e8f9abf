"""Make the voice that needs no download: `python -m recipes.built_in_voice DATA --language es`.

Kokoro says the prompts, and the names that between them cover the commonest pairs of phones. The
classic model finds each half phone. Run it again after changing a prompt's wording.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np
from tqdm import tqdm

from acoustic.audio import FRAME, Samples
from acoustic.cepstra import cepstra
from acoustic.graphs import word_list
from acoustic.mixtures import Indices
from acoustic.model import AcousticModel
from idas.cache import cache_folder, digest
from idas.dialogue.prompts import Prompts
from idas.recognition.arrays import load_arrays
from idas.recognition.bundle import SHIPPED
from idas.voice.units import FOLDER, Inventory, save_voice, targets
from idas.voice.voice import every_fixed_part, transcription_of
from lexicon.language import Language, load_language
from lexicon.pronunciation import transcribe
from recipes.kokoro import load_kokoro
from recipes.synthetic_speech import name_pool

NAMES = 160
_MARGIN = 6 * FRAME


def covering_names(data: Path, language: Language) -> list[str]:
    names = [name for pool in name_pool(data, language)[:3] for name in pool[:3000]]
    sounds = sorted({variants[0] for variants in transcribe(names, language)})
    pairs = [
        {(p, r, s) for _, p, r, _, s in targets(sound, language).tolist()}
        | {(0, int(targets(sound, language)[0, 1]), 0)}
        for sound in sounds
    ]
    wanted = {pair: count**0.6 for pair, count in Counter(p for own in pairs for p in own).items()}
    chosen = []
    for _ in range(NAMES):
        best = max(
            range(len(sounds)),
            key=lambda n: sum(map(wanted.__getitem__, pairs[n])) / (len(pairs[n]) + 4),
        )
        chosen.append(sounds[best])
        wanted |= {pair: wanted[pair] * 0.15 for pair in pairs[best]}
        pairs[best] = set()
    return chosen


def half_phones(samples: Samples, wanted: Indices, model: AcousticModel) -> Indices:
    """(half phones, 2): where each starts and ends."""
    graph = word_list([wanted[::2, 1].astype(np.uint8)], model.tying)
    frames = model.projection(cepstra(samples))
    nodes = graph.best_path(model.mixtures.score(frames, graph.used_states))[1]
    edges = np.searchsorted(nodes, 2 + np.arange(len(wanted) + 1)) * FRAME
    return np.c_[edges[:-1], edges[1:]]


def build(data: Path, language: Language) -> None:
    parts = every_fixed_part(Prompts(language).fixed_parts(), language)
    phrases = list(dict.fromkeys(transcription_of(part, language) for part in parts))
    names = covering_names(data, language)
    kokoro, model = (
        load_kokoro(data, language),
        load_arrays(AcousticModel, SHIPPED / f"{language.code}-classic" / "acoustic.npz"),
    )
    clips, phrase_spans, units, spans, start = [], [], [], [], 0
    # Names are said in twos, which is quicker and gives both a first and a last name's tune.
    for text in tqdm(
        [*phrases, *map("{} {}.".format, names[::2], names[1::2])], "Speaking", disable=None
    ):
        if not (
            kept := cache_folder("training", "voice") / f"{digest(kokoro.name, text)}.npy"
        ).exists():
            np.save(kept, kokoro(text))
        speech = np.load(kept)
        loud = np.flatnonzero(np.abs(speech) > 0.01 * np.abs(speech).max())
        speech = np.pad(speech[loud[0] : loud[-1]], _MARGIN)
        clips.append(speech := speech * 0.08 / speech.std())
        phrase_spans.append((start, start + len(speech)))
        if not set(text[:-1]) & set(",.?"):
            units.append(targets(text, language))
            spans.append(start + half_phones(speech, units[-1], model))
        start += len(speech)
    inventory = Inventory(
        np.array(phrases),
        np.array(phrase_spans[: len(phrases)], np.int32),
        np.vstack(units).astype(np.uint8),
        np.vstack(spans).astype(np.int32),
    )
    save_voice(inventory, clips, FOLDER / language.code)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--language", required=True, type=load_language)
    build(**vars(parser.parse_args()))
