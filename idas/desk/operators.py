"""How a call hands one item to a human, who completes it unheard by the caller."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from idas.desk.records import CallRecord

Outcome = Literal["named", "not_listed", "again", "transfer", "message"]
ROUTE = "route"  # The item of a task whose choices are routes.


@dataclass(frozen=True)
class Task:
    call: CallRecord
    item: str  # Blank if the caller just wants a person.
    refused: list[str] = field(default_factory=list)
    heard: dict[str, float] = field(default_factory=dict)  # Each candidate's probability.
    # Every item of a directory search, in order, with its name if that is settled.
    items: dict[str, str] = field(default_factory=dict)
    choices: list[str] = field(default_factory=list)  # Or else an application's own list.
    can_ask_again: bool = False
    can_transfer: bool = False
    transcript: str = ""  # Of a whole request, as far as it was understood.


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    names: dict[str, str] = field(default_factory=dict)  # The item, and any that was corrected.
    operator: str = ""
    number: str = ""  # The operator's own, for a transfer.


class Desk(Protocol):
    def is_staffed(self) -> bool: ...

    async def complete(self, task: Task) -> Verdict | None:
        """None if nobody took the task in time. Cancelling this withdraws it."""
