"""The call log: each turn's audio, candidates and timing, until they expire or are erased."""

import io
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import soundfile
from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    DateTime,
    Engine,
    Float,
    Integer,
    LargeBinary,
    Table,
    Text,
    delete,
    insert,
    select,
)

from acoustic.audio import RATE, Samples
from idas.desk.records import CallRecord
from idas.directory.database import reported
from idas.directory.listing import DirectoryError
from idas.directory.schema import metadata

calls = Table(
    "calls",
    metadata,
    Column("id", Text, primary_key=True),
    Column("started", DateTime(timezone=True), nullable=False, index=True),
    Column("expires", DateTime(timezone=True), nullable=False, index=True),
    Column("line", Text, nullable=False),
    Column("caller", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("seconds", Float, nullable=False),
    Column("turns", JSON, nullable=False),
    Column("events", JSON, nullable=False),
)
recordings = Table(
    "recordings",
    metadata,
    Column("call_id", Text, primary_key=True),
    Column("turn", Integer, primary_key=True, autoincrement=False),
    Column("flac", LargeBinary, nullable=False),
)


def _flac(samples: Samples) -> bytes:
    soundfile.write(stream := io.BytesIO(), np.clip(samples, -1, 1), RATE, format="FLAC")
    return stream.getvalue()


class CallLog:
    """It holds no telephone number that was read out, so unlisting one leaves none behind."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def store(self, call: CallRecord, keep_days: int, keep_audio: bool) -> None:
        """A message is kept in any case: the caller left it on purpose."""
        values = {
            name: getattr(call, name)
            for name in ("id", "started", "line", "caller", "outcome", "seconds", "events")
        }
        values |= {
            "expires": call.started + timedelta(keep_days),
            "turns": [t.described() for t in call.turns],
        }
        audio = [
            {"call_id": call.id, "turn": number, "flac": _flac(turn.audio)}
            for number, turn in enumerate(call.turns, 1)
            if len(turn.audio) and (keep_audio or turn.topic == "record")
        ]
        with reported(self._engine), self._engine.begin() as connection:
            connection.execute(insert(calls), values)
            if audio:
                connection.execute(insert(recordings), audio)

    def recent(self, limit: int = 20, call_id: str = "", outcome: str = "") -> list[dict[str, Any]]:
        statement = select(calls).where(calls.c.expires > datetime.now(UTC))
        for column, wanted in ((calls.c.id, call_id), (calls.c.outcome, outcome)):
            statement = statement.where(column == wanted) if wanted else statement
        with reported(self._engine), self._engine.connect() as connection:
            return list(
                map(
                    dict,
                    connection.execute(
                        statement.order_by(calls.c.started.desc()).limit(limit)
                    ).mappings(),
                )
            )

    def audio(self, call_id: str) -> dict[int, bytes]:
        """Each turn's recording as a FLAC file, by the turn's number from 1."""
        statement = select(recordings.c.turn, recordings.c.flac).where(
            recordings.c.call_id == call_id
        )
        with reported(self._engine), self._engine.connect() as connection:
            return dict(connection.execute(statement).all())

    def _delete(self, which: ColumnElement[bool]) -> int:
        with reported(self._engine), self._engine.begin() as connection:
            if self._engine.name == "sqlite":
                connection.exec_driver_sql("PRAGMA secure_delete=ON")
            connection.execute(
                delete(recordings).where(recordings.c.call_id.in_(select(calls.c.id).where(which)))
            )
            return connection.execute(delete(calls).where(which)).rowcount

    def erase(self, call_id: str) -> None:
        if not self._delete(calls.c.id == call_id):
            raise DirectoryError(f"no call has the id {call_id!r}")

    def expire(self, now: datetime | None = None) -> int:
        return self._delete(calls.c.expires <= (now or datetime.now(UTC)))
