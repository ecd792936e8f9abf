"""Linear discriminant analysis, then the rotation that best suits diagonal Gaussians (MLLT)."""

import numpy as np
from scipy import linalg

from acoustic.audio import Matrix
from acoustic.mixtures import Indices
from acoustic.projection import Features, Projection
from acoustic.training.statistics import Moments, sums_by

_SHRINKAGE = 1e-3


def _diagonalising_rotation(frames: Matrix, classes: Indices) -> Moments:
    """Gales's row-by-row estimate of a semi-tied covariance transform."""
    size = frames.shape[1]
    groups = [frames[classes == c] for c in np.flatnonzero(np.bincount(classes) > 2 * size)]
    rotation = np.eye(size)
    if not groups:
        return rotation
    shares = np.array([len(group) for group in groups]) / sum(map(len, groups))
    covariances = np.array([np.cov(group.T) + _SHRINKAGE * np.eye(size) for group in groups])
    for _ in range(15):
        for row in range(size):
            variances = covariances @ rotation[row] @ rotation[row]
            weighted = np.tensordot(shares / variances, covariances, 1)
            cofactors = np.linalg.inv(rotation)[:, row]
            direction = np.linalg.solve(weighted, cofactors)
            rotation[row] = direction / np.sqrt(direction @ cofactors)
    return rotation


def fit_projection(features: Features, classes: Indices, size: int) -> Projection:
    """The `size` directions that best separate the classes, at unit variance within them."""
    centred = np.array(features, np.float32)
    mean = centred.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred -= mean
    counts = np.bincount(classes)
    sums = sums_by(classes, centred, len(counts))
    between = sums.T @ (sums / np.maximum(counts, 1)[:, None]) / len(centred)
    within = (centred.T @ centred) / len(centred) - between
    within += _SHRINKAGE * np.diag(np.diag(within) + 1e-3)
    last = len(within) - 1
    directions = linalg.eigh(between, within, subset_by_index=(last + 1 - size, last))[1][:, ::-1]
    rotation = _diagonalising_rotation(centred @ directions.astype(np.float32), classes)
    matrix = (directions @ rotation.T).astype(np.float32)
    return Projection(matrix, -mean @ matrix)
