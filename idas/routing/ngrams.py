"""Linear support vector machines on n-grams: of words and letters, or of recognised phones."""

import warnings
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from acoustic.audio import Matrix
from idas.routing.method import Clue, Lesson, Request
from idas.routing.terms import letter_grams, word_grams, words

_MOST_GRAMS = 60_000
_MOST_WEIGHTS = 20_000_000  # Of grams times routes.
_LONGEST_GRAM = 48
_PHONE_GRAMS = range(1, 6)


@dataclass(frozen=True)
class _Grams(ABC):
    """TF-IDF is worked out here, since scikit-learn takes a second to load, and routing does not
    otherwise need it.
    """

    grams: NDArray[np.bytes_]
    rarities: Matrix
    weights: Matrix  # (grams, routes)
    offsets: Matrix

    @staticmethod
    @abstractmethod
    def kinds(request: Request) -> list[list[bytes]]:
        """Its n-grams, by kind. Each kind counts the same in all."""

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        from sklearn.svm import LinearSVC

        seen: Counter[bytes] = Counter()
        for request in lesson.requests:
            seen.update(dict.fromkeys(g for kind in cls.kinds(request) for g in kind).keys())
        most = seen.most_common(min(_MOST_GRAMS, _MOST_WEIGHTS // lesson.routes))
        grams = [gram for gram, _ in most if len(gram) <= _LONGEST_GRAM] or [b"?"]
        rarities = 1 + np.log((1 + len(lesson.labels)) / (1 + np.array([seen[g] for g in grams])))
        known = np.array(grams, np.bytes_), rarities.astype(np.float32)
        vectors = cls(*known, np.zeros(0), np.zeros(0))._vectors(lesson.requests)
        with warnings.catch_warnings(action="ignore"):  # That there are many routes for so few.
            machine = LinearSVC(dual=True, tol=0.1, random_state=0).fit(vectors, lesson.labels)
        weights, offsets = machine.coef_.T, machine.intercept_
        if lesson.routes == 2:
            weights, offsets = weights * [-1, 1], offsets * [-1, 1]
        return cls(*known, weights.astype(np.float16, order="C").astype(np.float32), offsets)

    @cached_property
    def _columns(self) -> dict[bytes, int]:
        return {gram: n for n, gram in enumerate(self.grams.tolist())}

    def _vectors(self, requests: Sequence[Request]) -> Any:
        columns, values, starts = [], [], [0]
        unseen = self.rarities.max()
        for request in requests:
            starts.append(starts[-1])
            for kind in (kinds := self.kinds(request)):
                counts = Counter(kind)
                own = np.array([self._columns.get(gram, -1) for gram in counts], np.int32)
                # Unknown n-grams count towards the length, so that a strange request scores low.
                rarities = np.where(own < 0, unseen, self.rarities[own])
                weighted = (1 + np.log(list(counts.values()))) * rarities
                columns.append(own[own >= 0])
                values.append(weighted[own >= 0] / np.sqrt(len(kinds) * (weighted @ weighted)))
                starts[-1] += len(columns[-1])
        cells = np.concatenate(values, dtype=np.float32), np.concatenate(columns), starts
        return sparse.csr_matrix(cells, (len(requests), len(self.grams)))

    def scores(self, requests: Sequence[Request]) -> Matrix:
        return np.asarray(self._vectors(requests) @ self.weights + self.offsets)

    def _pulls(self, request: Request, route: int) -> Counter[bytes]:
        vector = self._vectors([request])
        pulls = vector.data * self.weights[vector.indices, route]
        return Counter(dict(zip(self.grams[vector.indices].tolist(), pulls.tolist(), strict=True)))


class TextGrams(_Grams):
    @staticmethod
    def kinds(request: Request) -> list[list[bytes]]:
        said = words(request.text)
        return [word_grams(said), [gram for word in said for gram in letter_grams(word)]]

    def clues(self, request: Request, route: int) -> list[Clue]:
        """A word is credited with its letters."""
        pulls, said = self._pulls(request, route), words(request.text)
        for word in dict.fromkeys(said):
            pulls[word] += sum(pulls[gram] for gram in set(letter_grams(word)))
        return [Clue(pulls[gram], gram.decode()) for gram in dict.fromkeys(word_grams(said))]


class PhoneGrams(_Grams):
    @staticmethod
    def kinds(request: Request) -> list[list[bytes]]:
        phones = request.heard.decoding.phones
        return [[phones[at : at + n] for n in _PHONE_GRAMS for at in range(len(phones) + 1 - n)]]

    def clues(self, request: Request, route: int) -> list[Clue]:
        """Stretches as long as a word, each credited with the n-grams inside it."""
        pulls, decoding = self._pulls(request, route), request.heard.decoding
        phones, length = decoding.phones, min(len(decoding.phones), _PHONE_GRAMS[-1] + 1)
        return [
            Clue(
                sum(pulls[own[at : at + n]] for n in _PHONE_GRAMS for at in range(length + 1 - n)),
                "",
                own,
                *decoding.span(first, first + length),
            )
            for first in range(len(phones) + 1 - length)
            if (own := phones[first : first + length])
        ]
