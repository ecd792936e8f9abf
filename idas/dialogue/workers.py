"""The threads that do the calls' slow work, and how far behind they are."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from time import monotonic
from typing import Any, Self, TypeVar

from idas.recognition.pipeline import hurried
from idas.threads import yield_to_audio

Value = TypeVar("Value")
_BEHIND, _SWAMPED = 0.05, 1.5  # Seconds of waiting: to skip second opinions; to refuse new calls.
_MEMORY = 5.0  # Seconds for which a long wait counts.


class Workers:
    """Answers are recognised in turn. Other jobs are short, and do not wait behind those."""

    def __init__(self, listeners: int = 1) -> None:
        self._listening = ThreadPoolExecutor(listeners, "recognition", self._start_listener)
        self._other = ThreadPoolExecutor(2 * listeners, "dialogue", yield_to_audio)
        self.log = ThreadPoolExecutor(1, "log", yield_to_audio)
        self._queued, self._behind_until = deque[float](), 0.0
        self.is_crowded: Callable[[], bool] = lambda: False  # Then answers are bound to collide.

    def _start_listener(self) -> None:
        yield_to_audio()
        hurried.set(lambda: self.is_behind)

    @property
    def delay(self) -> float:
        """How long the next answer has waited."""
        try:
            return monotonic() - self._queued[0]
        except IndexError:
            return 0.0

    @property
    def is_behind(self) -> bool:
        return self.delay > _BEHIND or monotonic() < self._behind_until or self.is_crowded()

    @property
    def is_swamped(self) -> bool:
        return self.delay > _SWAMPED

    def listen(self, job: Callable[[], Value]) -> Future[Value]:
        def run() -> Value:
            if self.delay > _BEHIND:
                self._behind_until = monotonic() + _MEMORY
            self._queued.popleft()
            return job()

        def forget(future: Future[Value]) -> None:
            if future.cancelled():
                self._queued.popleft()

        self._queued.append(monotonic())
        (future := self._listening.submit(run)).add_done_callback(forget)
        return future

    def submit(self, job: Callable[[], Value]) -> Future[Value]:
        return self._other.submit(job)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        for pool in (self._listening, self._other):
            pool.shutdown(cancel_futures=True)
        self.log.shutdown()
