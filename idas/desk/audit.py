"""The audit trail: who changed the directory, and who listened to or looked at what."""

import logging
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime
from time import monotonic
from typing import Any

from sqlalchemy import Engine, insert, select

from idas.directory.database import reported
from idas.directory.listing import DirectoryError
from idas.directory.schema import audit

_AGAIN = 60.0  # Seconds within which the same action counts once: a player asks in pieces.
_TRIES = 30  # Each waits a minute for an import that holds the database.
log = logging.getLogger(__name__)


class Audit:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._writer = engine, ThreadPoolExecutor(1, "audit")
        self._lock = threading.Lock()
        self._lately: dict[tuple[str, str, str], float] = {}

    def _write(self, entry: dict[str, Any]) -> None:
        for _ in range(_TRIES):
            try:
                with reported(self._engine), self._engine.begin() as connection:
                    connection.execute(insert(audit), entry)
                return
            except DirectoryError as error:
                log.error("Not yet in the audit trail: %s (%s)", entry, error)
                threading.Event().wait(2)

    def note(self, who: str, action: str, detail: str) -> None:
        """It returns at once, so that no caller waits for an import."""
        with self._lock:
            self._lately = {k: at for k, at in self._lately.items() if at > monotonic() - _AGAIN}
            if (who, action, detail) not in self._lately:
                self._lately[who, action, detail] = monotonic()
                entry = {"at": datetime.now(UTC), "who": who, "action": action, "detail": detail}
                self._writer.submit(self._write, entry)

    def entries(self, text: str, action: str, limit: int, skip: int = 0) -> Sequence[Any]:
        """The latest first. `text` is part of a user's name or of the detail."""
        wait([self._writer.submit(int)], timeout=1)
        statement = select(audit).order_by(audit.c.id.desc()).limit(limit).offset(skip)
        if text:
            statement = statement.where(
                audit.c.who.icontains(text, autoescape=True)
                | audit.c.detail.icontains(text, autoescape=True)
            )
        with reported(self._engine), self._engine.connect() as connection:
            return connection.execute(
                statement.filter_by(**{"action": action} if action else {})
            ).all()
