"""Moves a model towards new speech: a little speech moves all of it, and more moves each part."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from acoustic.mixtures import Indices, Mixtures
from acoustic.training.statistics import Moments, sums_by

# How many frames the old model weighs as, at each level.
_TRANSFORM, _GROUP, _MEAN, _WEIGHT, _VARIANCE = 200.0, 20.0, 8.0, 4.0, 40.0


def _transformed(model: Mixtures, counts: Moments, sums: Moments) -> Moments:
    """The means under the likeliest affine map (MLLR), which is found a dimension at a time."""
    extended = np.c_[model.means, np.ones(len(counts))].astype(np.float64)
    means, residuals = model.means.astype(np.float64), sums - counts * model.means
    for d in range(means.shape[1]):
        weighted = extended / model.variances[:, d, None]
        normal = weighted.T @ (counts * extended) + _TRANSFORM * np.eye(extended.shape[1])
        means[:, d] += extended @ np.linalg.solve(normal, weighted.T @ residuals[:, d])
    return means


def adapted(model: Mixtures, moments: Moments, groups: Sequence[Indices] = ()) -> Mixtures:
    """From each component's moments: MLLR, a shift for each group, then MAP estimates.

    `groups` gives each component's group at each level, the widest level first.
    """
    counts, (sums, squares) = moments[:, :1], np.split(moments[:, 1:], 2, axis=1)
    means = _transformed(model, counts, sums)
    for group in groups:
        pooled = sums_by(group, np.c_[counts, sums - counts * means], group.max() + 1)
        means += (pooled[:, 1:] / (pooled[:, :1] + _GROUP))[group]
    means = (sums + _MEAN * means) / (counts + _MEAN)
    scatter = squares - 2 * means * sums + counts * means**2
    variances = (scatter + _VARIANCE * model.variances) / (counts + _VARIANCE)
    owners = model.owners
    weights = counts[:, 0] + _WEIGHT * np.diff(model.offsets)[owners] * model.weights
    weights /= np.bincount(owners, weights)[owners]
    return replace(
        model, means=means.astype("f"), variances=variances.astype("f"), weights=weights.astype("f")
    )
