"""Many simulated callers at once, in real time, on one thread."""

import random
import socket
import time
from collections import Counter, deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle
from pathlib import Path

import msgspec
import numpy as np

from acoustic.audio import FRAME, Samples, read_audio
from benchmarks.phones import Phone, frames_of
from idas.dialogue.prompts import Prompts
from idas.evaluation.caller import Caller
from idas.telephony.clock import STEP
from idas.telephony.line import HangUp, Question
from idas.telephony.scripted import Keys
from idas.voice.speech import Speech
from lexicon.language import load_language

ARRIVING = 5.0  # Seconds in which all the first calls come.
GAP = 0.1  # Seconds without a frame, which a jitter buffer would not cover.
_PROMPT_OVER = 25  # Frames.
HISS = frames_of(np.random.default_rng(0).normal(0, 0.002, 50 * FRAME))
_Notice = tuple[str, list[str], Speech, str, str, dict[str, str], float]


def _path(kind: type, text: str) -> Path:
    return Path(text)


def speech_span(samples: Samples) -> tuple[int, int]:
    """The first frame within 20 dB of the loudest, and the one after the last."""
    powers = (samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME) ** 2).mean(axis=1)
    loud = np.flatnonzero(powers > powers.max() / 100)
    return loud[0], loud[-1] + 1


@dataclass
class Tally:
    replies: list[float] = field(default_factory=list)
    outcomes: Counter[str] = field(default_factory=Counter)
    lengths: list[float] = field(default_factory=list)
    gaps: int = 0
    frames: int = 0


class _Call:
    def __init__(self, crowd: "Crowd", caller: Caller) -> None:
        self._crowd, self._caller, self.phone = crowd, caller, crowd.phone(crowd.port)
        self._script = caller.script(crowd.language, crowd.prompts, random.Random(0))
        self._dialled: Future[int] | None = crowd.signals.submit(self.phone.dial)
        self._saying, self._tail, self._quiet, self._spoke = deque[bytes](), 0, 0, False
        self._began = self._last_frame = time.monotonic()
        self._stopped: float | None = None
        self._gap = 0.0
        self._asked: Question | None = None
        self._told, self._allowance, self.over = list[str](), 0.0, False

    def notice(self, told: list[str], question: Question) -> None:
        self._told, self._asked, self._spoke = told, question, False
        if question.topic == "end" and not self.over:
            self._conclude()

    def _conclude(self) -> None:
        told = self._told
        self.end("right" if self._caller.phone in told else "wrong" if told else "none")

    def end(self, outcome: str = "") -> None:
        def close() -> None:
            with self.phone, suppress(OSError):
                if outcome != "refused" and (not self._dialled or self._dialled.result() == 200):
                    self.phone.hang_up()

        self.over, tally = True, self._crowd.tally
        self._crowd.signals.submit(close)
        tally.outcomes[outcome] += 1
        tally.lengths += [time.monotonic() - self._began] * (outcome in ("right", "none", "wrong"))

    def _answer(self, question: Question) -> None:
        try:
            move = self._script(question)
        except HangUp:
            return self._conclude()
        if isinstance(move, Keys):
            self._crowd.signals.submit(lambda: list(map(self.phone.press, move.keys)))
        elif not isinstance(move, str | None):
            samples = self._crowd.recording(move) if isinstance(move, Path) else move
            self._saying = deque(frames_of(samples))
            self._tail = len(self._saying) - speech_span(samples)[1]
            # Spelling ends only after a longer pause, which is no part of the node's delay.
            self._allowance = question.pause - Question.pause

    def tick(self, now: float) -> None:
        tally = self._crowd.tally
        if self._dialled:
            if not self._dialled.done():
                return
            if self._dialled.result() != 200:
                return self.end("refused")
            self._dialled, self._last_frame = None, now
        if heard := self.phone.receive():
            tally.frames, self._last_frame = tally.frames + len(heard), now
        elif now - self._last_frame > 2:
            return self.end("dropped")
        elif now - self._last_frame > GAP and self._last_frame != self._gap:
            tally.gaps, self._gap = tally.gaps + 1, self._last_frame
        for loud in heard:
            self._spoke, self._quiet = self._spoke or loud, 0 if loud else self._quiet + 1
            if loud and self._stopped:
                tally.replies.append(now - self._stopped - self._allowance)
                self._stopped = None
        if self._saying and len(self._saying) == self._tail + 1:
            self._stopped = now
        self.phone.send(self._saying.popleft() if self._saying else HISS[tally.frames % len(HISS)])
        if self._asked and self._spoke and self._quiet >= _PROMPT_OVER and not self._saying:
            question, self._asked = self._asked, None
            self._answer(question)


class Crowd:
    """`notices` gets the questions from `benchmarks/announcing.py`."""

    def __init__(
        self, callers: list[Caller], phone: type[Phone], port: int, notices: socket.socket
    ):
        self._callers, self.phone, self.port, self._notices = cycle(callers), phone, port, notices
        self.language = load_language("en")
        self.prompts, self.recording = Prompts(self.language), cache(read_audio)
        self.tally, self.signals = Tally(), ThreadPoolExecutor(64)
        callers[0].script(self.language, self.prompts, random.Random(0))(
            Question(Speech.of(""), "confirm", offered={"city": "Loads the dictionary"})
        )

    def _read_notices(self, calls: dict[str, _Call]) -> None:
        with suppress(BlockingIOError):
            while True:
                name, told, *asked = msgspec.json.decode(
                    self._notices.recv(65_536), type=_Notice, dec_hook=_path
                )
                if call := calls.get(name.partition("@")[0].removeprefix("sip:")):
                    call.notice(told, Question(*asked))

    def run(self, at_once: int, seconds: float) -> Tally:
        """Each call that ends is followed by another."""
        calls, start = dict[str, _Call](), time.monotonic()
        due = start
        while (now := time.monotonic()) < start + seconds:
            if len(calls) < min(at_once, 1 + at_once * (now - start) / ARRIVING):
                for _ in range(1 + at_once // 200):
                    call = _Call(self, next(self._callers))
                    calls[call.phone.name] = call
            self._read_notices(calls)
            for name, call in list(calls.items()):
                if not call.over:
                    call.tick(now)
                if call.over:
                    del calls[name]
            time.sleep(max(0, (due := due + STEP) - time.monotonic()))
        for call in calls.values():
            call.end()
        self.signals.shutdown()
        return self.tally
