"""The consoles' side of the operator queue: who is ready, and who gets which task."""

import logging
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from time import sleep, time
from typing import Any

from sqlalchemy import ColumnElement, Connection, Engine, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from idas.desk import live
from idas.desk.live import clips, seats, tasks
from idas.desk.operators import Verdict
from idas.directory.database import reported
from idas.directory.listing import DirectoryError

_TICK = 0.03  # Seconds.
_RELEASED = {"operator": None, "deadline": 0, "touched": False}
_OPEN = select(*(c for c in tasks.c if c.name not in ("details", "verdict")))
_OPEN = _OPEN.where(tasks.c.verdict.is_(None)).order_by(tasks.c.created)
_SEATS = select(seats).order_by(seats.c.since)
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class View:
    """What one operator's page shows."""

    ready: bool = False
    task: str = ""
    waiting: int = 0


@dataclass
class _Watch:
    tabs: int = 0
    view: View | None = None
    changed: threading.Condition = field(default_factory=threading.Condition)


@dataclass(frozen=True)
class Board:
    now: float
    calls: list[dict[str, Any]]
    tasks: Sequence[Any]
    seats: Sequence[Any]


class Dispatcher:
    """Several may share a database. Each one's thread runs only while it has operators."""

    def __init__(self, directory: Engine) -> None:
        self._engine = live.open_live(directory)
        self._watches: dict[str, _Watch] = {}
        self._lock, self._running, self._beaten = threading.Lock(), False, 0.0

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        with reported(self._engine), self._engine.begin() as connection:
            yield connection

    @property
    def open_tabs(self) -> int:
        with self._lock:
            return sum(watch.tabs for watch in self._watches.values())

    @contextmanager
    def seated(self, operator: str) -> Iterator[None]:
        """For as long as a tab is open. When the last one closes, its task is taken back."""
        with self._lock:
            if operator not in self._watches:
                self._sit(operator)
            self._watches.setdefault(operator, _Watch()).tabs += 1
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, name="dispatcher", daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                self._watches[operator].tabs -= 1
                if not self._watches[operator].tabs:
                    del self._watches[operator]
                    with self._connected() as connection:
                        connection.execute(delete(seats).where(seats.c.operator == operator))
                        self._release(connection, tasks.c.operator == operator)

    def _sit(self, operator: str) -> None:
        with self._connected() as connection:
            connection.execute(delete(seats).where(seats.c.operator == operator))
            connection.execute(
                insert(seats).values(operator=operator, ready=False, since=time(), seen=time())
            )

    def next_view(self, operator: str, shown: View | None, timeout: float) -> View | None:
        """A seated operator's, as soon as it is not `shown`, or after the timeout."""
        with (watch := self._watches[operator]).changed:
            watch.changed.wait_for(lambda: watch.view != shown, timeout)
            return watch.view

    def _release(self, connection: Connection, *which: ColumnElement[bool]) -> None:
        connection.execute(update(tasks).where(tasks.c.verdict.is_(None), *which).values(_RELEASED))

    def set_ready(self, operator: str, ready: bool) -> bool:
        """False if they have no tab open. Going away gives the task back."""
        own = update(seats).where(seats.c.operator == operator)
        with self._connected() as connection:
            if not ready:
                self._release(connection, tasks.c.operator == operator)
            return bool(connection.execute(own.values(ready=ready, since=time())).rowcount)

    def _held(self, operator: str, task_id: str) -> ColumnElement[bool]:
        return (tasks.c.id == task_id) & (tasks.c.operator == operator)

    def task(self, operator: str, task_id: str) -> dict[str, Any] | None:
        """Its details, for the one who holds it."""
        with self._connected() as connection:
            row = connection.execute(select(tasks).where(self._held(operator, task_id))).first()
        own = ("id", "created", "patience")
        return row.details | {name: getattr(row, name) for name in own} if row else None

    def clips(self, task_id: str) -> dict[int, bytes]:
        statement = select(clips.c.turn, clips.c.flac).where(clips.c.task_id == task_id)
        with self._connected() as connection:
            return dict(connection.execute(statement).all())

    def touch(self, operator: str, task_id: str) -> None:
        statement = update(tasks).where(self._held(operator, task_id))
        with self._connected() as connection:
            connection.execute(statement.values(touched=True, deadline=time() + tasks.c.patience))

    def finish(self, task_id: str, verdict: Verdict) -> bool:
        """False if the task is no longer theirs. One who takes the call is away while talking."""
        statement = update(tasks).where(self._held(verdict.operator, task_id))
        own = update(seats).where(seats.c.operator == verdict.operator)
        with self._connected() as connection:
            if not connection.execute(
                statement.values(verdict=asdict(verdict), operator=None)
            ).rowcount:
                return False
            connection.execute(own.values(since=time(), ready=verdict.outcome != "transfer"))
        return True

    def board(self) -> Board:
        fresh = (now := time()) - live.STALE
        with self._connected() as connection:
            nodes = connection.scalars(select(live.calls.c.calls).where(live.calls.c.seen > fresh))
            return Board(
                now,
                sorted((call for own in nodes for call in own), key=lambda call: call["started"]),
                connection.execute(_OPEN.where(tasks.c.seen > fresh)).all(),
                connection.execute(_SEATS.where(seats.c.seen > fresh)).all(),
            )

    def _beat(self, here: list[str]) -> None:
        """Renew our own operators, and clear up after any process that has died."""
        stale = time() - live.STALE
        with self._connected() as connection:
            connection.execute(update(seats).where(seats.c.operator.in_(here)).values(seen=time()))
            present = select(seats.c.operator).where(seats.c.seen > stale)
            self._release(
                connection, tasks.c.operator.is_not(None), tasks.c.operator.not_in(present)
            )
            connection.execute(delete(tasks).where(tasks.c.seen < stale))
            connection.execute(delete(clips).where(clips.c.task_id.not_in(select(tasks.c.id))))

    def _offer(self, task_id: str, operator: str) -> None:
        """Another dispatcher may be quicker, with this task or with this operator."""
        free = tasks.c.id == task_id, tasks.c.operator.is_(None), tasks.c.verdict.is_(None)
        ready = select(seats).where(seats.c.operator == operator, seats.c.ready).exists()
        statement = update(tasks).where(*free, ready)
        with reported(self._engine), suppress(IntegrityError), self._engine.begin() as connection:
            connection.execute(
                statement.values(operator=operator, deadline=time() + tasks.c.patience)
            )

    def _read(self) -> tuple[Sequence[Any], Sequence[Any]]:
        with self._connected() as connection:
            return connection.execute(_OPEN).all(), connection.execute(_SEATS).all()

    def _tick(self, watches: dict[str, _Watch]) -> None:
        if (now := time()) - self._beaten > live.HEARTBEAT:
            self._beaten = now
            self._beat(list(watches))
        queued, seated = self._read()
        late = [task.operator for task in queued if task.operator and task.deadline < now]
        for operator in late:
            self.set_ready(operator, False)
        busy = Counter(task.operator for task in queued)
        idle = [s for s in seated if s.ready and s.seen > now - live.STALE and not busy[s.operator]]
        offers = list(zip((task for task in queued if not task.operator), idle, strict=False))
        for task, seat in offers:
            self._offer(task.id, seat.operator)
        if late or offers:
            queued, seated = self._read()
        held, ready = {t.operator: t.id for t in queued}, {s.operator: s.ready for s in seated}
        waiting = sum(not task.operator for task in queued)
        for operator, watch in watches.items():
            if operator not in ready:  # They had a tab on another node too, and closed it.
                with self._lock:
                    if operator in self._watches:
                        self._sit(operator)
            view = View(ready.get(operator, False), held.get(operator, ""), waiting)
            if view != watch.view:
                with watch.changed:
                    watch.view = view
                    watch.changed.notify_all()

    def _run(self) -> None:
        while True:
            with self._lock:
                if not (watches := dict(self._watches)):
                    self._running = False
                    return
            try:
                self._tick(watches)
            except DirectoryError as error:
                log.error("The queue cannot be read: %s", error)
                sleep(live.HEARTBEAT)
            sleep(_TICK)
