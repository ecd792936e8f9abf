"""Linear discriminant analysis, then the rotation that best suits diagonal Gaussians (MLLT)."""

import numpy as np
from scipy import linalg

from acoustic.audio import Matrix
from acoustic.projection import Projection
from acoustic.training.parallel import summed
from acoustic.training.statistics import Aligned, Batch, Moments, sums_by

_SHRINKAGE = 1e-3


def _scatter(batch: Batch, classes: int, origin: Matrix) -> tuple[Moments, Moments, Moments]:
    """Each class's count and sum, and the outer products of all the frames, about `origin`."""
    counts, sums = np.zeros(classes), np.zeros((classes, len(origin)))
    products = np.zeros((len(origin), len(origin)))
    for features, labels, _ in batch:
        centred = np.asarray(features, np.float32) - origin
        counts += np.bincount(labels, minlength=classes)
        sums += sums_by(labels, centred, classes)
        products += centred.T @ centred
    return counts, sums, products


def _products(batch: Batch, classes: int, projection: Projection) -> tuple[Moments]:
    """(classes, d, d): each class's outer products."""
    size = len(projection.offset)
    products = np.zeros((classes, size, size))
    for features, labels, _ in batch:
        frames = projection(features)[np.argsort(labels, kind="stable")]
        for label, own in enumerate(np.split(frames, np.cumsum(np.bincount(labels))[:-1])):
            products[label] += own.T @ own
    return (products,)


def _diagonalising_rotation(counts: Moments, means: Moments, products: Moments) -> Moments:
    """Gales's row-by-row estimate of a semi-tied covariance transform."""
    size = means.shape[1]
    rotation, large = np.eye(size), counts > 2 * size
    if not large.any():
        return rotation
    shares, means = counts[large] / counts[large].sum(), means[large]
    covariances = products[large] / counts[large, None, None] - means[:, :, None] * means[:, None]
    covariances += _SHRINKAGE * np.eye(size)
    for _ in range(15):
        for row in range(size):
            variances = covariances @ rotation[row] @ rotation[row]
            weighted = np.tensordot(shares / variances, covariances, 1)
            cofactors = np.linalg.inv(rotation)[:, row]
            direction = np.linalg.solve(weighted, cofactors)
            rotation[row] = direction / np.sqrt(direction @ cofactors)
    return rotation


def fit_projection(data: Aligned, classes: int, size: int) -> Projection:
    """The `size` directions that best separate the classes, at unit variance within them."""
    # Products are taken in single precision, which holds only near the mean.
    origin = next(iter(data[0])).frames.mean(axis=0, dtype=np.float64).astype(np.float32)
    counts, sums, products = summed(_scatter, data, classes, origin)
    mean, means = sums.sum(axis=0) / counts.sum(), sums / np.maximum(counts, 1)[:, None]
    explained = sums.T @ means / counts.sum()
    between, within = explained - np.outer(mean, mean), products / counts.sum() - explained
    within += _SHRINKAGE * np.diag(np.diag(within) + 1e-3)
    last = len(within) - 1
    directions = linalg.eigh(between, within, subset_by_index=(last + 1 - size, last))[1][:, ::-1]

    def along(matrix: Moments) -> Projection:
        return Projection(matrix.astype("f"), (-(origin + mean) @ matrix).astype("f"))

    (products,) = summed(_products, data, classes, along(directions))
    rotation = _diagonalising_rotation(counts, (means - mean) @ directions, products)
    return along(directions @ rotation.T)
