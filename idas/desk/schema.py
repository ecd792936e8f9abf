"""The desk's lasting tables. Every change here needs a migration in `idas/directory`."""

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Date,
    DateTime,
    Float,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)

from idas.directory.schema import metadata

calls = Table(
    "calls",
    metadata,
    Column("id", Text, primary_key=True),
    Column("started", DateTime(timezone=True), nullable=False),
    Column("expires", DateTime(timezone=True), nullable=False, index=True),
    Column("line", Text, nullable=False),
    Column("caller", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("seconds", Float, nullable=False),
    Column("asked", Text, nullable=False),  # The names, to show.
    Column("words", Text, nullable=False),  # The caller and those names, folded, to search.
    Column("follow_up", Text, nullable=False),  # "open", "done", or blank if none is needed.
    Column("turns", JSON, nullable=False),
    Column("events", JSON, nullable=False),
)
_c = calls.c
# A search reads this index alone, and never the bulky rows.
Index("calls_by_time", _c.started, _c.expires, _c.outcome, _c.words, _c.id)
Index("calls_to_follow_up", _c.follow_up, _c.started, _c.expires, _c.outcome, _c.words, _c.id)

recordings = Table(
    "recordings",
    metadata,
    Column("call_id", Text, primary_key=True),
    Column("turn", Integer, primary_key=True, autoincrement=False),
    Column("flac", LargeBinary, nullable=False),
)
# Each name that was not the first candidate, with the turn in which it was said; 0 for none.
corrections = Table(
    "corrections",
    metadata,
    Column("call_id", Text, nullable=False, index=True),
    Column("turn", Integer, nullable=False),
    Column("day", Date, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("item", "name", "rung")),
    Index("corrections_by_day", "day", "item", "name", "rung"),
)
# Sums by day. They name nobody, so they outlast the calls.
tallies = Table(
    "tallies",
    metadata,
    Column("day", Date, primary_key=True),
    Column("measure", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("total", Float, nullable=False),
)
accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    *(Column(name, Text, nullable=False) for name in ("role", "phone", "password", "link")),
    Column("link_expires", Float, nullable=False),
    Column("token", Text, nullable=False, unique=True),  # A new one ends the account's sessions.
)
tokens = Table(
    "tokens",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("may_edit", Boolean, nullable=False),
)
