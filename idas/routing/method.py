"""What every routing method is given, and the one interface behind which they all stand."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from acoustic.audio import Matrix, Samples
from acoustic.mixtures import Indices
from idas.routing.phonetic.lattice import Decoding, Lattice

NO_GARBAGE = -1


@dataclass(frozen=True)
class Sound:
    """One decoding of a recording, which every method that needs no transcript reads."""

    lattice: Lattice
    decoding: Decoding  # By a free phone loop.
    frames: Matrix  # (frames, features), for Gaussians.
    pooled: Matrix  # (blocks, features): the speech encoder's, over the whole recording.
    samples: Samples = field(repr=False)  # The speech without its long pauses, as times count it.


@dataclass(frozen=True)
class Request:
    text: str = ""  # As typed, or transcribed.
    meaning: Matrix | None = None  # (blocks, features), from the sentence encoder.
    sound: Sound | None = None

    @property
    def heard(self) -> Sound:
        assert self.sound is not None
        return self.sound


@dataclass(frozen=True)
class Lesson:
    """Labelled requests. Every route from 0 to `routes` - 1 has at least one."""

    requests: Sequence[Request]
    labels: Indices
    garbage: int = NO_GARBAGE  # The label of requests that fit no route.

    @property
    def routes(self) -> int:
        return int(self.labels.max()) + 1

    def only(self, wanted: NDArray[np.bool_]) -> "Lesson":
        requests = [self.requests[n] for n in np.flatnonzero(wanted).tolist()]
        return replace(self, requests=requests, labels=self.labels[wanted])


@dataclass(frozen=True)
class Clue:
    """Words, or phones with the frames that they span, which count towards a route."""

    weight: float
    words: str = ""
    phones: bytes = b""
    start: int = 0
    end: int = 0


class Method(Protocol):
    """A frozen dataclass of arrays, which is all that gets saved. Its class has `fit(lesson)`."""

    def scores(self, requests: Sequence[Request]) -> Matrix:
        """(requests, routes): the higher, the likelier. The fusion finds their scale."""

    def clues(self, request: Request, route: int) -> list[Clue]: ...
