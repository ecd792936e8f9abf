"""Adds and removes rows, and keeps the name lists and aliases in step with them."""

import getpass
import re
import string
import unicodedata
import uuid
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import compress, islice
from operator import not_
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    ColumnElement,
    Connection,
    Table,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)

from idas.directory import schema
from idas.directory.listing import COLUMNS, ITEMS, KINDS
from idas.directory.names import Customs

Columns = dict[str, Sequence[Any]]
Record = dict[str, Any]
Value = TypeVar("Value")
STORED = ("id", *COLUMNS, "source_id")
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SIGNS = f" {string.punctuation}".encode()
_BATCH = 5000  # Values in one IN list.


def batches(values: Iterable[Value], size: int = _BATCH) -> Iterator[list[Value]]:
    iterator = iter(values)
    while batch := list(islice(iterator, size)):
        yield batch


class Memo(dict[str, Value]):
    """Names repeat so much that each is worth working out only once."""

    def __init__(self, function: Callable[[str], Value]) -> None:
        self._function = function

    def __missing__(self, text: str) -> Value:
        self[text] = value = self._function(text)
        return value

    def each(self, texts: Iterable[str]) -> list[Value]:
        return list(map(self.__getitem__, texts))


def next_listing(connection: Connection) -> int:
    """An id that no listing has, nor one that an undo could bring back."""
    tables = schema.listings, schema.history
    return max(connection.scalar(select(func.max(table.c.id))) or 0 for table in tables) + 1


def log_action(
    connection: Connection,
    action: str,
    detail: str,
    first_listing: int | None = None,
    who: str = "",
) -> int:
    """`who` is a console's user; by default, the system's user who runs this program."""
    who = who or f"{getpass.getuser()} (system)"
    values = {"at": datetime.now(UTC), "who": who, "action": action, "detail": detail}
    statement = insert(schema.audit).values(**values, first_listing=first_listing)
    return int(connection.execute(statement.returning(schema.audit.c.id)).scalar_one())


def set_setting(connection: Connection, name: str, value: str = "") -> None:
    """With no value, a new random one: readers notice that, and reload."""
    connection.execute(delete(schema.settings).where(schema.settings.c.name == name))
    connection.execute(insert(schema.settings).values(name=name, value=value or uuid.uuid4().hex))


