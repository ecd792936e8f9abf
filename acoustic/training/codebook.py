"""Estimates semi-continuous models: one codebook of Gaussians, and each state's weights."""

import numpy as np

from acoustic.mixtures import Indices, Mixtures, SemiContinuous
from acoustic.training.parallel import on_threads, summed
from acoustic.training.splitting import MixtureEstimator, growth
from acoustic.training.statistics import Aligned, Batch, Moments, sums_by

_PASSES = 3
_NEGLIGIBLE = 1e-6
_BLOCK = 1024  # Frames. Their table of densities then stays in the processor's cache.


def _counts(batch: Batch, model: SemiContinuous) -> tuple[Moments, Moments]:
    counts = np.zeros(model.weights.T.shape)
    moments = np.zeros(model.codebook.coefficients.shape)
    by_state = np.ascontiguousarray(model.weights.T)
    for frames, states, _ in batch:
        order = np.argsort(states, kind="stable")
        for rows in np.array_split(order, len(order) // _BLOCK + 1):
            own, (used, places) = frames[rows], np.unique(states[rows], return_inverse=True)
            shares = model.densities(own)[0] * by_state[states[rows]]
            shares /= shares.sum(axis=1, keepdims=True)
            shares *= shares > _NEGLIGIBLE  # Or denormal numbers would slow the products.
            counts[used] += sums_by(places, shares, len(used))
            moments += shares.T @ np.c_[np.ones(len(own), np.float32), own, own**2]
    return counts, moments


def count_codewords(data: Aligned, model: SemiContinuous) -> tuple[Moments, Moments]:
    """How often each state uses each codeword, and each codeword's moments."""
    counts, moments = summed(_counts, data, model)
    return counts, moments


def with_counts(codebook: Mixtures, counts: Moments) -> SemiContinuous:
    """From counts (states, codewords)."""
    weights = counts / counts.sum(axis=1, keepdims=True)
    return SemiContinuous(codebook, np.ascontiguousarray(weights.T, np.float32))


def reweighted(data: Aligned, model: SemiContinuous, parents: Indices) -> SemiContinuous:
    """The same codebook for the states of `data`. Each starts as its parent among the model's."""
    model = SemiContinuous(model.codebook, model.weights[:, parents])
    for _ in range(_PASSES):
        model = with_counts(model.codebook, count_codewords(data, model)[0] + 1e-2)
    return model


def fit_semi_continuous(data: Aligned, states: int, codewords: int, seed: int) -> SemiContinuous:
    """Pool the states' own Gaussians as the codebook, then let every state weigh all of them."""
    estimator = MixtureEstimator.single(data, states, seed)
    with on_threads():
        estimator.grow(data, growth(states, codewords))
    own = estimator.mixtures
    size = len(own.weights)
    weights = np.full((size, states), 0.3 / size, np.float32)
    weights[np.arange(size), estimator.owners] += 0.7 * own.weights
    codebook = Mixtures(own.means, own.variances, np.ones(size, "f"), np.array([0, size]))
    return reweighted(data, SemiContinuous(codebook, weights), np.arange(states))
