"""Routing by the relevance of each word to its best class. The formulas are reconstructed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from acoustic.audio import Matrix
from acoustic.mixtures import Indices
from idas.routing.garbage import SPLITTERS
from idas.routing.method import Clue, Lesson, Request
from idas.routing.terms import words

RULES = ("RC", "RC max", "C", "C with limit", "R")
TERMS_A_CLASS = 300
SUBCLASSES = 35  # The paper's best.
_LIMIT = 0.5  # The least C that counts under "C with limit".
_IN_A_SUBCLASS = 3  # On average, at least.


def _presence(requests: Sequence[Request], columns: dict[bytes, int]) -> sparse.csr_array:
    """(requests, terms): 1 where the term is in the request."""
    rows = [sorted({columns[w] for w in words(r.text) if w in columns}) for r in requests]
    places, starts = [n for row in rows for n in row], np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(places)), places, starts), (len(rows), len(columns)))


def estimate(present: sparse.csr_array, classes: Indices) -> tuple[Indices, Matrix, Matrix]:
    """Each term's best class S, its relative frequency R there, and its relevance C."""
    sizes, rows = np.bincount(classes), np.arange(len(classes))
    frequencies = sparse.csr_array((1 / sizes[classes], (classes, rows))) @ present  # T(j, i)
    cells = frequencies.tocoo()
    order = np.lexsort((-cells.data, cells.col))
    firsts = order[np.diff(cells.col[order], prepend=-1) > 0]
    best, r, total = cells.row[firsts], cells.data[firsts], frequencies.sum(axis=0)
    return best.astype(np.int64), r, (r - (total - r) / (np.count_nonzero(sizes) - 1)) / total


def _weights(best: Indices, r: Matrix, c: Matrix, rule: str, kept: int) -> Matrix:
    order = np.lexsort((-r * c, best))
    ranks = np.empty(len(best), np.int64)
    ranks[order] = np.arange(len(best)) - np.searchsorted(best[order], best[order])
    by_rule = {"RC": r * c, "RC max": r * c, "C": c, "C with limit": c * (c > _LIMIT), "R": r}
    return by_rule[rule] * (ranks < kept)


def _totals(
    present: sparse.csr_array, best: Indices, weights: Matrix, classes: int, largest: bool
) -> Matrix:
    rows, terms = present.nonzero()
    totals = np.zeros((present.shape[0], classes))
    (np.maximum if largest else np.add).at(totals, (rows, best[terms]), weights[terms])
    return totals


@dataclass(frozen=True)
class TermRelevance:
    terms: NDArray[np.bytes_]
    best: Indices  # Each term's class: a route, or a subclass of the garbage.
    weights: Matrix
    routes: Indices  # Of each class.
    largest: bool  # A class scores its best term, and not their sum.

    @classmethod
    def fit(
        cls,
        lesson: Lesson,
        rule: str = "C",
        splitter: str | None = "ward",
        subclasses: int = SUBCLASSES,
        kept: int = TERMS_A_CLASS,
    ) -> "TermRelevance":
        terms = sorted({word for request in lesson.requests for word in words(request.text)})
        present = _presence(lesson.requests, {term: n for n, term in enumerate(terms)})
        garbage, largest = np.flatnonzero(lesson.labels == lesson.garbage), rule == "RC max"
        count = min(subclasses, len(garbage) // _IN_A_SUBCLASS) if splitter else 0
        routes = np.r_[np.arange(lesson.routes), np.full(count, lesson.garbage)]

        def learn(division: Indices | None) -> tuple[Indices, Matrix]:
            classes = lesson.labels.copy()
            if division is not None:
                classes[garbage] = lesson.routes + division
            best, r, c = estimate(present, classes)
            return best, _weights(best, r, c, rule, kept)

        def accuracy(division: Indices) -> float:
            totals = _totals(present, *learn(division), len(routes), largest)
            return float(np.mean(routes[totals.argmax(axis=1)] == lesson.labels))

        split = splitter and count > 1 and SPLITTERS[splitter]
        best, weights = learn(split(present[garbage], count, accuracy) if split else None)
        used = weights > 0
        return cls(np.array(terms, np.bytes_)[used], best[used], weights[used], routes, largest)

    @cached_property
    def _columns(self) -> dict[bytes, int]:
        return {term: n for n, term in enumerate(self.terms.tolist())}

    def scores(self, requests: Sequence[Request]) -> Matrix:
        present = _presence(requests, self._columns)
        totals = _totals(present, self.best, self.weights, len(self.routes), bool(self.largest))
        scores = np.zeros((self.routes.max() + 1, len(requests)))
        np.maximum.at(scores, self.routes, totals.T)
        return scores.T

    def clues(self, request: Request, route: int) -> list[Clue]:
        terms = _presence([request], self._columns).indices
        own = terms[self.routes[self.best[terms]] == route]
        return [Clue(float(self.weights[n]), self.terms[n].decode()) for n in own]
