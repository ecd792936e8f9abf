"""What the call nodes and the consoles share while calls last: tasks, operators and live calls.

Times are seconds since the epoch. Whoever owns a row keeps renewing its `seen`, so the rows of a
process that has died go stale. Nothing here outlasts a call: a new format takes a new prefix for
the tables, and no migration.
"""

import os
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Engine,
    Float,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    event,
    inspect,
)

from idas.directory.database import connect, reported, writing

STALE, HEARTBEAT = 5.0, 1.0
_PREFIX = "live1_"
metadata = MetaData()

tasks = Table(
    f"{_PREFIX}tasks",
    metadata,
    Column("id", Text, primary_key=True),
    Column("call_id", Text, nullable=False),
    Column("item", Text, nullable=False),
    Column("created", Float, nullable=False),
    Column("seen", Float, nullable=False),
    Column("patience", Float, nullable=False),  # How long an operator may leave it untouched.
    Column("operator", Text, unique=True),  # So nobody holds two.
    Column("deadline", Float, nullable=False, default=0),
    Column("touched", Boolean, nullable=False, default=False),
    Column("verdict", JSON(none_as_null=True)),
    Column("details", JSON, nullable=False),
)
clips = Table(
    f"{_PREFIX}clips",
    metadata,
    Column("task_id", Text, primary_key=True),
    Column("turn", Integer, primary_key=True, autoincrement=False),
    Column("flac", LargeBinary, nullable=False),
)
seats = Table(
    f"{_PREFIX}seats",
    metadata,
    Column("operator", Text, primary_key=True),
    Column("ready", Boolean, nullable=False),
    Column("since", Float, nullable=False),  # Of being ready, away, or done with the last task.
    Column("seen", Float, nullable=False),
)
calls = Table(
    f"{_PREFIX}calls",
    metadata,
    Column("node", Text, primary_key=True),
    Column("seen", Float, nullable=False),
    Column("calls", JSON, nullable=False),
)


def _tune(connection: Any, _: object) -> None:
    connection.execute("PRAGMA synchronous=NORMAL")
    connection.execute("PRAGMA secure_delete=ON")


def open_live(directory: Engine) -> Engine:
    """In the directory's database; with SQLite, in a file beside it.

    SQLite has one writer at a time, and a caller must not wait for an import to end.
    """
    if directory.name == "sqlite":
        event.listen(
            engine := connect(f"{os.path.realpath(str(directory.url.database))}-live", True),
            "connect",
            _tune,
        )
    else:
        engine = connect(directory.url.render_as_string(hide_password=False), True)
    with reported(engine):
        lacking = set(metadata.tables) - set(inspect(engine).get_table_names())
    if lacking:
        with writing(engine) as connection:
            metadata.create_all(connection)
    return engine
