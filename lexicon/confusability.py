"""How alike the entries of a list sound."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from lexicon.language import PAUSE, Language
from lexicon.pronunciation import pronounce
from lexicon.trie import Indices

MOST_NAMES = 200_000  # Every pair is compared.
_CELLS = 40_000_000
PAPER = {"surnames": 1.3, "first names": 2.3, "cities": 3.3, "companies": 6.8}


@dataclass(frozen=True)
class Pair:
    names: tuple[str, str]
    edits: int
    phones: int  # Of the longer one.


@dataclass(frozen=True)
class Confusability:
    mean_distance: float  # Phone edits to the nearest other entry.
    mean_phones: float
    homophones: list[list[str]]  # The largest groups first.
    pairs: list[Pair]  # Each sound with its nearest other; the fewest edits a phone first.


def _nearest(sounds: Sequence[bytes]) -> tuple[Indices, Indices]:
    others, distances = np.empty((2, len(sounds)), np.int64)
    step = _CELLS // len(sounds)
    for start in range(0, len(sounds), step):
        rows = slice(start, start + step)
        table = cdist(sounds[rows], sounds, scorer=Levenshtein.distance, dtype=np.int16, workers=-1)
        np.fill_diagonal(table[:, rows], np.iinfo(np.int16).max)
        others[rows], distances[rows] = table.argmin(axis=1), table.min(axis=1)
    return others, distances


def measure(names: Sequence[str], language: Language) -> Confusability:
    """By each name's usual reading."""
    if not 2 <= len(names) <= MOST_NAMES:
        raise ValueError(f"confusability needs 2 to {MOST_NAMES:,} names, not {len(names):,}")
    groups: dict[bytes, list[str]] = {}
    for name, readings in zip(names, pronounce(names, language), strict=True):
        groups.setdefault(language.encode(readings[0].replace(PAUSE, "")).tobytes(), []).append(
            name
        )
    sounds, sizes = list(groups), np.array(list(map(len, groups.values())))
    others, distances = _nearest(sounds)
    pairs = {
        Pair((groups[a][0], groups[b][0]), int(distances[own]), max(len(a), len(b))): None
        for own, other in enumerate(others)
        for a, b in [(sounds[min(own, other)], sounds[max(own, other)])]
        if own != other
    }
    return Confusability(
        float(distances[sizes == 1].sum() / len(names)),
        float(sizes @ list(map(len, sounds)) / len(names)),
        sorted((group for group in groups.values() if len(group) > 1), key=len, reverse=True),
        sorted(pairs, key=lambda pair: pair.edits / pair.phones),
    )
