"""Acoustic models from aligned excerpts: projection, tying, mixtures, and codebook or net."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from joblib import delayed, effective_n_jobs
from tqdm import tqdm

from acoustic.audio import Matrix
from acoustic.mixtures import Indices, Mixtures
from acoustic.model import AcousticModel
from acoustic.network import Network
from acoustic.projection import Projection
from acoustic.topology import POSITIONS, SILENCE, Tying, independent_tying, tied
from acoustic.training.clustering import tie_states
from acoustic.training.discriminant import fit_projection
from acoustic.training.parallel import in_threads
from acoustic.training.splitting import MixtureEstimator, fit_semi_continuous
from acoustic.training.statistics import moments_by
from idas.recognition.training.recipe import Sizes
from idas.recognition.training.shards import Shard

_DIMENSIONS = 40
_PROJECTION_VALUES = 250_000_000  # Frames times features that the projection is fitted on.
_CODEBOOK_SHARDS = 80
log = logging.getLogger(__name__)


class _Projected:
    """The shards' frames under a projection that separates the states of `tying`."""

    def __init__(self, shards: Sequence[Shard], tying: Tying) -> None:
        sizes = np.cumsum([shard.features.size for shard in shards])
        sample = shards[: int(np.searchsorted(sizes, _PROJECTION_VALUES)) + 1]
        features = np.concatenate([shard.features for shard in sample])
        classes = np.concatenate([tied(shard.contexts, tying) for shard in sample])
        self.shards, self._units = shards, len(tying)
        self.projection: Projection = fit_projection(features, classes, _DIMENSIONS)
        self._frames = [self.projection(shard.features) for shard in shards]

    def aligned(self, tying: Tying) -> list[tuple[Matrix, Indices]]:
        return [
            (f, tied(s.contexts, tying)) for f, s in zip(self._frames, self.shards, strict=True)
        ]

    def tying(self, states: int) -> Tying:
        shape = self._units, self._units, self._units, POSITIONS
        keys = [np.ravel_multi_index(tuple(shard.contexts.T), shape) for shard in self.shards]
        seen = np.unique(np.concatenate([np.unique(part) for part in keys]))
        moments = np.zeros((len(seen), 1 + 2 * _DIMENSIONS))
        for part, frames in zip(keys, self._frames, strict=True):
            moments += moments_by(np.searchsorted(seen, part), frames, len(seen))
        contexts = np.column_stack(np.unravel_index(seen, shape))
        return tie_states(contexts, moments, self._units, states)

    def mixtures(self, tying: Tying, gaussians: int, passes: int) -> Mixtures:
        data = self.aligned(tying)
        estimator = MixtureEstimator.single(data, int(tying.max()) + 1)
        estimator.grow(data, max(gaussians, len(estimator.owners)), passes)
        return estimator.mixtures

    def realign(self, tying: Tying, model: Mixtures) -> None:
        def realign(shard: Shard, frames: Matrix) -> None:
            shard.realign(tying, lambda span, graph: model.score(frames[span], graph.used_states))

        list(in_threads(map(delayed(realign), self.shards, self._frames)))


def _continuous(
    shards: Sequence[Shard], units: int, sizes: Sizes
) -> tuple[_Projected, Tying, Mixtures]:
    """A small context-dependent model moves the boundaries; the full one is trained on those."""
    log.info("Tying states and realigning")
    first = _Projected(shards, independent_tying(units))
    tying = first.tying(sizes.states // 2)
    first.realign(tying, first.mixtures(tying, sizes.gaussians // 6, passes=8))
    del first
    log.info("Growing the mixtures")
    second = _Projected(shards, tying)
    tying = second.tying(sizes.states)
    return second, tying, second.mixtures(tying, sizes.gaussians, passes=16)


def train_classic(shards: Sequence[Shard], units: int, sizes: Sizes) -> AcousticModel:
    projected, tying, mixtures = _continuous(shards, units, sizes)
    log.info("Fitting the codebook")
    data = projected.aligned(independent_tying(units))[:_CODEBOOK_SHARDS]
    codebook = fit_semi_continuous(data, POSITIONS * units - 1, sizes.codewords)
    return AcousticModel(projected.projection, tying, mixtures, codebook)


def train_neural(
    shards: Sequence[Shard],
    units: int,
    sizes: Sizes,
    padding: Matrix,
    start: Network | None,
    checkpoint: Path,
) -> AcousticModel:
    import torch

    from acoustic.training.network import Lesson, NetworkTrainer

    torch.set_num_threads(effective_n_jobs(None))
    projected, tying, mixtures = _continuous(shards, units, sizes)
    lessons = []
    for shard in shards:
        plain, states = (tied(shard.contexts, t) for t in (independent_tying(units), tying))
        lessons += [
            Lesson(shard.features[span], plain[span], states[span], phones[phones != SILENCE])
            for span, phones, _ in shard.clips()
        ]
    outputs = POSITIONS * units - 1, mixtures.states, units
    trainer = NetworkTrainer(lessons, outputs, sizes.width, sizes.blocks, start)
    done = trainer.restore(checkpoint)
    for epoch in tqdm(range(done, sizes.epochs), "Training the net", disable=None):
        log.info("Epoch %d: loss %.3f", epoch + 1, trainer.epoch(epoch, sizes.epochs))
        trainer.store(checkpoint, epoch + 1)
    return AcousticModel(projected.projection, tying, mixtures, None, trainer.network(), padding)
