"""The word graph: what may have been said between any two points of a request."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# Beside these, an arc's kind may be one of the directory's lists.
WORD = "word"  # Of the grammar, or a common one.
STRANGER = "stranger"  # A name that is in no list.
NOISE = "noise"  # A phone, or a typed word, that is nothing we know.
PAUSE = "pause"  # No concept reaches across one.


class Arc(NamedTuple):
    start: int
    end: int
    kind: str
    text: str  # A word's key, or a name as its list has it.
    fit: float  # The log-likelihood of the sound, or of the typing.
    prior: float  # The log probability of a name in its list, or of a word as a filler.
    phones: bytes = b""


@dataclass(frozen=True)
class WordGraph:
    """Paths lead from point 0 to the last, along arcs that always go forward."""

    points: int
    arcs: Sequence[Arc]


def through(
    points: int, starts: Sequence[int], ends: Sequence[int], scores: Sequence[float]
) -> tuple[list[float], list[float]]:
    """The best score of a path from the first point to each, and from each to the last."""
    best = np.full((points, points), -np.inf)
    np.maximum.at(best, (starts, ends), scores)
    before, after = np.full(points, -np.inf), np.full(points, -np.inf)
    before[0] = after[-1] = 0
    for point in range(1, points):
        before[point] = (before + best[:, point]).max()
        after[-1 - point] = (after + best[-1 - point]).max()
    return before.tolist(), after.tolist()
