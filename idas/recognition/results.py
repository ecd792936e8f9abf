"""What the recogniser answers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import thread_time

from idas.recognition.hearing import Heard


@dataclass(frozen=True)
class Candidate:
    name: str  # As listed.
    confidence: float  # That it sounds as what was said; if spelled, that it is the entry spelled.
    probability: float  # That it is the entry meant: homophones divide their confidence.


@dataclass(frozen=True)
class Recognition:
    """The candidates, best first. There are none if no speech was heard."""

    candidates: list[Candidate] = field(default_factory=list)
    accepted: bool = False  # The first is sure enough to use unconfirmed.
    stages: dict[str, float] = field(default_factory=dict)  # CPU seconds of each stage that ran.
    letters: str = ""  # What the letter loop heard, if spelled.

    @property
    def best(self) -> str | None:
        return self.candidates[0].name if self.candidates else None

    @property
    def confidence(self) -> float:
        return self.candidates[0].confidence if self.candidates else 0.0


@dataclass(frozen=True)
class Reply:
    """An answer to a question of yes or no."""

    agreed: bool | None  # None if it was neither.
    confidence: float = 0.0
    correction: Recognition | None = None  # The name in "no, Martínez".
    corrected: Heard | None = field(default=None, repr=False)  # The speech of that name.


@dataclass(frozen=True)
class Digits:
    digits: str
    confidence: float


@contextmanager
def timed(stages: dict[str, float], stage: str) -> Iterator[None]:
    start = thread_time()
    yield
    stages[stage] = stages.get(stage, 0.0) + thread_time() - start
