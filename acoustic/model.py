"""A trained acoustic model, and what it makes of one utterance."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from acoustic.audio import Matrix
from acoustic.mixtures import Indices, Mixtures, SemiContinuous
from acoustic.network import Network
from acoustic.projection import Features, Projection
from acoustic.topology import Tying


@dataclass(frozen=True)
class Observation:
    """Rows are frames. Decoders see nothing else of the audio."""

    frames: Matrix  # For the mixtures, which are scored only where a graph needs them.
    phone_states: Matrix  # Context-independent, semi-continuous log-likelihoods.
    tied_states: Matrix | None = None  # The net's context-dependent log-likelihoods.
    spikes: Matrix | None = None  # The net's CTC log-posteriors.
    _scored: dict[int, tuple[object, Matrix, NDArray[np.bool_]]] = field(
        default_factory=dict, init=False, repr=False
    )

    def scores(self, model: Mixtures | SemiContinuous, states: Indices | None = None) -> Matrix:
        """As `model.score`. An answer is tried on several lists, and no state is scored twice."""
        wanted = np.full(model.states, states is None)
        wanted[[] if states is None else states] = True
        if (earlier := self._scored.get(id(model))) is None:
            scores = model.score(self.frames, states)
        else:
            _, scores, known = earlier
            if (new := wanted & ~known).any():
                scores = np.where(new, model.score(self.frames, np.flatnonzero(new)), scores)
            wanted |= known
        self._scored[id(model)] = model, scores, wanted
        return scores


@dataclass(frozen=True)
class AcousticModel:
    """A classic model has a `codebook`; a neural one has a `network` and its encoder `padding`."""

    projection: Projection
    tying: Tying
    mixtures: Mixtures
    codebook: SemiContinuous | None = None
    network: Network | None = None
    padding: Matrix | None = None
    shared: SemiContinuous | None = None  # Verifies in place of `mixtures`, which still spell.

    @property
    def verifier(self) -> Mixtures | SemiContinuous:
        return self.shared or self.mixtures

    def observe(self, features: Features) -> Observation:
        frames = self.projection(features)
        if self.network is not None:
            return Observation(frames, *self.network(features))
        assert self.codebook is not None
        return Observation(frames, self.codebook.score(frames))
