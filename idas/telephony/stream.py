"""A live line: paces prompts out, and listens for speech and keys. Transports only move frames."""

import asyncio
from abc import abstractmethod
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from time import monotonic
from typing import Any

import numpy as np
import soxr

from acoustic.audio import FRAME, RATE, Samples
from acoustic.endpoint import MARGIN, Endpointer
from idas.telephony.barge_in import EchoGuard
from idas.telephony.clock import STEP, shared_clock
from idas.telephony.line import Answer, HangUp, Line, Question
from idas.voice.speech import Speech
from idas.voice.voice import Voice

PATIENCE, KEY_PAUSE = 5.0, 3.0  # Seconds of waiting for an answer, and for another key.
_PRE_ROLL = 20  # Frames from before the prompt stopped that belong to the answer.
_STARVED = 0.15  # Seconds without audio after which the line counts as silent.
_HEAD_START = 0.6  # Seconds before an answer would end at which its recognition may start.
_TYPING_ON = 1.2
_MOST_KEYS, _BACKLOG = 100, 1500
_SCALE = np.float32(1 / 32768)


def to_pcm(frame: Samples) -> bytes:
    return (np.clip(frame, -1, 1) * 32767).astype("<i2").tobytes()


def warm_up() -> None:
    """Load the kernels now. Compiling them would stall every line."""
    Endpointer().process(EchoGuard().received(np.zeros(FRAME, np.float32)))


