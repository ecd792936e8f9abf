"""Acoustic models from aligned excerpts. Every stage leaves a checkpoint in the work folder."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial

import numpy as np

from acoustic.mixtures import SemiContinuous
from acoustic.model import AcousticModel
from acoustic.network import Network
from acoustic.projection import Projection
from acoustic.topology import POSITIONS, Tying, independent_tying
from acoustic.training.codebook import fit_semi_continuous
from acoustic.training.discriminant import fit_projection
from acoustic.training.parallel import spread
from idas.cache import digest
from idas.progress import progress
from idas.recognition.arrays import checkpoint, fingerprint
from idas.recognition.bundle import Bundle
from idas.recognition.training.material import Material
from idas.recognition.training.net import train_net
from idas.recognition.training.recipe import Method
from idas.recognition.training.shards import Shard, batches
from idas.recognition.training.verifier import DIMENSIONS, Verifier, fit_verifier

_PROJECTION_VALUES = 250_000_000  # Frames times features that a projection is fitted on.
_CODEBOOK_SHARDS = 48
log = logging.getLogger(__name__)


class Groundwork:
    """What every method shares: a small tied model moves the boundaries, and gives the LDA."""

    def __init__(self, material: Material) -> None:
        recipe, self._material = material.recipe, material
        self._sizes, self._seed, self._units = (
            recipe.sizes,
            recipe.seed,
            len(material.language.units),
        )
        self._inputs = self._sizes.excerpts, self._sizes.states, self._sizes.gaussians
        self._folder = material.folder(*self._inputs)

    def _projection(self, name: str, shards: Sequence[Shard], tying: Tying) -> Projection:
        sample = shards[: _PROJECTION_VALUES // shards[0].features.size + 1]
        fit = partial(fit_projection, batches(sample, tying), int(tying.max()) + 1, DIMENSIONS)
        return checkpoint(Projection, self._folder / f"{name}.npz", fit)

    @contextmanager
    def _projected(self, shards: Sequence[Shard], projection: Projection) -> Iterator[list[Shard]]:
        """These files are large and quick to make, so they are not kept."""
        (folder := self._folder / f"frames-{fingerprint(projection)}").mkdir(exist_ok=True)
        yield list(spread(Shard.projected, shards, projection, folder))
        shutil.rmtree(folder)

    @cached_property
    def _first(self) -> tuple[Projection, Verifier]:
        shards, sizes = self._material.shards, self._sizes
        log.info("Tying states, to realign")
        projection = self._projection("first-projection", shards, independent_tying(self._units))

        def fit() -> Verifier:
            with self._projected(shards, projection) as frames:
                small = sizes.states // 2, sizes.gaussians // 6, Method(baum_welch=0)
                return fit_verifier(frames, self._units, *small, self._seed)

        return projection, checkpoint(Verifier, self._folder / "first-model.npz", fit)

    @cached_property
    def shards(self) -> list[Shard]:
        (projection, small), shards = self._first, self._material.shards
        jobs = spread(
            Shard.realigned, shards, projection, small.tying, small.mixtures, self._folder
        )
        return list(progress(jobs, "Realigning", len(shards)))

    @cached_property
    def projection(self) -> Projection:
        return self._projection("projection", self.shards, self._first[1].tying)

    def verifier(self, method: Method) -> Verifier:
        def fit() -> Verifier:
            with self._projected(self.shards, self.projection) as frames:
                log.info("Training the %s models", method.models)
                sizes = self._sizes.states, self._sizes.gaussians
                return fit_verifier(frames, self._units, *sizes, method, self._seed)

        return checkpoint(Verifier, self._folder / f"verifier-{digest(method)}.npz", fit)

    def _codebook(self) -> SemiContinuous:
        def fit() -> SemiContinuous:
            log.info("Fitting the codebook")
            with self._projected(self.shards[:_CODEBOOK_SHARDS], self.projection) as frames:
                data, states = (
                    batches(frames, independent_tying(self._units)),
                    POSITIONS * self._units - 1,
                )
                return fit_semi_continuous(data, states, self._sizes.codewords, self._seed)

        return checkpoint(
            SemiContinuous, self._folder / f"codebook-{self._sizes.codewords}.npz", fit
        )

    def _network(self, verifier: Verifier) -> tuple[Network, list[float]]:
        recipe = self._material.recipe
        start = Bundle.load(recipe.start_from).acoustic.network if recipe.start_from else None
        if recipe.start_from and not start:
            raise ValueError(
                f"{recipe.start_from} is a classic model, and has no net to start from"
            )
        name = digest(recipe.sizes, recipe.method, start and fingerprint(start))
        path = self._folder / f"net-{name}.checkpoint"
        return train_net(self.shards, verifier.tying, recipe.sizes, self._seed, start, path)

    def model(self) -> tuple[AcousticModel, dict[str, list[list[float]] | list[float]]]:
        """The recipe's model, and the curves of its training."""
        verifier = self.verifier(self._material.recipe.method)
        curves = {"likelihoods": np.round(verifier.curve, 4).tolist()}
        own = self.projection, verifier.tying, verifier.mixtures
        if not self._material.whisper:
            return AcousticModel(*own, self._codebook(), shared=verifier.shared), curves
        network, curves["losses"] = self._network(verifier)
        padding = self._material.front_end.padding
        return AcousticModel(*own, None, network, padding, verifier.shared), curves
