"""The vector router: term counts, weighted by entropy and projected by LDA."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from acoustic.audio import Matrix
from acoustic.mixtures import Indices
from acoustic.training.statistics import sums_by

_SHRINKAGE = 0.3


def entropy_weights(table: Matrix) -> Matrix:
    """For counts (routes, terms): 1 for a term of one route, and 0 for one spread evenly."""
    shares = table / np.maximum(table.sum(axis=0), 1e-9)
    return 1 + xlogy(shares, shares).sum(axis=0) / np.log(len(table))


def _vectors(counts: Matrix, weights: Matrix) -> Matrix:
    vectors = np.log1p(counts) * weights
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)


@dataclass(frozen=True)
class VectorRouter:
    weights: Matrix  # (terms,)
    directions: Matrix  # (terms, routes)
    offsets: Matrix

    @classmethod
    def fit(cls, counts: Matrix, labels: Indices, lda: bool = True) -> "VectorRouter":
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

        routes = int(labels.max()) + 1
        table = sums_by(labels, counts, routes)
        weights = entropy_weights(table)
        vectors, plain = _vectors(counts, weights), _vectors(table, weights)
        means = sums_by(labels, vectors, routes) / np.bincount(labels)[:, None]
        # LDA needs some spread within a route. A dot product with its column does not.
        if not lda or np.allclose(vectors, means[labels]):
            return cls(weights, plain.T, np.zeros(routes))
        with warnings.catch_warnings(action="ignore"):  # About a route with one example.
            fitted = LinearDiscriminantAnalysis("lsqr", _SHRINKAGE).fit(vectors, labels)
        directions, offsets = fitted.coef_.T, fitted.intercept_
        if routes == 2:
            directions, offsets = directions * [-0.5, 0.5], offsets * [-0.5, 0.5]
        return cls(weights, directions, offsets)

    def scores(self, counts: Matrix) -> Matrix:
        return _vectors(counts, self.weights) @ self.directions + self.offsets

    def pull(self, term: int, route: int) -> float:
        """How much more the term counts for this route than for the average one."""
        row = self.directions[term]
        return float(self.weights[term] * (row[route] - row.mean()))
