"""Copies of the whole database, taken and put back while the service runs.

A backup is an SQLite file with the database's own tables, whichever kind that is.
"""

import shutil
import tempfile
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, DateTime, Engine, MetaData, func, insert, select, update

from idas.directory import schema
from idas.directory.database import open_database, read_settings, reported, sqlite_file, writing
from idas.directory.export import export
from idas.directory.imports import ImportOptions, import_files, respell
from idas.directory.listing import DirectoryError
from idas.directory.summary import Summary
from idas.directory.writer import batches, log_action

_AT_ONCE = 2000  # Rows. Recordings are among them.


def _opened(stack: ExitStack, database: str | Path, create: bool = False) -> Engine:
    stack.callback((engine := open_database(database, create)).dispose)
    return engine


def _in_utc(value: datetime) -> datetime:
    """SQLite keeps no time zone, and PostgreSQL would assume its own."""
    return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


def _copy(source: Engine, target: Connection) -> None:
    """Every table, as it stood at one moment."""
    with reported(source), source.connect() as reading:
        if source.name == "sqlite":
            reading.exec_driver_sql("BEGIN")
        else:
            reading.execution_options(isolation_level="REPEATABLE READ")
        (stored := MetaData()).reflect(reading)
        (own := MetaData()).reflect(target)
        for name in own.tables.keys() & stored.tables.keys() - {"alembic_version"}:
            table = stored.tables[name]
            times = [column.name for column in table.c if isinstance(column.type, DateTime)]
            rows = reading.execute(select(table), execution_options={"yield_per": _AT_ONCE})
            for batch in rows.mappings().partitions():
                values: list[Any] = [
                    {**row, **{n: _in_utc(row[n]) for n in times}} for row in batch
                ]
                target.execute(insert(own.tables[name]), values)
    if target.engine.name == "postgresql":
        last = target.scalar(select(func.max(schema.audit.c.id)))
        target.execute(select(func.setval(func.pg_get_serial_sequence("audit", "id"), last)))


def back_up(database: str | Path, out: Path) -> None:
    if out.exists():
        raise DirectoryError(f"{out} exists already: name another file")
    with ExitStack() as stack:
        with writing(source := _opened(stack, database)) as connection:
            log_action(connection, "backup", out.name)
        work = stack.enter_context(tempfile.TemporaryDirectory(dir=out.parent))
        copy = _opened(stack, partial := Path(work) / "backup.db", create=True)
        if sqlite_file(database):
            copy.dispose()
            partial.write_bytes(b"")  # It keeps its permissions, and SQLite wants it empty.
            with reported(source), source.connect() as connection:
                connection.exec_driver_sql("VACUUM INTO ?", (str(partial),))
        else:
            with writing(copy) as connection:
                _copy(source, connection)
            copy.dispose()
        partial.rename(out)


def _withdraw_consent(backup: Engine, live: Engine) -> None:
    """Wherever the same person now gives none."""
    c = schema.listings.c
    with writing(backup) as old, reported(live), live.connect() as now:
        for batch in batches(old.scalars(select(c.identity).where(c.private_consent)).all()):
            refusing = now.scalars(
                select(c.identity).where(c.identity.in_(batch), ~c.private_consent)
            )
            withdrawn = update(schema.listings).where(c.identity.in_(refusing.all()))
            old.execute(withdrawn.values(private_consent=False))


def restore(file: Path, database: str | Path) -> Summary | None:
    """Into an empty database, everything. Into one in use, the listings and pronunciations.

    That is an import, so it can be undone, and what has been hidden since stays hidden.
    """
    with ExitStack() as stack:
        work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        try:  # On a copy, since an older backup is migrated as it is opened.
            backup = _opened(stack, copy := Path(shutil.copyfile(file, work / "backup.db")))
            with reported(backup), backup.connect() as connection:
                if (fault := connection.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
                    raise DirectoryError(str(fault).splitlines()[-1])
                language = read_settings(connection).get("language")
                sayings = connection.execute(select(schema.respellings)).all()
        except DirectoryError as error:
            cause = str(error).removeprefix(f"{work / 'backup.db'}: ")
            raise DirectoryError(f"{file}: not a backup that can be used ({cause})") from error
        with writing(live := _opened(stack, database, create=True)) as connection:
            if "language" not in read_settings(connection):
                _copy(backup, connection)
                log_action(connection, "restore", file.name)
                return None
        _withdraw_consent(backup, live)
        export(copy, listed := work / f"{file.name}.csv", backup=True)
        summary = import_files([listed], database, language, ImportOptions(replace=True))
        for name, saying in sayings:
            respell(database, name, saying)
        return summary
