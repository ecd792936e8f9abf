"""One clock for all the lines of a process: a timer each would cost more than their audio."""

import asyncio
import logging
from collections.abc import Callable
from weakref import WeakKeyDictionary

from acoustic.audio import FRAME, RATE

STEP = FRAME / RATE
_CATCH_UP = 10  # Steps. After a longer stall, the rest are dropped.
log = logging.getLogger(__name__)


class Clock:
    def __init__(self) -> None:
        self._ticking: dict[Callable[[], None], None] = {}
        self._due: float | None = None

    def add(self, tick: Callable[[], None]) -> None:
        self._ticking[tick] = None
        if self._due is None:
            self._due = (loop := asyncio.get_running_loop()).time()
            loop.call_soon(self._step)

    def remove(self, tick: Callable[[], None]) -> None:
        self._ticking.pop(tick, None)

    def _step(self) -> None:
        for tick in list(self._ticking):
            try:
                tick()
            except Exception:  # It must not stop the other lines.
                log.exception("A line failed")
                self.remove(tick)
        if not self._ticking or self._due is None:
            self._due = None
            return
        loop = asyncio.get_running_loop()
        self._due = max(self._due + STEP, loop.time() - _CATCH_UP * STEP)
        loop.call_at(self._due, self._step)


_clocks = WeakKeyDictionary[asyncio.AbstractEventLoop, Clock]()


def shared_clock() -> Clock:
    return _clocks.setdefault(asyncio.get_running_loop(), Clock())
