"""How alike the entries of a list sound."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from lexicon.language import PAUSE, Language
from lexicon.pronunciation import pronounce
from lexicon.trie import Indices

MOST_NAMES = 200_000  # Every pair is compared.
_CELLS = 40_000_000


def nearest(names: Sequence[str], language: Language) -> tuple[Indices, Indices]:
    """Each name's nearest other entry, and the phone edits between their usual readings."""
    if not 2 <= len(names) <= MOST_NAMES:
        raise ValueError(f"confusability needs 2 to {MOST_NAMES:,} names, not {len(names):,}")
    sounds = [
        language.encode(v[0].replace(PAUSE, "")).tobytes() for v in pronounce(names, language)
    ]
    others, distances = np.empty((2, len(names)), np.int64)
    step = _CELLS // len(names)
    for start in range(0, len(names), step):
        rows = slice(start, start + step)
        table = cdist(sounds[rows], sounds, scorer=Levenshtein.distance, dtype=np.int16, workers=-1)
        np.fill_diagonal(table[:, rows], np.iinfo(np.int16).max)
        others[rows], distances[rows] = table.argmin(axis=1), table.min(axis=1)
    return others, distances
