"""A caller's wait for an operator, and what the operator's verdict does to the call."""

import asyncio
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from idas.desk.operators import Task, Verdict

if TYPE_CHECKING:
    from idas.dialogue.call import Call

_REASSURE = 12.0  # Seconds between holding prompts.


class Operators:
    def __init__(self, call: "Call") -> None:
        self._call, self._given_up = call, False
        self.numbers: set[str] = set()  # Of those who asked for the call.

    async def are_there(self) -> bool:
        """A caller who has waited in vain is not made to wait again."""
        service = self._call.service
        return bool(
            service.desk
            and not self._given_up
            and service.settings.operators.is_open(datetime.now(UTC))
            and await self._call.work(service.desk.is_staffed)
        )

    async def _wait(self, answer: "asyncio.Future[Verdict | None]") -> Verdict | None:
        try:
            while True:
                await self._call.say(self._call.prompts("hold"))
                await self._call.line.hold(answer, _REASSURE)
                if answer.done():
                    return answer.result()
        finally:
            answer.cancel()

    async def consult(self, task: Task) -> Verdict | None:
        """None if nobody is there in time, or the operator wants the call and cannot have it."""
        call, desk = self._call, self._call.service.desk
        if not desk or not await self.are_there():
            return None
        call.log("operator", item=task.item)
        began = call.line.elapsed
        verdict = await self._wait(asyncio.ensure_future(desk.complete(task)))
        call.log(
            "verdict",
            outcome=verdict.outcome if verdict else "unanswered",
            operator=verdict.operator if verdict else "",
            waited=round(call.line.elapsed - began, 2),
        )
        if verdict and verdict.outcome not in ("transfer", "message"):
            return verdict
        self._given_up = True
        if verdict and verdict.outcome == "transfer":
            call.record.outcome = "operator"
            self.numbers.add(verdict.number)
            await call.connect(verdict.number)
        return None
