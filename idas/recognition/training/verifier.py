"""The HMMs that verify, by any of the alternatives in section 3.3 of the IDAS paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from acoustic.audio import Matrix
from acoustic.mixtures import Indices, Mixtures, SemiContinuous
from acoustic.topology import POSITIONS, Tying, independent_tying, parent_states
from acoustic.training.clustering import Distance, tie_further, tie_states
from acoustic.training.codebook import fit_semi_continuous, reweighted
from acoustic.training.parallel import on_threads, spread
from acoustic.training.splitting import (
    MixtureEstimator,
    Priority,
    entropy_reduction,
    equal_numbers,
    growth,
    in_proportion,
)
from acoustic.training.statistics import (
    Moments,
    information_loss,
    moments_by,
    sums_by,
    weighted_distance,
)
from idas.progress import progress
from idas.recognition.training.recipe import Method
from idas.recognition.training.shards import Batch, Shard, batches

DIMENSIONS = 40
_DISTANCES: dict[str, Distance] = {
    "information-loss": information_loss,
    "weighted": weighted_distance,
}
_PRIORITIES: dict[str, Priority] = {
    "entropy": entropy_reduction,
    "proportional": in_proportion,
    "equal": equal_numbers,
}
_MERGING = np.geomspace(3, 1, 4)  # Iterative clustering: the states, over those wanted at last.


@dataclass(frozen=True)
class Verifier:
    tying: Tying
    mixtures: Mixtures
    curve: Matrix  # For each pass: the Gaussians, and the log-likelihood a frame.
    shared: SemiContinuous | None = None


def _pooled(parts: Sequence[tuple[Indices, Moments]]) -> tuple[Indices, Moments]:
    keys, places = np.unique(np.concatenate([keys for keys, _ in parts]), return_inverse=True)
    return keys, sums_by(places, np.concatenate([moments for _, moments in parts]), len(keys))


def _by_context(batch: Batch) -> tuple[Indices, Moments]:
    parts = []
    for shard in batch.shards:
        keys = np.ravel_multi_index(tuple(shard.contexts.T), batch.tying.shape)
        seen, places = np.unique(keys, return_inverse=True)
        parts.append((seen, moments_by(places, shard.features, len(seen))))
    return _pooled(parts)


def _tying(shards: Sequence[Shard], units: int, states: int, distance: Distance) -> Tying:
    plain, parts = independent_tying(units), list[tuple[Indices, Moments]]()
    for part in spread(_by_context, batches(shards, plain)):
        parts = [_pooled([*parts, part])]
    contexts = np.column_stack(np.unravel_index(parts[0][0], plain.shape))
    return tie_states(contexts, parts[0][1], units, states, distance)


def _grow(estimator: MixtureEstimator, data: list[Batch], gaussians: int) -> None:
    sizes = growth(len(estimator.owners), max(gaussians, len(estimator.owners)))
    with on_threads():
        estimator.grow(data, progress(sizes, "Growing mixtures", len(sizes)))


def _shared(shards: Sequence[Shard], tying: Tying, gaussians: int, seed: int) -> SemiContinuous:
    """With as many parameters as a continuous model of `gaussians` has."""
    plain, parents = independent_tying(len(tying)), parent_states(tying)
    codewords = round(gaussians * (2 * DIMENSIONS + 1) / (2 * DIMENSIONS + len(parents)))
    model = fit_semi_continuous(batches(shards, plain), POSITIONS * len(tying) - 1, codewords, seed)
    return model if tying is plain else reweighted(batches(shards, tying), model, parents)


def fit_verifier(
    shards: Sequence[Shard], units: int, states: int, gaussians: int, method: Method, seed: int
) -> Verifier:
    """From projected shards. A semi-continuous one gets mixtures too, to align and to spell."""
    distance, tying = _DISTANCES[method.distance], independent_tying(units)
    stages = (
        [round(states * ratio) for ratio in _MERGING]
        if method.clustering == "iterative"
        else [states]
    )
    if dependent := method.models.startswith("CD"):
        tying = _tying(shards, units, stages[0], distance)
    estimator = MixtureEstimator.single(
        batches(shards, tying), int(tying.max()) + 1, seed, _PRIORITIES[method.mixtures]
    )
    _grow(estimator, batches(shards, tying), gaussians)
    for fewer in stages[1:] if dependent else ():
        tying, merged = tie_further(tying, estimator.by_state, fewer, distance)
        estimator.restart(merged)
        _grow(estimator, batches(shards, tying), gaussians)
    # A Gaussian that was too small to split in its turn leaves the model short.
    if len(estimator.owners) < gaussians:
        _grow(estimator, batches(shards, tying), gaussians)
    for _ in progress(range(method.baum_welch), "Baum-Welch", method.baum_welch):
        estimator.reestimate(batches(shards, tying, estimator.mixtures))
    shared = _shared(shards, tying, gaussians, seed) if method.models.endswith("SC") else None
    return Verifier(tying, estimator.mixtures, np.array(estimator.curve), shared)
