"""Opens a directory's database, SQLite or PostgreSQL, and brings its schema up to date."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, inspect, make_url, select
from sqlalchemy.exc import ArgumentError, DataError, DBAPIError, IntegrityError

from idas.directory import schema
from idas.directory.listing import DatabaseError, DirectoryError

_WAIT = 60  # Seconds that a writer waits for another.
_WRITER_LOCK = 0x1DA5
_SETTINGS = select(schema.settings)


def _url(database: str | Path) -> URL:
    if "://" not in str(database):
        return URL.create("sqlite", database=str(database))
    url = make_url(str(database))
    return (
        url.set(drivername="postgresql+psycopg")
        if url.drivername in ("postgres", "postgresql")
        else url
    )


def sqlite_file(database: str | Path) -> Path | None:
    url = _url(database)
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def connect(database: str | Path, create: bool) -> Engine:
    if (path := sqlite_file(database)) is None:
        return create_engine(_url(database), pool_pre_ping=True, hide_parameters=True)
    if not path.is_file():
        if not create:
            raise DirectoryError(f"{path}: no such directory. Make one with `idas import`")
        os.close(os.open(path, os.O_CREAT, 0o600))  # It will hold unlisted numbers.
    options = {"timeout": _WAIT}
    return create_engine(
        _url(database), connect_args=options, hide_parameters=True, max_overflow=-1
    )


@contextmanager
def reported(engine: Engine) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        where = engine.url.database if engine.name == "sqlite" else engine.url
        kind = DirectoryError if isinstance(error, DataError | IntegrityError) else DatabaseError
        raise kind(f"{where}: {str(error.orig).strip().splitlines()[0]}") from error


@contextmanager
def writing(engine: Engine) -> Iterator[Connection]:
    """One transaction. Writers take turns, and readers see the old directory meanwhile."""
    with reported(engine), engine.begin() as connection:
        if engine.name == "sqlite":
            for statement in (
                "PRAGMA page_size=16384",  # Only a new file takes it.
                "PRAGMA journal_mode=WAL",
                "PRAGMA cache_size=-200000",
                "BEGIN IMMEDIATE",
            ):
                connection.exec_driver_sql(statement)
        else:
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})")
        yield connection


def _migrate(engine: Engine) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", "idas.directory:migrations")
    with writing(engine) as connection:
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise DirectoryError(
                "the database was made by a newer idas, or another program"
            ) from error


def open_database(database: str | Path, create: bool = False) -> Engine:
    """`database` is a path or a URL."""
    try:
        engine = connect(database, create)
    except ArgumentError as error:
        raise DirectoryError(f"not a database URL that can be used ({error})") from error
    except ImportError as error:
        raise DirectoryError(
            f"{error}: for PostgreSQL, install idas with the extra [postgres]"
        ) from error
    with reported(engine), engine.connect() as connection:
        tables = inspect(connection).get_table_names()
        version = (
            "alembic_version" in tables
            and connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        )
    if not version and not create:
        raise DirectoryError("the database holds no directory. Make one with `idas import`")
    if version != schema.VERSION:
        _migrate(engine)
    return engine


def read_settings(connection: Connection) -> dict[str, Any]:
    return dict(connection.execute(_SETTINGS).all())
