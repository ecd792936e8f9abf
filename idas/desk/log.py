"""The call log: each turn's audio, candidates and timing, until they expire or are erased."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

from anyascii import anyascii
from sqlalchemy import (
    ColumnElement,
    Connection,
    Engine,
    Select,
    Text,
    delete,
    insert,
    select,
    update,
)

from idas.desk import figures
from idas.desk.records import CallRecord, to_flac
from idas.desk.schema import calls, corrections, recordings
from idas.directory.database import reported
from idas.directory.listing import DirectoryError

_BRIEF = [c for c in calls.c if c.name not in ("turns", "events", "words", "expires")]
_MOST_WORDS = 8


def _words(text: str) -> list[str]:
    """A telephone number is one word, however it is grouped."""
    return re.findall(r"[a-z]+|\d+", re.sub(r"(?<=\d)\W+(?=\d)|'", "", anyascii(text).lower()))


@dataclass(frozen=True)
class Search:
    text: str = ""  # Parts of the caller's number, or of the names asked for.
    outcome: str = ""
    since: datetime | None = None
    before: datetime | None = None
    follow_up: str = ""

    def narrow(self, statement: Select[Any]) -> Select[Any]:
        c = calls.c
        words = _words(self.text)[:_MOST_WORDS]
        conditions: list[ColumnElement[bool]] = [c.words.like(f"%{word}%") for word in words]
        conditions += [c[n] == v for n in ("outcome", "follow_up") if (v := getattr(self, n))]
        conditions += [c.started >= self.since.astimezone(UTC)] if self.since else []
        conditions += [c.started < self.before.astimezone(UTC)] if self.before else []
        return statement.where(c.expires > datetime.now(UTC), *conditions).order_by(
            c.started.desc()
        )


class CallLog:
    """It holds no telephone number that was read out, so unlisting one leaves none behind.

    Days begin at midnight in `zone`, or else in the machine's.
    """

    def __init__(self, engine: Engine, zone: tzinfo | None = None) -> None:
        self._engine, self._zone = engine, zone
        url = engine.url  # As text, it has no password.
        self.location = (
            os.path.realpath(url.database or "") if engine.name == "sqlite" else str(url)
        )

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        with reported(self._engine), self._engine.begin() as connection:
            yield connection

    def store(self, call: CallRecord, keep_days: int, keep_audio: bool) -> None:
        self.store_all([call], keep_days, keep_audio)

    def store_all(self, records: Sequence[CallRecord], keep_days: int, keep_audio: bool) -> None:
        """A message is kept in any case: the caller left it on purpose."""
        own = ("id", "started", "line", "caller", "outcome", "seconds", "asked", "events")
        dated = [(call.started.astimezone(self._zone).date(), call) for call in records]
        rows = {
            calls: [
                {name: getattr(call, name) for name in own}
                | {
                    "expires": call.started + timedelta(keep_days),
                    "words": " ".join(_words(f"{call.caller} {call.asked}")),
                    "follow_up": "open" * call.is_unserved,
                    "turns": [turn.described() for turn in call.turns],
                }
                for call in records
            ],
            recordings: [
                {"call_id": call.id, "turn": number, "flac": to_flac(turn.audio)}
                for call in records
                for number, turn in enumerate(call.turns, 1)
                if len(turn.audio) and (keep_audio or turn.topic == "record")
            ],
            corrections: [
                {"call_id": call.id, "day": day}
                | {n: e[n] for n in ("turn", "item", "name", "rung")}
                for day, call in dated
                for e in call.happened("correction", "turn", "item", "name", "rung")
            ],
        }
        with self._connected() as connection:
            for table, values in rows.items():
                if values:
                    connection.execute(insert(table), values)
            figures.count_in(connection, dated)

    def recent(self, limit: int = 20, call_id: str = "", outcome: str = "") -> list[dict[str, Any]]:
        statement = Search(outcome=outcome).narrow(select(calls)).limit(limit)
        with self._connected() as connection:
            rows = connection.execute(statement.filter_by(**{"id": call_id} if call_id else {}))
            return list(map(dict, rows.mappings()))

    def search(self, search: Search, limit: int, skip: int = 0) -> list[dict[str, Any]]:
        """The latest first, without their turns."""
        ids = search.narrow(select(calls.c.id)).limit(limit).offset(skip)
        statement = select(*_BRIEF).where(calls.c.id.in_(ids)).order_by(calls.c.started.desc())
        with self._connected() as connection:
            return list(map(dict, connection.execute(statement).mappings()))

    def every(self, search: Search) -> Iterator[Any]:
        with self._connected() as connection:
            streaming = connection.execution_options(yield_per=2000)
            yield from streaming.execute(search.narrow(select(*_BRIEF))).mappings()

    def audio(self, call_id: str) -> dict[int, bytes]:
        """Each turn's recording as a FLAC file, by the turn's number from 1."""
        statement = select(recordings.c.turn, recordings.c.flac).where(
            recordings.c.call_id == call_id
        )
        with self._connected() as connection:
            return dict(connection.execute(statement).all())

    def corrected_speech(self) -> Iterator[Any]:
        """The call's id, the turn, the item, the right name, the rung, and the recording."""
        c = corrections.c
        same = (recordings.c.call_id == c.call_id) & (recordings.c.turn == c.turn)
        statement = (
            select(c.call_id, c.turn, c.item, c.name, c.rung, recordings.c.flac)
            .join(recordings, same)
            .join(calls, calls.c.id == c.call_id)
            .where(calls.c.expires > datetime.now(UTC))
        )
        with self._connected() as connection:
            yield from connection.execution_options(yield_per=200).execute(statement)

    def route_examples(self) -> Iterator[tuple[str, dict[str, Any], bytes | None]]:
        """The call's id, each `example` event that routing logged in it, and that recording."""
        logged = calls.c.events.cast(Text).like('%"example"%')
        statement = Search().narrow(select(calls.c.id, calls.c.events)).where(logged)
        with self._connected() as connection:
            rows = connection.execute(statement).all()
        for call in rows:
            for event in call.events:
                if event["event"] == "example" and event.keys() >= {"turn", "route", "text"}:
                    yield call.id, event, self.audio(call.id).get(event["turn"])

    def follow_up(self, call_id: str, done: bool) -> None:
        statement = update(calls).where(calls.c.id == call_id, calls.c.follow_up != "")
        with self._connected() as connection:
            connection.execute(statement.values(follow_up="done" if done else "open"))

    def _delete(self, which: ColumnElement[bool]) -> int:
        with self._connected() as connection:
            if self._engine.name == "sqlite":
                connection.exec_driver_sql("PRAGMA secure_delete=ON")
            for table in (recordings, corrections):
                connection.execute(
                    delete(table).where(table.c.call_id.in_(select(calls.c.id).where(which)))
                )
            return connection.execute(delete(calls).where(which)).rowcount

    def erase(self, call_id: str) -> None:
        if not self._delete(calls.c.id == call_id):
            raise DirectoryError(f"no call has the id {call_id!r}")

    def expire(self, now: datetime | None = None) -> int:
        return self._delete(calls.c.expires <= (now or datetime.now(UTC)))
