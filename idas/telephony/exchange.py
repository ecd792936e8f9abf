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

    @property
    def is_full(self) -> bool:
        return sum(not line.gone for line in self.calls.values()) >= self.most_calls

    def allows(self, peer: str) -> bool:
        if not (allowed := self.network.allows(peer)):
            log.debug("Refused %s, which is not among the peers", peer)
        return allowed

    def take(self, line: StreamLine) -> None:
        task = asyncio.create_task(self.answer(line))
        self.calls[task] = line
        task.add_done_callback(self.calls.pop)

    async def close(self) -> None:
        """End the live calls, and let each be logged."""
        for line in self.calls.values():
            line.lost()
        await asyncio.gather(*self.calls, return_exceptions=True)
