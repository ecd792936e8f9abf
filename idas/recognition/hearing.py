"""From samples to everything that the later stages need of them, whatever the list."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import softmax

from acoustic.audio import Matrix, Samples
from acoustic.cepstra import cepstra
from acoustic.endpoint import MARGIN, trim
from acoustic.graphs import phone_loop, phones_on
from acoustic.model import AcousticModel, Observation
from acoustic.topology import SILENCE, Phones, phone_states
from acoustic.voicing import has_voice
from acoustic.whisper.encoder import Encoded, Encoder

# Frames overlap and depend on each other, so their log-likelihoods overstate the evidence.
_NET_SCALE, _CODEBOOK_SCALE = 0.3, 0.12
_PHONE_COST = 1.0
_HURRIED_MARGIN = 0.12  # Seconds. It saves a fifth of the work, and costs about one name in 100.


@dataclass(frozen=True, eq=False)
class Heard:
    samples: Samples
    observation: Observation
    encoded: Encoded | None
    preselector: Matrix  # (frames, 2 states, units), about zero along the right path.
    phones: Phones  # What a free phone loop heard.
    speech_frames: int
    opinions: dict[str, Matrix] = field(default_factory=dict)  # Kept for the next list.

    @cached_property
    def voiced(self) -> bool:
        return has_voice(self.samples)


class Ear:
    def __init__(self, model: AcousticModel, whisper: Path | None) -> None:
        self.model = model
        self._encoder = Encoder(whisper, model.padding) if whisper else None

    def __call__(self, recording: Samples, hurried: bool = False) -> Heard | None:
        """None if the recording holds no speech."""
        samples = trim(recording, _HURRIED_MARGIN if hurried else MARGIN)
        if not len(samples):
            return None
        encoded = self._encoder(samples) if self._encoder else None
        observation = self.model.observe(encoded.features if encoded else cepstra(samples))
        units, raw = len(self.model.tying), observation.phone_states
        expected = (softmax(raw, axis=1) * raw).sum(axis=1, keepdims=True)
        scores = (raw - expected) * np.float32(_NET_SCALE if encoded else _CODEBOOK_SCALE)
        loop = phone_loop(units, _PHONE_COST)
        path = loop.states[loop.best_path(scores)[1]]
        if not len(phones := phones_on(path)):
            return None
        by_phone = np.ascontiguousarray(scores[:, phone_states(units).T])
        return Heard(samples, observation, encoded, by_phone, phones, int((path != SILENCE).sum()))
