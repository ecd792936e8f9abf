"""The calls' side of the operator queue, which lives in the database."""

import asyncio
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from time import time
from typing import Any

from sqlalchemy import Engine, delete, insert, select, update

from acoustic.audio import RATE
from idas.desk import live
from idas.desk.live import clips, seats, tasks
from idas.desk.operators import Task, Verdict
from idas.desk.records import CallRecord, to_flac
from idas.directory.database import reported
from idas.settings import Operators

_POLL = 0.08  # Seconds.


class Queue:
    """A `Desk` whose operators sit at the consoles of any node."""

    def __init__(self, directory: Engine, settings: Operators) -> None:
        self._engine, self._settings = live.open_live(directory), settings
        self._node, self._had_calls = uuid.uuid4().hex, False
        # One thread, so that a task is always withdrawn after it was posted.
        self._worker = ThreadPoolExecutor(1, "queue")

    def close(self) -> None:
        self._worker.shutdown()
        self._engine.dispose()

    def is_staffed(self) -> bool:
        ready = select(seats).where(seats.c.ready, seats.c.seen > time() - live.STALE)
        with reported(self._engine), self._engine.connect() as connection:
            return connection.execute(ready).first() is not None

    def _post(self, task_id: str, task: Task) -> None:
        call, turns = task.call, task.call.turns
        details = vars(task) | {
            "call": {"id": call.id, "line": call.line, "caller": call.caller},
            "declined": [
                {item: name for item, name in event.items() if item in task.items}
                for event in call.happened("refused", task.item)
            ],
            "turns": [turn.described() for turn in turns],
        }
        listening = sum(len(turn.audio) for turn in turns if turn.item == task.item) / RATE
        row = {"id": task_id, "call_id": call.id, "item": task.item, "details": details}
        times = {"created": time(), "seen": time()}
        times["patience"] = self._settings.react_seconds + listening
        audio = [
            {"task_id": task_id, "turn": number, "flac": to_flac(turn.audio)}
            for number, turn in enumerate(turns, 1)
            if len(turn.audio)
        ]
        with reported(self._engine), self._engine.begin() as connection:
            connection.execute(insert(tasks).values(**row, **times))
            if audio:
                connection.execute(insert(clips), audio)

    def _look(self, task_id: str) -> Any:
        statement = update(tasks).where(tasks.c.id == task_id).values(seen=time())
        with reported(self._engine), self._engine.begin() as connection:
            return connection.execute(
                statement.returning(tasks.c.verdict, tasks.c.touched, tasks.c.deadline)
            ).first()

    def _withdraw(self, task_id: str) -> None:
        with reported(self._engine), self._engine.begin() as connection:
            connection.execute(delete(tasks).where(tasks.c.id == task_id))
            connection.execute(delete(clips).where(clips.c.task_id == task_id))

    async def complete(self, task: Task) -> Verdict | None:
        """The wait may run over while an operator is at work on the task."""
        task_id, limit = uuid.uuid4().hex, time() + self._settings.wait_seconds
        try:
            await asyncio.wrap_future(self._worker.submit(self._post, task_id, task))
            while row := await asyncio.wrap_future(self._worker.submit(self._look, task_id)):
                if row.verdict:
                    return Verdict(**row.verdict)
                if time() > max(limit, row.deadline * row.touched):
                    break
                await asyncio.sleep(_POLL)
            return None
        finally:
            self._worker.submit(self._withdraw, task_id)

    def _publish(self, calls: list[dict[str, Any]]) -> None:
        table = live.calls
        with reported(self._engine), self._engine.begin() as connection:
            gone = (table.c.node == self._node) | (table.c.seen < time() - live.STALE)
            connection.execute(delete(table).where(gone))
            if calls:
                connection.execute(insert(table).values(node=self._node, seen=time(), calls=calls))

    async def publish(self, records: Iterable[CallRecord]) -> None:
        """Show this node's calls on the live board. Call it every `live.HEARTBEAT`."""
        calls = [
            {name: getattr(call, name) for name in ("id", "line", "caller", "asked")}
            | {"started": call.started.timestamp()}
            for call in records
        ]
        if calls or self._had_calls:
            self._had_calls = bool(calls)
            await asyncio.wrap_future(self._worker.submit(self._publish, calls))
