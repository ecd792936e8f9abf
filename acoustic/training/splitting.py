"""Re-estimates mixtures, and grows them by splitting the components that reduce entropy most.

Each pass gathers a component's frames in two halves, either side of a plane through its mean. The
halves tell exactly what a split would gain, and the line between their means gives the next plane.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numba
import numpy as np
from joblib import delayed

from acoustic.audio import Matrix
from acoustic.mixtures import Indices, Mixtures, SemiContinuous
from acoustic.training.parallel import in_threads
from acoustic.training.statistics import (
    Moments,
    information_loss,
    mean_and_variance,
    moments_by,
    sums_by,
)

Aligned = Sequence[tuple[Matrix, Indices]]  # Batches of frames, with the state of each.
_SMALLEST_COMPONENT = 30
_MOST_IN_A_STATE = 64
_PRIOR_FRAMES = 5.0  # Pulls the variance of a small component towards that of its state.


@numba.njit(cache=True, nogil=True, fastmath=True)
def _gather(
    frames: Matrix, states: Indices, offsets: Indices, coefficients: Matrix, planes: Matrix
) -> tuple[Moments, float]:
    """Moments (components, 2 halves, 1 + 2 d), and the frames' total log-likelihood."""
    size = frames.shape[1]
    halves = np.zeros((len(coefficients), 2, 1 + 2 * size))
    shares, total = np.empty(len(coefficients)), 0.0
    for t in range(len(frames)):
        x, first, last = frames[t], offsets[states[t]], offsets[states[t] + 1]
        best, mass = -1e30, 0.0
        for g in range(first, last):
            row = coefficients[g]
            density = row[2 * size]
            for d in range(size):
                density += x[d] * (row[d] + x[d] * row[size + d])
            shares[g] = density
            best = max(best, density)
        for g in range(first, last):
            shares[g] = np.exp(shares[g] - best) if shares[g] > best - 7 else 0.0
            mass += shares[g]
        total += best + np.log(mass)
        for g in range(first, last):
            if shares[g] > 0:
                side = planes[g, size]
                for d in range(size):
                    side += planes[g, d] * x[d]
                share, half = shares[g] / mass, halves[g, int(side > 0)]
                half[0] += share
                for d in range(size):
                    half[1 + d] += share * x[d]
                    half[1 + size + d] += share * x[d] * x[d]
    return halves, total


@dataclass
class MixtureEstimator:
    """Holds each component's moments and state; `mixtures` is the model that they give."""

    moments: Moments
    owners: Indices
    directions: Moments
    rng: np.random.Generator

    @classmethod
    def single(cls, data: Aligned, states: int) -> "MixtureEstimator":
        """One Gaussian for each state. A state with no frames gets that of all the frames."""
        moments = np.sum([moments_by(labels, frames, states) for frames, labels in data], axis=0)
        moments += moments.sum(axis=0) / moments[:, 0].sum()
        rng = np.random.default_rng(0)
        return cls(moments, np.arange(states), rng.normal(size=(states, data[0][0].shape[1])), rng)

    @property
    def mixtures(self) -> Mixtures:
        counts = self.moments[:, :1]
        pooled = sums_by(self.owners, self.moments, self.owners[-1] + 1)[self.owners]
        means, variances = mean_and_variance(self.moments)
        variances = counts * variances + _PRIOR_FRAMES * mean_and_variance(pooled)[1]
        variances /= counts + _PRIOR_FRAMES
        weights = counts[:, 0] / pooled[:, 0]
        offsets = np.r_[0, np.cumsum(np.bincount(self.owners))]
        return Mixtures(means.astype("f"), variances.astype("f"), weights.astype("f"), offsets)

    def accumulate(self, data: Aligned) -> tuple[Moments, float]:
        model = self.mixtures
        planes = np.c_[self.directions, -(self.directions * model.means).sum(axis=1)].astype("f")
        parts = in_threads(
            delayed(_gather)(*batch, model.offsets, model.coefficients, planes) for batch in data
        )
        halves, total = next(parts)
        for more, likelihood in parts:
            halves, total = halves + more, total + likelihood
        return halves, total / sum(len(frames) for frames, _ in data)

    def reestimate(self, data: Aligned, components: int = 0) -> float:
        """One EM pass, then splits up to `components`. Returns the log-likelihood a frame."""
        halves, likelihood = self.accumulate(data)
        whole = halves.sum(axis=1)
        # A component that attracted no frames keeps its place, with the weight of a single one.
        starved = whole[:, 0] < 1
        whole[starved] = self.moments[starved] / self.moments[starved, :1]
        means = mean_and_variance(halves)[0]
        turned = (means[:, 1] - means[:, 0]) / mean_and_variance(whole)[1]
        self.moments, self.directions = whole, turned
        self._split(halves, components - len(whole))
        return likelihood

    def _split(self, halves: Moments, more: int) -> None:
        roomy = np.bincount(self.owners)[self.owners] < _MOST_IN_A_STATE
        able = np.flatnonzero(roomy & (halves[:, :, 0].min(axis=1) >= _SMALLEST_COMPONENT))
        gains = information_loss(halves[able, 0], halves[able, 1])
        chosen = able[np.argsort(-gains, kind="stable")[: max(0, more)]]
        fresh = self.rng.normal(size=(2, len(chosen), self.directions.shape[1]))
        self.moments[chosen], self.directions[chosen] = halves[chosen, 0], fresh[0]
        self.moments = np.insert(self.moments, chosen, halves[chosen, 1], axis=0)
        self.directions = np.insert(self.directions, chosen, fresh[1], axis=0)
        self.owners = np.insert(self.owners, chosen, self.owners[chosen])

    def grow(self, data: Aligned, components: int, passes: int) -> None:
        """Grow at a steady rate, splitting on every second pass so that the planes can settle."""
        for size in np.geomspace(len(self.owners), components, passes // 2 + 1)[1:]:
            self.reestimate(data)
            self.reestimate(data, round(size))
        self.reestimate(data)


def fit_semi_continuous(data: Aligned, states: int, codewords: int) -> SemiContinuous:
    """Pool the states' own Gaussians as the codebook, then let every state weigh all of them."""
    estimator = MixtureEstimator.single(data, states)
    estimator.grow(data, codewords, passes=12)
    own = estimator.mixtures
    size = len(own.weights)
    weights = np.full((size, states), 0.3 / size, np.float32)
    weights[np.arange(size), estimator.owners] += 0.7 * own.weights
    codebook = Mixtures(own.means, own.variances, np.ones(size, "f"), np.array([0, size]))
    for _ in range(3):
        model, counts = SemiContinuous(codebook, weights), np.full((states, size), 1e-2)
        for frames, labels in data:
            shares = model.densities(frames)[0] * weights.T[labels]
            counts += sums_by(labels, shares / shares.sum(axis=1, keepdims=True), states)
        weights = np.ascontiguousarray((counts / counts.sum(axis=1, keepdims=True)).T, np.float32)
    return SemiContinuous(codebook, weights)