class StreamLine(Line):
    """A transport calls `received`, `pressed` and `lost`, and sends what `_send` is given."""

    def __init__(self, voice: Voice, caller: str = "") -> None:
        super().__init__(caller)
        self._voice, self._guard, self._began = voice, EchoGuard(), monotonic()
        self._playing: deque[tuple[bytes, float]] = deque()
        self._frames: deque[Samples] = deque(maxlen=_BACKLOG)
        self._partial, self._last_audio = np.zeros(0, np.float32), self._began
        self._resamplers: dict[int, Any] = {}
        self._keys, self._deaf_until, self._ticks = "", 0.0, 0
        self._waiting: dict[asyncio.Future[None], Callable[[], object]] = {}
        self.gone = self.held = False
        (self._silent,) = self._to_frames(np.zeros(FRAME, np.float32))
        self._clock = shared_clock()
        self._clock.add(self.tick)

    def _encoded(self, pcm: bytes) -> bytes:
        """In the line's own form, from 16-bit little-endian samples at 8 kHz."""
        return pcm

    def _to_frames(self, audio: Samples) -> Iterator[tuple[bytes, float]]:
        """Each as it is sent, with its power."""
        rows = np.append(audio, np.zeros(-len(audio) % FRAME, np.float32)).reshape(-1, FRAME)
        data, powers = self._encoded(to_pcm(rows)), (rows * rows).mean(axis=1).tolist()
        size = len(data) // max(1, len(rows))
        return ((data[n * size : (n + 1) * size], power) for n, power in enumerate(powers))

    @abstractmethod
    def _send(self, frame: bytes, /) -> None:
        """20 ms of what `_encoded` gave."""

    @abstractmethod
    async def _close(self) -> None: ...

    @property
    def elapsed(self) -> float:
        return monotonic() - self._began

    def received(self, pcm: bytes, rate: int = RATE) -> None:
        samples = np.frombuffer(pcm, "<i2", len(pcm) // 2) * _SCALE
        if rate != RATE:
            if rate not in self._resamplers:
                self._resamplers[rate] = soxr.ResampleStream(rate, RATE, 1, quality="LQ")
            samples = self._resamplers[rate].resample_chunk(samples)
        self._last_audio = monotonic()
        if len(samples) == FRAME and not (len(self._partial) or self.held):  # As nearly always.
            return self._frames.append(self._guard.received(samples))
        if len(self._partial):
            samples = np.concatenate([self._partial, samples])
        whole = len(samples) // FRAME * FRAME
        self._partial = samples[whole:]
        for start in () if self.held else range(0, whole, FRAME):
            self._frames.append(self._guard.received(samples[start : start + FRAME]))

    def pressed(self, key: str) -> None:
        if monotonic() < self._deaf_until:
            self._deaf_until = monotonic() + _TYPING_ON
        elif len(key) == 1 and key in "0123456789*#" and len(self._keys) < _MOST_KEYS:
            self._keys += key
            self._wake()

    def lost(self) -> None:
        self.gone = True
        self._clock.remove(self.tick)
        self._wake()

    def tick(self) -> None:
        """The clock calls this every 20 ms."""
        if self.held or self.gone:
            return
        frame, power = self._playing.popleft() if self._playing else self._silent
        self._guard.sent(power)
        self._send(frame)
        self._ticks += 1
        # Some phones send nothing while nobody speaks.
        if monotonic() - self._last_audio > _STARVED:
            self._frames.append(self._guard.filler())
        self._wake()

    def _wake(self) -> None:
        for waiter, is_over in self._waiting.items():
            try:
                if not waiter.done() and (self.gone or is_over()):
                    waiter.set_result(None)
            except Exception as error:
                waiter.set_exception(error)

    async def _until(self, is_over: Callable[[], object]) -> None:
        """It is asked now, at each tick and at each key, which costs less than waking a task."""
        if not self.gone and not is_over():
            self._waiting[waiter := asyncio.get_running_loop().create_future()] = is_over
            try:
                await waiter
            finally:
                del self._waiting[waiter]
        if self.gone:
            raise HangUp

    async def _play(self, speech: Speech, interruptible: bool) -> None:
        self.caption("system", speech.text)
        parts = deque(map(self._voice.start, speech.parts))
        # Only speech that starts during the prompt interrupts it, not the tail of the last answer.
        armed = False

        def is_over() -> bool:
            nonlocal armed
            while parts and parts[0].done():
                self._playing.extend(self._to_frames(parts.popleft().result()))
            speaking = interruptible and self._guard.is_speaking
            armed |= not speaking
            return (armed and speaking) or bool(self._keys) or not (parts or self._playing)

        try:
            await self._until(is_over)
        finally:
            self._playing.clear()

    def prepare(self, speech: Speech) -> None:
        for part in () if self._voice.is_hurried() else speech.parts:
            self._voice.start(part)

    async def say(self, speech: Speech) -> None:
        await self._play(speech, interruptible=False)

    async def hold(self, until: "asyncio.Future[Any]", seconds: float) -> None:
        end = monotonic() + seconds
        await self._until(lambda: until.done() or monotonic() >= end)
        self._keys = ""

    async def _has_key(self) -> bool:
        last = self._ticks + KEY_PAUSE / STEP
        await self._until(lambda: self._keys or self._ticks >= last)
        return bool(self._keys)

    async def _collect_keys(self, question: Question) -> Answer:
        keys = ""
        while len(keys) < _MOST_KEYS and await self._has_key():
            keys, self._keys = keys + self._keys[0], self._keys[1:]
            if question.enough_keys(keys):
                break
        if question.typed_name and not keys.endswith("#"):
            # The rest of a name that is already unique must not answer the next question.
            self._keys, self._deaf_until = "", monotonic() + _TYPING_ON
        return Answer(keys=keys)

    async def ask(self, question: Question) -> Answer:
        await self._play(question.speech, interruptible=True)
        while len(self._frames) > _PRE_ROLL:
            self._frames.popleft()
        endpointer, since = Endpointer(question.pause, question.longest + PATIENCE), self._ticks
        endpointer.process(np.concatenate(self._guard.quiet))
        patience = question.window or PATIENCE
        lull = max(MARGIN, question.pause - _HEAD_START)
        early: tuple[int, Awaitable[Any] | None] = -1, None

        def is_over() -> bool:
            nonlocal early
            while self._frames and not self._keys:
                if endpointer.process(self._frames.popleft()):
                    return True
                if question.hear and endpointer.silence >= lull and early[0] != endpointer.end:
                    early = endpointer.end, question.hear(endpointer.speech(question.longest))
            silent = not endpointer.started and (self._ticks - since) * STEP >= patience
            return silent or bool(self._keys)

        await self._until(is_over)
        if endpointer.ended:
            hearing = early[1] if early[0] == endpointer.end else None
            return Answer(endpointer.speech(question.longest), hearing=hearing)
        return await self._collect_keys(question) if self._keys else Answer()

    async def hang_up(self) -> None:
        self.lost()
        await self._close()
