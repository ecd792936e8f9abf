"""Where every kind of line hands in its calls."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from idas.settings import Network
from idas.telephony.line import Line
from idas.telephony.stream import StreamLine
from idas.voice.voice import Voice

log = logging.getLogger(__name__)


@dataclass
class Exchange:
    answer: Callable[[Line], Coroutine[Any, Any, object]]
    voice: Voice
    network: Network
    most_calls: int
    calls: dict[asyncio.Task[object], StreamLine] = field(default_factory=dict)
    on_refusal: Callable[[], None] = lambda: None
    is_swamped: Callable[[], bool] = lambda: False
    draining: bool = False

    @property
    def live(self) -> int:
        return sum(not line.gone for line in self.calls.values())

    @property
    def is_full(self) -> bool:
        return self.draining or self.live >= self.most_calls or self.is_swamped()

    def refuses(self) -> bool:
        """Asked for each new call."""
        if full := self.is_full:
            self.on_refusal()
        return full

    def allows(self, peer: str) -> bool:
        if not (allowed := self.network.allows(peer)):
            log.debug("Refused %s, which is not among the peers", peer)
        return allowed

    def take(self, line: StreamLine) -> None:
        task = asyncio.create_task(self.answer(line))
        self.calls[task] = line
        task.add_done_callback(self.calls.pop)

    async def drain(self) -> None:
        """Take no more calls, and wait for the live ones to end."""
        self.draining = True
        while self.calls:
            await asyncio.wait(self.calls)

    async def close(self) -> None:
        """End the live calls, and let each be logged."""
        for line in self.calls.values():
            line.lost()
        await asyncio.gather(*self.calls, return_exceptions=True)
