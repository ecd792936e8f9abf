"""The one place where listings are read for callers, operators and programs.

Nothing here can return, count or hint at an unlisted listing, or give a private number without
consent. Only imports and backups read the tables in any other way.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import (
    BindParameter,
    ColumnElement,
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


def _named(table: Table, item: str, items: tuple[str, ...], by_form: bool) -> ColumnElement[bool]:
    column = table.c[f"{item}_id"]
    ids: BindParameter[int] = bindparam(item, expanding=True)
    if not by_form:
        return column.in_(ids)
    meant = select(forms.c.name_id).where(forms.c.id.in_(ids))
    if item == "first_name" and {"city", "surname"} <= set(items):
        # Thousands of names are said as "María". It is quicker to check the family's few.
        return meant.where(forms.c.name_id == column).exists()
    return column.in_(meant)


def _matching(
    table: Table, items: tuple[str, ...], *columns: Any, by_form: bool = False
) -> Select[Any]:
    """`other_names` holds only listed listings."""
    statement = select(*columns).where(*([_LISTED] if table is listings else []))
    statement = statement.where(*(_named(table, item, items, by_form) for item in items))
    # Said outright, so that the planner sees that the companies' index applies.
    return (
        statement.where(table.c.company_id > literal_column("0"))
        if "company" in items
        else statement
    )


@cache
def _found(items: tuple[str, ...], by_form: bool) -> tuple[Select[Any], Select[Any]]:
    aliased = listings.c.id.in_(_matching(other_names, items, other_names.c.id, by_form=by_form))
    statements = (
        _matching(listings, items, listings.c.id, *_SHOWN, by_form=by_form),
        select(listings.c.id, *_SHOWN).where(_LISTED, aliased),
    )
    return statements[0].limit(bindparam("most")), statements[1].limit(bindparam("most"))


def find(
    connection: Connection, given: Given, limit: int, by_form: bool = False
) -> dict[int, Listing]:
    """Up to `limit` listings by their own names, and as many again by their aliases.

    With `by_form`, the ids are of ways to say a name, and stand for every name that is said so.
    """
    values = {**given, "most": limit}
    rows = (
        row
        for statement in _found(tuple(given), by_form)
        for row in sorted(connection.execute(statement, values))
    )
    return {row[0]: Listing(*row[1:]) for row in rows}


@cache
def _counted(wanted: tuple[str, ...], items: tuple[str, ...], by_form: bool) -> Any:
    parts = []
    for table in (listings, other_names):
        columns = [table.c[f"{item}_id"] for item in wanted]
        part = _matching(table, items, *columns, func.count(), by_form=by_form).group_by(*columns)
        parts.append(
            part.where(table.c.company_id > literal_column("0")) if "company" in wanted else part
        )
    return union_all(*parts)


def count(
    connection: Connection, wanted: tuple[str, ...], given: Given, by_form: bool = False
) -> list[tuple[int, ...]]:
    """The ids of the `wanted` items that occur together, each time with how many listings."""
    statement = _counted(wanted, tuple(given), by_form)
    return list(map(tuple, connection.execute(statement, dict(given))))


def listed_forms(connection: Connection, kind: str) -> Sequence[Any]:
    columns = forms.c.id, forms.c.text, forms.c.share, names.c.id, names.c.text, names.c.listed
    statement = select(*columns).join(names, names.c.id == forms.c.name_id)
    return connection.execute(statement.where(forms.c.kind == kind, names.c.listed > 0)).all()


_FEW = select(names.c.id).where(names.c.kind == bindparam("kind"), names.c.listed > 0).limit(2)


def few_names(connection: Connection, kind: str) -> int:
    return len(connection.execute(_FEW, {"kind": kind}).all())


def members(connection: Connection, columns: Sequence[str], limit: int) -> Sequence[Any]:
    """These columns of the first `limit` listings, after their ids."""
    shown = dict(zip(COLUMNS, _SHOWN, strict=True))
    wanted = [shown.get(name, listings.c[name]) for name in columns]
    statement = select(listings.c.id, *wanted).where(_LISTED).order_by(listings.c.id)
    return connection.execute(statement.limit(limit)).all()


def aliases(connection: Connection) -> Sequence[Any]:
    """A listing's id, with the ids of a first name and a surname that it also goes by."""
    c = other_names.c
    return connection.execute(select(c.id, c.first_name_id, c.surname_id)).all()


def with_ids(connection: Connection, ids: Sequence[int]) -> dict[int, Listing]:
    statement = select(listings.c.id, *_SHOWN).where(_LISTED, listings.c.id.in_(ids))
    return {row[0]: Listing(*row[1:]) for row in connection.execute(statement)}


def everything(connection: Connection) -> Iterator[tuple[str, Listing]]:
    """Each listing, with its id in the file that it came from."""
    statement = select(listings.c.source_id, *_SHOWN).where(_LISTED).order_by(listings.c.id)
    for row in connection.execution_options(yield_per=5000).execute(statement):
        yield row[0], Listing(*row[1:])
