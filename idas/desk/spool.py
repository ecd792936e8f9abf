"""Keeps a call on this machine's disk until the call log has it.

A message is here before the caller is thanked for it, so it outlives a killed node, and any call
waits here while the database is down.
"""

import logging
from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from filelock import BaseFileLock, FileLock, Timeout
from platformdirs import user_state_path

from acoustic.audio import decode_audio
from idas.cache import digest, replacing
from idas.desk.log import CallLog
from idas.desk.records import CallRecord, to_flac
from idas.directory.listing import DatabaseError, DirectoryError
from idas.settings import Calls

_SUFFIX = ".call1"  # The format's version.
_IN_MEMORY = 2000  # Calls.
log = logging.getLogger(__name__)


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return to_flac(value) if len(value) else b""
    return value.item()


def _decoded(_: Any, flac: bytes) -> Any:
    return decode_audio(flac, np.inf) if flac else np.zeros(0, np.float32)


class Spool:
    """Nodes may share the folder: a call's file is locked for as long as its node has the call."""

    def __init__(self, call_log: CallLog, settings: Calls) -> None:
        self._folder = user_state_path("idas") / "calls" / digest(call_log.location)
        self._log, self._settings = call_log, settings
        self._held: dict[str, BaseFileLock] = {}
        self._unsaved = deque[CallRecord](maxlen=_IN_MEMORY)  # Where the disk failed too.

    def _lock(self, call_id: str) -> BaseFileLock:
        return FileLock(self._folder / f"{call_id}.lock", timeout=0, thread_local=False)

    def keep(self, call: CallRecord) -> None:
        """As it stands now, with no more than the log would keep."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        if call.id not in self._held:
            (lock := self._lock(call.id)).acquire()
            self._held[call.id] = lock
        turns = [
            turn
            if self._settings.keep_audio or turn.topic == "record"
            else replace(turn, audio=turn.audio[:0])
            for turn in call.turns
        ]
        with replacing(self._folder / f"{call.id}{_SUFFIX}") as file:
            file.write(
                msgspec.msgpack.encode(replace(call, turns=turns, listings=[]), enc_hook=_encoded)
            )

    def _stored(self, call: CallRecord) -> None:
        self._log.store(call, self._settings.keep_days, self._settings.keep_audio)
        (self._folder / f"{call.id}{_SUFFIX}").unlink(missing_ok=True)

    def _release(self, lock: BaseFileLock) -> None:
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()

    def finish(self, call: CallRecord) -> None:
        """Put it in the log, or else keep it until that can be done."""
        try:
            self._stored(call)
        except DirectoryError as error:
            log.error("Call %s is not logged yet: %s", call.id, error)
            try:
                self.keep(call)
            except OSError:
                self._unsaved.extend([call] * isinstance(error, DatabaseError))
        finally:
            if lock := self._held.pop(call.id, None):
                self._release(lock)

    def _recover(self, path: Path) -> None:
        try:
            call = msgspec.msgpack.decode(path.read_bytes(), type=CallRecord, dec_hook=_decoded)
            path.unlink() if self._log.recent(1, call.id) else self._stored(call)
        except DatabaseError:
            raise
        except ValueError as error:  # It will never go in, and must not hold up the others.
            log.error("%s cannot be logged: %s", path.rename(path.with_suffix(".refused")), error)

    @property
    def is_waiting(self) -> bool:
        return bool(self._unsaved) or any(self._folder.glob(f"*{_SUFFIX}"))

    def flush(self) -> None:
        """Log the calls that are waiting. It raises `DatabaseError` if that still fails."""
        while self._unsaved:
            self._stored(self._unsaved[0])
            del self._unsaved[0]
        for path in self._folder.glob(f"*{_SUFFIX}"):
            with suppress(Timeout, FileNotFoundError):
                (lock := self._lock(path.stem)).acquire()
                try:
                    self._recover(path)
                finally:
                    self._release(lock)
