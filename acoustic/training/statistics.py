"""Gaussian sufficient statistics, and the information that pooling them loses.

*Moments* are arrays (..., 1 + 2 d): the count, the sums and the sums of squares.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from acoustic.audio import Matrix
from acoustic.mixtures import Indices

Moments = NDArray[np.float64]
VARIANCE_FLOOR = 0.05  # Frames are scaled to unit variance within a state.


class Stretch(NamedTuple):
    """Frames with the state of each. A frame that states share comes once for each of them."""

    frames: Matrix
    states: Indices
    shares: Matrix | None = None  # None if every frame is wholly its state's.


Batch = Iterable[Stretch]  # One job's data. It may read from disk as it goes.
Aligned = Sequence[Batch]


def sums_by(labels: Indices, values: NDArray[np.floating], size: int) -> Moments:
    rows = np.arange(len(labels))
    return sparse.csr_array((np.ones(len(labels)), (labels, rows)), (size, len(labels))) @ values


def moments_by(labels: Indices, frames: Matrix, size: int) -> Moments:
    return sums_by(labels, np.column_stack([np.ones(len(frames)), frames, frames**2]), size)


def mean_and_variance(moments: Moments) -> tuple[Moments, Moments]:
    size, scale = moments.shape[-1] // 2, 1 / np.maximum(moments[..., :1], 1e-9)
    first, second = moments[..., 1 : 1 + size] * scale, moments[..., 1 + size :] * scale
    return first, np.maximum(second - first**2, VARIANCE_FLOOR)


def spread(moments: Moments) -> Moments:
    """n Σ ln σ: the entropy of the frames under one diagonal Gaussian, up to a constant."""
    return moments[..., 0] * np.log(mean_and_variance(moments)[1].prod(axis=-1)) / 2


def information_loss(a: Moments, b: Moments) -> Moments:
    """The paper's D′: the log-likelihood lost by modelling both with one diagonal Gaussian."""
    return spread(a + b) - spread(a) - spread(b)


def weighted_distance(a: Moments, b: Moments) -> Moments:
    """The paper's D: sqrt(n_a n_b / (n_a + n_b) * mean over k of (μ_a - μ_b)² / (σ_a σ_b))."""
    (mean_a, variance_a), (mean_b, variance_b) = mean_and_variance(a), mean_and_variance(b)
    apart = ((mean_a - mean_b) ** 2 / np.sqrt(variance_a * variance_b)).mean(axis=-1)
    return np.sqrt(a[..., 0] * b[..., 0] / (a[..., 0] + b[..., 0]) * apart)
