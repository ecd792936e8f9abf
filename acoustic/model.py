"""A trained acoustic model, and what it makes of one utterance."""

from dataclasses import dataclass

from acoustic.audio import Matrix
from acoustic.mixtures import Mixtures, SemiContinuous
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
