"""How alike the entries of a list sound."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from lexicon.language import PAUSE, Language
from lexicon.pronunciation import pronounce
from lexicon.trie import Indices

MOST_NAMES = 200_000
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


def _one_edit_away(sounds: Sequence[bytes]) -> Indices:
    """A neighbour for each sound, or -1. Two such sounds are the same once a phone is left out."""
    numbers, others = {sound: n for n, sound in enumerate(sounds)}, np.full(len(sounds), -1)
    for place in range(max(map(len, sounds))):
        first: dict[bytes, int] = {}
        for own, sound in enumerate(sounds):
            if place < len(sound):
                rest = sound[:place] + sound[place + 1 :]
                for other in (first.setdefault(rest, own), numbers.get(rest, own)):
                    if other != own:
                        others[own], others[other] = other, own
    return others


def _nearest(sounds: Sequence[bytes]) -> tuple[Indices, Indices]:
    """Only the sounds with no close neighbour are compared with all the others."""
    others, distances = _one_edit_away(sounds), np.ones(len(sounds), np.int64)
    lonely, step = np.flatnonzero(others < 0), _CELLS // len(sounds)
    for rows in (lonely[start : start + step] for start in range(0, len(lonely), step)):
        own = [sounds[row] for row in rows]
        table = cdist(own, sounds, scorer=Levenshtein.distance, dtype=np.int16, workers=-1)
        table[np.arange(len(rows)), rows] = np.iinfo(np.int16).max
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