class Writer:
    """Works inside one transaction. Call `finish` before it is committed."""

    def __init__(self, connection: Connection, customs: Customs) -> None:
        self.connection, self.customs = connection, customs
        self._texts: dict[int, tuple[str, str]] = {}
        self._listed: Counter[int] = Counter()
        self._ids = {kind: Memo(partial(self._name_id, kind)) for kind in KINDS}
        self._surnames = Memo(customs.split_surnames)
        self._forms = {kind: Memo(partial(customs.forms, kind)) for kind in KINDS}

    def _name_id(self, kind: str, text: str) -> int:
        number = self.customs.number(kind, text)
        # A name in small letters and capitals has its accents, and is the better one to show.
        if number not in self._texts or self._texts[number][1].isupper():
            self._texts[number] = kind, text
        return number

    def _name_ids(self, columns: Columns) -> Columns:
        blank = [""] * len(columns["id"])
        texts = {item: columns.get(item, blank) for item in ITEMS}
        if self.customs.surnames > 1:
            first, second = list(texts["surname"]), list(texts["second_surname"])
            for row in compress(range(len(blank)), map(not_, second)):
                first[row], second[row] = self._surnames[first[row]]
            texts["surname"], texts["second_surname"] = first, second
        if "department" in columns:
            rows = zip(texts["company"], columns["department"], texts["surname"], strict=True)
            texts["company"] = [
                company or ("" if person else role) for company, role, person in rows
            ]
        return {f"{item}_id": self._ids[kind].each(texts[item]) for item, kind in ITEMS.items()}

    def _identities(self, columns: Columns, ids: Columns) -> list[int]:
        """Of a person: name, city and street. Otherwise company and department count too."""
        parts = {name: np.array(values, np.uint64) for name, values in ids.items()}
        for name in {"street", "department"} & set(columns):
            parts[name] = _checksums(columns[name])
        total, nobody = np.zeros(len(columns["id"]), np.uint64), parts["surname_id"] == 0
        for name in (*ids, "street", "department"):
            part = parts.get(name, np.uint64(0))
            total = (
                total + (part * nobody if name in ("company_id", "department") else part)
            ) * _MIXER
        return (total >> np.uint64(1)).tolist()

    def _other_names(self, columns: Columns, ids: Columns) -> Iterator[Record]:
        blank = [""] * len(columns["id"])
        aliases, roles = columns.get("aliases", blank), columns.get("department", blank)
        hidden, companies = columns.get("unlisted", blank), columns.get("company", blank)
        for row in {*compress(range(len(blank)), aliases), *compress(range(len(blank)), roles)}:
            own = {"id": columns["id"][row], **{name: values[row] for name, values in ids.items()}}
            others = [text.strip() for text in re.split("[|;]", aliases[row]) if text.strip()]
            if not own["surname_id"] and companies[row] and roles[row]:
                others.append(roles[row])
            for alias in () if hidden[row] else others:
                if not own["surname_id"]:
                    yield own | {"company_id": self._ids["company"][alias]}
                    continue
                # One word may be a former surname or what friends say; two may also be a full name.
                yield own | {"surname_id": self._ids["surname"][alias]}
                yield own | {"first_name_id": self._ids["first_name"][alias]}
                first_name, surnames = self.customs.split_full_name(alias)
                if first_name:
                    surname = self._ids["surname"][self._surnames[surnames][0]]
                    yield own | {
                        "surname_id": surname,
                        "first_name_id": self._ids["first_name"][first_name],
                    }

    def _count(self, columns: Columns, ids: Columns, others: list[Record], sign: int) -> None:
        listed = [not hidden for hidden in columns.get("unlisted", [False] * len(columns["id"]))]
        tally = self._listed.update if sign > 0 else self._listed.subtract
        for name, values in ids.items():
            tally(compress(values, listed))
            tally([other[name] for other in others])

    def _insert(self, table: Table, columns: Mapping[str, Sequence[Any]]) -> None:
        """Straight to the driver, and without the columns that hold only their default."""
        used = [
            name
            for name, values in columns.items()
            if any(values) or table.c[name].server_default is None
        ]
        marks = ", ".join(
            ["?" if self.connection.dialect.paramstyle == "qmark" else "%s"] * len(used)
        )
        quoted = ", ".join(f'"{name}"' for name in used)
        if rows := list(zip(*(columns[name] for name in used), strict=True)):
            self.connection.exec_driver_sql(
                f"INSERT INTO {table.name} ({quoted}) VALUES ({marks})", rows
            )

    def records(self, table: Table, *conditions: ColumnElement[bool]) -> list[Record]:
        rows, keys = self.connection.execute(select(table).where(*conditions)), table.c.keys()
        return [dict(zip(keys, row, strict=True)) for row in rows]

    def append(self, columns: Columns) -> None:
        ids = self._name_ids(columns)
        others = list(self._other_names(columns, ids))
        self._insert(
            schema.listings, {**columns, **ids, "identity": self._identities(columns, ids)}
        )
        if others:
            self._insert(schema.other_names, _columns(others, others[0]))
        self._count(columns, ids, others, 1)

    def put(self, records: Sequence[Record]) -> None:
        if records:
            self.append(_columns(records, STORED))

    def remove(self, records: Sequence[Record], audit_id: int | None = None) -> None:
        """With an `audit_id`, the rows are kept in the history, unless it has them already."""
        history = schema.history
        for batch in batches(records):
            columns = _columns(batch, STORED)
            ids = self._name_ids(columns)
            self._count(columns, ids, list(self._other_names(columns, ids)), -1)
            for table in (schema.listings, schema.other_names):
                self.connection.execute(delete(table).where(table.c.id.in_(columns["id"])))
            if audit_id is not None:
                same = select(history.c.id).where(
                    history.c.audit_id == audit_id, history.c.id.in_(columns["id"])
                )
                kept = set(self.connection.scalars(same))
                if new := [
                    record | {"audit_id": audit_id} for record in batch if record["id"] not in kept
                ]:
                    self.connection.execute(insert(history), new)

    def spoken(self, kind: str) -> list[str]:
        """Every way to say the listed names of this kind that have been added."""
        added = (self._texts[n] for n, count in self._listed.items() if n and count > 0)
        forms = self._forms[kind].each(text for own, text in added if own == kind)
        return list({text: None for ways in forms for text, _ in ways.values()})

    def finish(self) -> set[str]:
        """Store the names' counts, and return the kinds of name that changed."""
        names, changed = schema.names, set()
        counts = {number: change for number, change in self._listed.items() if number and change}
        for batch in batches(sorted(counts)):
            known = set(self.connection.scalars(select(names.c.id).where(names.c.id.in_(batch))))
            if known:
                statement = (
                    update(names)
                    .where(names.c.id == bindparam("name"))
                    .values(listed=names.c.listed + bindparam("change"))
                )
                self.connection.execute(
                    statement, [{"name": n, "change": counts[n]} for n in known]
                )
            new = [
                (number, *self._texts[number], counts[number])
                for number in batch
                if number not in known
            ]
            forms = [
                (form, number, kind, *said)
                for number, kind, text, _ in new
                for form, said in self._forms[kind][text].items()
            ]
            for table, rows in ((names, new), (schema.forms, forms)):
                self._insert(
                    table, dict(zip(table.c.keys(), zip(*rows, strict=True), strict=False))
                )
            changed |= {self._texts[number][0] for number in batch}
        for name in (*(f"revision {kind}" for kind in changed), "revision"):
            set_setting(self.connection, name)
        return changed


def _checksums(texts: Sequence[str]) -> NDArray[np.uint64]:
    """Equal for texts that differ only in case, accents, spaces or signs; 0 for a blank one."""
    plain = unicodedata.normalize("NFKD", "\0".join(texts)).encode("ascii", "ignore").lower()
    return np.fromiter(map(zlib.crc32, plain.translate(None, _SIGNS).split(b"\0")), np.uint64)


def _columns(records: Sequence[Record], names: Iterable[str]) -> Columns:
    return {name: [record[name] for record in records] for name in names}
