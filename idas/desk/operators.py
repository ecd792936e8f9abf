"""How a call hands one item to a human, who completes it unheard by the caller."""

from dataclasses import dataclass
from typing import Protocol

from idas.desk.records import CallRecord


@dataclass(frozen=True)
class Task:
    call: CallRecord
    item: str
    refused: list[str]


class Desk(Protocol):
    def is_staffed(self) -> bool: ...

    async def complete(self, task: Task) -> str | None:
        """The name; a blank one if it is not listed; None if nobody took the task."""
