"""The one place where listings are read for callers, operators and programs.

Nothing here can return, count or hint at an unlisted listing, or give a private number without
consent. Only imports and backups read the tables in any other way.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    Connection,
    Select,
    Table,
    bindparam,
    case,
    false,
    func,
    literal_column,
    select,
    union_all,
)

from idas.directory.listing import COLUMNS, Listing
from idas.directory.schema import forms, listings, names, other_names

Given = Mapping[str, Sequence[int]]  # For each item, the ids of the names that it may be.
_LISTED = listings.c.unlisted == false()
_SHOWN = [
    case((listings.c.private_consent, listings.c[name]), else_="")
    if name == "private_phone"
    else listings.c[name]
    for name in COLUMNS
]


def _matching(table: Table, items: tuple[str, ...], *columns: Any) -> Select[Any]:
    """`other_names` holds only listed listings."""
    statement = select(*columns).where(*([_LISTED] if table is listings else []))
    for item in items:
        statement = statement.where(table.c[f"{item}_id"].in_(bindparam(item, expanding=True)))
    # Said outright, so that the planner sees that the companies' index applies.
    return (
        statement.where(table.c.company_id > literal_column("0"))
        if "company" in items
        else statement
    )


@cache
def _found(items: tuple[str, ...]) -> tuple[Select[Any], Select[Any]]:
    aliased = listings.c.id.in_(_matching(other_names, items, other_names.c.id))
    statements = (
        _matching(listings, items, listings.c.id, *_SHOWN),
        select(listings.c.id, *_SHOWN).where(_LISTED, aliased),
    )
    return statements[0].limit(bindparam("most")), statements[1].limit(bindparam("most"))


def find(connection: Connection, given: Given, limit: int) -> dict[int, Listing]:
    """Up to `limit` listings by their own names, and as many again by their aliases."""
    values = {**given, "most": limit}
    rows = (
        row
        for statement in _found(tuple(given))
        for row in sorted(connection.execute(statement, values))
    )
    return {row[0]: Listing(*row[1:]) for row in rows}


@cache
def _counted(wanted: tuple[str, ...], items: tuple[str, ...]) -> Any:
    parts = []
    for table in (listings, other_names):
        columns = [table.c[f"{item}_id"] for item in wanted]
        part = _matching(table, items, *columns, func.count()).group_by(*columns)
        parts.append(
            part.where(table.c.company_id > literal_column("0")) if "company" in wanted else part
        )
    return union_all(*parts)


def count(connection: Connection, wanted: tuple[str, ...], given: Given) -> list[tuple[int, ...]]:
    """The ids of the `wanted` items that occur together, each time with how many listings."""
    return list(map(tuple, connection.execute(_counted(wanted, tuple(given)), dict(given))))


_MEANT = select(forms.c.id, forms.c.name_id).where(forms.c.id.in_(bindparam("ids", expanding=True)))


def names_said_as(connection: Connection, form_ids: Sequence[int]) -> Sequence[Any]:
    """Pairs of a form's id and a name's, to search with: they may include unlisted names."""
    return connection.execute(_MEANT, {"ids": form_ids}).all()


def listed_forms(connection: Connection, kind: str) -> Sequence[Any]:
    columns = forms.c.id, forms.c.text, forms.c.share, names.c.id, names.c.text, names.c.listed
    statement = select(*columns).join(names, names.c.id == forms.c.name_id)
    return connection.execute(statement.where(forms.c.kind == kind, names.c.listed > 0)).all()


def few_names(connection: Connection, kind: str) -> int:
    return len(
        connection.execute(
            select(names.c.id).where(names.c.kind == kind, names.c.listed > 0).limit(2)
        ).all()
    )


def everything(connection: Connection) -> Iterator[tuple[str, Listing]]:
    """Each listing, with its id in the file that it came from."""
    statement = select(listings.c.source_id, *_SHOWN).where(_LISTED).order_by(listings.c.id)
    for row in connection.execution_options(yield_per=5000).execute(statement):
        yield row[0], Listing(*row[1:])
