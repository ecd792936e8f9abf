"""What a dialogue needs of a telephone line. It knows nothing else about it."""

import asyncio
import uuid
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np

from acoustic.audio import Samples
from idas.voice.speech import Speech


class HangUp(Exception):  # noqa: N818
    """The call is over: the caller hung up, was transferred, or the line was lost."""


class Transfer(StrEnum):
    CONNECTED = "connected"
    BUSY = "busy"
    NO_ANSWER = "no_answer"
    FAILED = "failed"
    REFUSED = "refused"  # By our own rules, before anything was dialled.


@dataclass(frozen=True)
class Question:
    speech: Speech
    topic: str  # Such as "say", "confirm", "spell" or "keys".
    item: str = ""  # Such as "surname".
    offered: dict[str, str] = field(default_factory=dict)  # The names that a confirmation offers.
    pause: float = 0.38  # The silence that ends an answer.
    longest: float = 10.0
    # If set, no answer is expected: the caller has only so many seconds in which to object.
    window: float | None = None
    enough_keys: Callable[[str], bool] = bool
    typed_name: bool = False  # Keys spell a name, and the caller may type on past enough.
    # Starts recognition. A live line calls it early, in case the pause turns out to be the end.
    hear: Callable[[Samples], Awaitable[Any]] | None = None


@dataclass(frozen=True)
class Answer:
    """Speech, keys or typed text; with none of them, the caller stayed silent."""

    audio: Samples = field(default_factory=lambda: np.zeros(0, np.float32))
    keys: str = ""
    text: str = ""
    hearing: Awaitable[Any] | None = None  # What `Question.hear` returned for this audio.


class Line(ABC):
    kind = "line"
    can_transfer = True

    def __init__(self, caller: str = "") -> None:
        self.id, self.caller = str(uuid.uuid4()), caller

    @property
    @abstractmethod
    def elapsed(self) -> float:
        """Seconds since the call began."""

    @abstractmethod
    async def say(self, speech: Speech) -> None:
        """Return when it has been played. A key cuts it short, and counts for the next question."""

    @abstractmethod
    async def ask(self, question: Question) -> Answer:
        """Play the question, which the caller may interrupt, and wait for the answer."""

    @abstractmethod
    async def transfer(self, number: str) -> Transfer: ...

    @abstractmethod
    async def hang_up(self) -> None: ...

    async def hold(self, until: "asyncio.Future[Any]", seconds: float) -> None:
        """Wait for it in silence, or for so long. Keys pressed meanwhile answer nothing."""
        await asyncio.wait([until], timeout=seconds)

    def prepare(self, speech: Speech) -> None:  # noqa: B027
        """A hint that this may have to be said soon."""

    def caption(self, who: str, text: str) -> None:  # noqa: B027
        """The words of the "system" or the "caller", for a line that can show them."""
