"""Gaussian sufficient statistics, and the information that pooling them loses.

*Moments* are arrays (..., 1 + 2 d): the count, the sums and the sums of squares.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from acoustic.audio import Matrix
from acoustic.mixtures import Indices

Moments = NDArray[np.float64]
VARIANCE_FLOOR = 0.05  # Frames are scaled to unit variance within a state.


def sums_by(labels: Indices, values: NDArray[np.floating], size: int) -> Moments:
    rows = np.arange(len(labels))
    return sparse.csr_array((np.ones(len(labels)), (labels, rows)), (size, len(labels))) @ values


def moments_by(labels: Indices, frames: Matrix, size: int) -> Moments:
    return sums_by(labels, np.column_stack([np.ones(len(frames)), frames, frames**2]), size)


def mean_and_variance(moments: Moments) -> tuple[Moments, Moments]:
    first, second = np.split(moments[..., 1:] / np.maximum(moments[..., :1], 1e-9), 2, axis=-1)
    return first, np.maximum(second - first**2, VARIANCE_FLOOR)


def spread(moments: Moments) -> Moments:
    """n Σ ln σ: the entropy of the frames under one diagonal Gaussian, up to a constant."""
    return moments[..., 0] * np.log(mean_and_variance(moments)[1]).sum(axis=-1) / 2


def information_loss(a: Moments, b: Moments) -> Moments:
    """The paper's D′: the log-likelihood lost by modelling both with one diagonal Gaussian."""
    return spread(a + b) - spread(a) - spread(b)
