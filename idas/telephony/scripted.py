"""A line whose caller is a script, for tests, files and simulations. It takes no real time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from acoustic.audio import RATE, Samples, read_audio
from idas.telephony.line import Answer, HangUp, Line, Question, Transfer
from idas.voice.speech import Speech


@dataclass(frozen=True)
class Keys:
    keys: str


# Text is taken as heard without error. A path is an audio file, and None is silence.
Move = str | PathLike[str] | Samples | Keys | None
_REACTION, _REPLY, _SILENCE, _KEY = 0.4, 0.6, 5.0, 0.7  # Seconds that the clock adds.


class ScriptedLine(Line):
    """`script` lists the caller's moves, who hangs up after the last, or works each one out.

    `transcript` collects what was said to the caller, and `transfers` the numbers dialled.
    `duration` tells how long speech takes to play, for the line's simulated clock.
    """

    kind = "script"

    def __init__(
        self,
        script: Iterable[Move] | Callable[[Question], Move],
        transfer_result: Transfer = Transfer.CONNECTED,
        duration: Callable[[Speech], float] = lambda _: 0.0,
    ) -> None:
        super().__init__()
        self._script = script if callable(script) else iter(script)
        self._result, self._duration, self._clock = transfer_result, duration, 0.0
        self.transcript: list[str] = []
        self.transfers: list[str] = []

    @property
    def elapsed(self) -> float:
        return self._clock

    async def say(self, speech: Speech) -> None:
        self.transcript.append(speech.text)
        self._clock += self._duration(speech)

    async def ask(self, question: Question) -> Answer:
        await self.say(question.speech)
        try:
            move = self._script(question) if callable(self._script) else next(self._script)
        except StopIteration:
            if not question.window:
                raise HangUp from None
            move = None
        self._clock += (question.window or _SILENCE) if move is None else _REACTION + _REPLY
        if move is None or isinstance(move, str):
            self._clock += len(move or "") / 12
            return Answer(text=move or "")
        if isinstance(move, Keys):
            self._clock += _KEY * len(move.keys)
            return Answer(keys=move.keys)
        audio = move if isinstance(move, np.ndarray) else read_audio(Path(move))
        self._clock += len(audio) / RATE
        return Answer(audio)

    async def transfer(self, number: str) -> Transfer:
        self.transfers.append(number)
        return self._result

    async def hang_up(self) -> None:
        pass
