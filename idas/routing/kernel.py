"""Kernel ridge regression on an encoder's vectors: of the sentence, or of the speech.

A request far from every example scores about zero for every route, which tells that none fits.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from acoustic.audio import Matrix
from acoustic.mixtures import Indices
from idas.routing.method import Clue, Lesson, Request

_SHARPNESS, _RIDGE = 1.5, 0.05
_DIMENSIONS, _UNPROJECTED = 512, 1000  # Up to so many examples, comparing whole vectors is quick.
_AT_ONCE = 16_000  # Solving is cubic, so more examples are dealt into parts, and those averaged.
_PRIOR_EXAMPLES = 20  # Pulls each feature's variance towards the usual one.


def _unit(rows: Matrix) -> Matrix:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), np.float32(1e-9))


def _likeness(points: Matrix, anchors: Matrix) -> Matrix:
    """The Gaussian kernel, between unit vectors. In place, since it may take a gigabyte."""
    kernel = points @ anchors.T
    kernel -= 1
    kernel *= _SHARPNESS
    return np.exp(kernel, out=kernel)


def _solve(points: Matrix, labels: Indices, routes: int) -> Matrix:
    """scikit-learn's KernelRidge gives the same, but holds three copies of the kernel."""
    from scipy.linalg import cho_factor, cho_solve

    kernel = _likeness(points, points)
    kernel[np.diag_indices(len(kernel))] += _RIDGE
    factor = cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, np.eye(routes, dtype=np.float32)[labels], check_finite=False)


@dataclass(frozen=True)
class _Kernel(ABC):
    mean: Matrix  # (blocks, features)
    deviation: Matrix
    anchors: Matrix  # (examples, dimensions)
    weights: Matrix  # (examples, routes)
    projection: Matrix | None = None

    @staticmethod
    @abstractmethod
    def vector(request: Request) -> Matrix | None: ...

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        from sklearn.utils.extmath import randomized_svd

        vectors = np.array([cls.vector(request) for request in lesson.requests], np.float32)
        variance, trust = vectors.var(axis=0), len(vectors) / (len(vectors) + _PRIOR_EXAMPLES)
        usual = np.median(variance, axis=1, keepdims=True) + np.float32(1e-12)
        deviation = np.sqrt(trust * variance + max(1 - trust, 0.01) * usual)
        model = cls(vectors.mean(axis=0), deviation, np.zeros(0), np.zeros(0))
        if len(vectors) > _UNPROJECTED:
            sample = model._points(vectors[:: -(-len(vectors) // _AT_ONCE)])
            axes = randomized_svd(sample, _DIMENSIONS, n_iter=2, random_state=0)[2]
            model = replace(model, projection=np.ascontiguousarray(axes.T))
        points, parts = model._points(vectors), -(-len(vectors) // _AT_ONCE)
        weights = np.empty((len(points), lesson.routes), np.float32)
        for part in range(parts):
            own = np.argsort(lesson.labels, kind="stable")[part::parts]
            weights[own] = _solve(points[own], lesson.labels[own], lesson.routes) / parts
        return replace(model, anchors=points, weights=weights)

    def _points(self, vectors: Matrix) -> Matrix:
        rows = _unit((vectors - self.mean) / self.deviation).reshape(len(vectors), -1)
        return _unit(rows if self.projection is None else rows @ self.projection)

    def scores(self, requests: Sequence[Request]) -> Matrix:
        points = self._points(np.array([self.vector(r) for r in requests], np.float32))
        batches = np.array_split(points, -(-len(points) // 500))
        return np.vstack([_likeness(batch, self.anchors) @ self.weights for batch in batches])

    def clues(self, request: Request, route: int) -> list[Clue]:
        return []


class MeaningKernel(_Kernel):
    @staticmethod
    def vector(request: Request) -> Matrix | None:
        return request.meaning


class SpeechKernel(_Kernel):
    @staticmethod
    def vector(request: Request) -> Matrix | None:
        return request.heard.pooled
