"""The tables. Every change here needs a migration in `migrations/versions`."""

from functools import cache
from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Float,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    false,
)

from idas.directory.listing import COLUMNS, FLAGS, ITEMS

VERSION = "0003"
metadata = MetaData()
_ID = BigInteger().with_variant(Integer, "sqlite")


def _name_ids() -> list[Column[Any]]:
    return [Column(f"{item}_id", BigInteger, nullable=False, server_default="0") for item in ITEMS]


def _listing_columns() -> list[Column[Any]]:
    return [
        *(
            Column(name, Boolean, nullable=False, server_default=false())
            if name in FLAGS
            else Column(name, Text, nullable=False, server_default="")
            for name in (*COLUMNS, "source_id")
        ),
        *_name_ids(),
        Column("identity", BigInteger, nullable=False),  # A hash of the name and address.
    ]


listings = Table(
    "listings",
    metadata,
    Column("id", _ID, primary_key=True, autoincrement=False),
    *_listing_columns(),
)
_c = listings.c
Index("by_surname", _c.surname_id, _c.first_name_id, _c.city_id, _c.unlisted)
Index("by_city", _c.city_id, _c.surname_id, _c.first_name_id, _c.unlisted)
Index("by_first_name", _c.first_name_id)
Index("by_identity", _c.identity)


@cache
def listing_indexes() -> list[Index]:
    """All of them. The partial ones load PostgreSQL's dialect, which a lookup can do without."""
    for name, columns, rows in (
        ("by_company", (_c.company_id, _c.city_id), _c.company_id > 0),
        ("by_source_id", (_c.source_id,), _c.source_id > ""),
    ):
        Index(name, *columns, sqlite_where=rows, postgresql_where=rows)
    return list(listings.indexes)


# The listed listings again, under each of their aliases.
other_names = Table(
    "other_names", metadata, Column("id", BigInteger, nullable=False, index=True), *_name_ids()
)
for _item in ("city", "surname", "first_name", "company"):
    Index(f"other_{_item}", other_names.c[f"{_item}_id"])

names = Table(
    "names",
    metadata,
    Column("id", _ID, primary_key=True, autoincrement=False),
    Column("kind", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("listed", Integer, nullable=False),  # How many listed listings have it.
)
forms = Table(
    "forms",
    metadata,
    Column("id", BigInteger, primary_key=True),
    Column("name_id", BigInteger, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("share", Float, nullable=False),
    sqlite_with_rowid=False,
)
respellings = Table(
    "respellings",
    metadata,
    Column("key", Text, primary_key=True),
    Column("respelling", Text, nullable=False),
)
settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# Who changed, backed up or heard what, and the rows that each change replaced or removed.
audit = Table(
    "audit",
    metadata,
    Column("id", _ID, primary_key=True),
    Column("at", DateTime(timezone=True), nullable=False),
    Column("who", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("first_listing", BigInteger),  # Set while the action can be undone.
    Index("undoable", "first_listing"),
)
history = Table(
    "history",
    metadata,
    Column("audit_id", BigInteger, primary_key=True),
    Column("id", BigInteger, primary_key=True),
    *_listing_columns(),
)
