"""State likelihoods from diagonal Gaussians: continuous and semi-continuous."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from numpy.typing import NDArray

from acoustic.audio import Matrix

Indices = NDArray[np.int64]
_NEGLIGIBLE = 20.0  # A component this far under the best adds nothing.
_VECTOR = 8  # Frames are padded to a multiple of this, for which the loops run on vectors.


def ranges(starts: Indices, counts: Indices) -> Indices:
    """The concatenation of arange(start, start + count) for every pair."""
    return np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sum_components(densities: Matrix, counts: Indices, states: Indices, out: Matrix) -> None:
    """densities (components, frames), in runs of counts[k] -> out (frames, states[k])."""
    frames = densities.shape[1]
    best, total = np.empty(frames, np.float32), np.empty(frames, np.float32)
    first, one, floor = 0, np.float32(1), np.float32(-_NEGLIGIBLE)
    for k in range(len(states)):
        best[:], total[:] = -1e30, 0
        for g in range(first, first + counts[k]):
            row = densities[g]
            for t in range(frames):
                best[t] = row[t] if row[t] > best[t] else best[t]
        for g in range(first, first + counts[k]):
            row = densities[g]
            for t in range(frames):
                # The exponential as three terms for a 32nd of it, squared five times: no call.
                gap = row[t] - best[t]
                gap = (gap if gap > floor else floor) * np.float32(1 / 32)
                share = one + gap * (one + gap * np.float32(0.5))
                for _ in range(5):
                    share *= share
                total[t] += share
        for t in range(len(out)):
            out[t, states[k]] = best[t] + np.log(total[t])
        first += counts[k]


@dataclass(frozen=True)
class Mixtures:
    """One mixture for each state, whose components are rows offsets[s] to offsets[s + 1]."""

    means: Matrix
    variances: Matrix
    weights: Matrix
    offsets: Indices

    @property
    def states(self) -> int:
        return len(self.offsets) - 1

    @property
    def parameters(self) -> int:
        return 2 * self.means.size + len(self.weights)

    @property
    def owners(self) -> Indices:
        """The state of each component."""
        return np.repeat(np.arange(self.states), np.diff(self.offsets))

    @cached_property
    def coefficients(self) -> Matrix:
        """(components, 2 d + 1): a weighted log density is a dot product with [x, x², 1]."""
        precision = 1 / self.variances
        spread = (np.log(2 * np.pi * self.variances) + self.means**2 * precision).sum(axis=1)
        columns = [self.means * precision, -precision / 2, np.log(self.weights) - spread / 2]
        return np.column_stack(columns).astype(np.float32)

    def components(self, states: Indices) -> tuple[Indices, Indices]:
        """The rows of these states' components, and how many each state has."""
        counts = self.offsets[states + 1] - self.offsets[states]
        return ranges(self.offsets[states], counts), counts

    def score(self, frames: Matrix, states: Indices | None = None) -> Matrix:
        """(frames, all states) log-likelihoods. Given `states`, the other columns stay zero."""
        states = np.arange(self.states) if states is None else states
        rows, counts = self.components(states)
        out = np.zeros((len(frames), self.states), np.float32)
        powers = np.zeros((-(-len(frames) // _VECTOR) * _VECTOR, 2 * frames.shape[1] + 1), "f")
        powers[: len(frames)] = _powers(frames)
        _sum_components(self.coefficients.take(rows, axis=0) @ powers.T, counts, states, out)
        return out


def _powers(frames: Matrix) -> Matrix:
    return np.hstack([frames, frames**2, np.ones((len(frames), 1), np.float32)])


@dataclass(frozen=True)
class SemiContinuous:
    """States that share one codebook of Gaussians, and differ only in their weights."""

    codebook: Mixtures
    weights: Matrix  # (codewords, states)

    @property
    def states(self) -> int:
        return self.weights.shape[1]

    @property
    def parameters(self) -> int:
        return 2 * self.codebook.means.size + self.weights.size

    def densities(self, frames: Matrix) -> tuple[Matrix, Matrix]:
        """Each codeword's density as a share of the frame's largest, and the log of that one."""
        logs = _powers(frames) @ self.codebook.coefficients.T
        best = logs.max(axis=1, keepdims=True)
        # The floor keeps denormal numbers, which are very slow, out of the products.
        return np.exp(np.maximum(logs - best, -40)), best

    def score(self, frames: Matrix, states: Indices | None = None) -> Matrix:
        """(frames, all states). The codebook is the cost, so naming `states` saves nothing."""
        shares, best = self.densities(frames)
        return np.log(shares @ self.weights) + best
