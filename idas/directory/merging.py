"""Decides which of an import's rows are listings that the directory already has.

The rows are first appended, with ids from `first` on. Those that share a source id, or a name and
address, or a name and number with another row are then settled group by group.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, FromClause, func, literal_column, select, tuple_

from idas.directory.listing import COLUMNS, SEVERAL
from idas.directory.schema import listings
from idas.directory.summary import Summary
from idas.directory.writer import Record, Writer, batches

_NAME = ("surname_id", "first_name_id")


def numbers_of(record: Mapping[Any, Any]) -> set[str]:
    texts = f"{record['phone']}{SEVERAL}{record['private_phone']}".split(SEVERAL)
    # The last digits only, so that a country code does not make it another number.
    return {digits[-9:] for text in texts if (digits := re.sub(r"\D", "", text))}


def _ending(table: FromClause) -> ColumnElement[str]:
    return func.substr(table.c.phone, func.length(table.c.phone) - literal_column("1"))


def _may_be_one(a: Record, b: Record) -> bool:
    return not (a["source_id"] and b["source_id"] and a["source_id"] != b["source_id"])


def _same_line(a: Record, b: Record) -> bool:
    if numbers_of(a) or numbers_of(b):
        return bool(numbers_of(a) & numbers_of(b))
    return bool(a["email"].lower() == b["email"].lower())


def _related(a: Record, b: Record) -> bool:
    return any(a[name] and a[name] == b[name] for name in (*_NAME, "email")) or bool(
        numbers_of(a) & numbers_of(b)
    )


@dataclass
class Merger:
    writer: Writer
    first: int
    audit_id: int
    stated: Callable[[int], Collection[str]]  # The columns that a new row's file has.
    summary: Summary
    relist: bool
    was_empty: bool
    seen: "array[int]" = field(default_factory=lambda: array("q"))  # Old rows that came again.
    _dropped: list[Record] = field(default_factory=list)
    _changes: dict[int, tuple[Record, Record]] = field(default_factory=dict)

    def _flush(self) -> None:
        before = [old for old, _ in self._changes.values()]
        self.writer.remove([*self._dropped, *(old for old in before if old["id"] >= self.first)])
        self.writer.remove([old for old in before if old["id"] < self.first], self.audit_id)
        self.writer.put([new for _, new in self._changes.values()])
        self._dropped, self._changes = [], {}

    def _change(self, record: Record, values: Record) -> list[str]:
        before, now = self._changes.get(record["id"], (record, record))
        if changed := [name for name, value in values.items() if now[name] != value]:
            self._changes[record["id"]] = before, now | values
        return changed

    def _drop(self, new: Record) -> None:
        self._dropped.append(new)
        self.summary.added -= 1

    def _absorb(self, old: Record, new: Record) -> None:
        """`new` is the listing `old` again. Nothing becomes public that was not meant to."""
        stated, current = self.stated(new["id"]), self._changes.get(old["id"], (old, old))[1]
        values = {name: new[name] for name in (*COLUMNS, "source_id") if name in stated}
        again = old["id"] >= self.first or old.get("absorbed")
        if again:
            values = {name: value for name, value in values.items() if value and not current[name]}
            if new["private_phone"] and not new["private_consent"]:
                values["private_consent"] = False
        elif not new["private_phone"] and not current["private_consent"]:
            # An export leaves these numbers out, and importing it must not erase them.
            values.pop("private_phone", None)
        elif values.get("private_phone", current["private_phone"]) != current["private_phone"]:
            values["private_consent"] = new["private_consent"]
        if not new["source_id"]:
            values.pop("source_id", None)
        if current["unlisted"] and not new["unlisted"] and (again or not self.relist):
            values["unlisted"] = True
            self.summary.note(
                "kept_unlisted", new["id"], "stays unlisted; --relist would list it again"
            )
        changed = self._change(old, values)
        self._drop(new)
        if again:
            self.summary.note("skipped", new["id"], "repeats an earlier row")
            return
        old["absorbed"] = True
        self.seen.append(old["id"])
        if changed:
            self.summary.note("changed", new["id"], ", ".join(changed))
        else:
            self.summary.unchanged += 1

    def _by_source_id(self, group: list[Record]) -> None:
        """Two files may both number their rows from 1, so an id alone is not enough."""
        kept = [record for record in group if record["id"] < self.first]
        for new in group[len(kept) :]:
            fitting = [
                other
                for other in kept
                if other["identity"] == new["identity"]
                or (other["id"] < self.first and not other.get("absorbed") and _related(other, new))
            ]
            if fitting:
                self._absorb(
                    max(fitting, key=lambda other: other["identity"] == new["identity"]), new
                )
            else:
                kept.append(new)

    def _by_identity(self, group: list[Record]) -> None:
        kept = [record for record in group if record["id"] < self.first]
        for new in group[len(kept) :]:
            same = (old for old in kept if _may_be_one(old, new) and _same_line(old, new))
            if old := next(same, None):
                self._absorb(old, new)
            else:
                kept.append(new)
        news = [record for record in kept if record["id"] >= self.first]
        olds = [r for r in kept[: len(kept) - len(news)] if not r.get("absorbed")]
        for new in news:
            fitting = [old for old in olds if _may_be_one(old, new)]
            if len(fitting) == len(news) == 1:
                self._absorb(fitting[0], new)
            elif fitting:
                self._drop(new)
                self.seen.extend(old["id"] for old in fitting)
                reason = (
                    f"{len(fitting)} listed and {len(news)} new rows share this name and address, "
                    "but no number"
                )
                self.summary.note("ambiguous", new["id"], reason)
                for old in fitting if new["unlisted"] else ():
                    self._change(old, {"unlisted": True})

    def _groups(self, name: str, *conditions: ColumnElement[bool]) -> Iterator[list[Record]]:
        """The rows that share a value with a new row, oldest first."""
        column = listings.c[name]
        shared = select(column).where(*conditions).group_by(column).having(func.count() > 1)
        if not self.was_empty:
            shared = shared.where(column.in_(select(column).where(listings.c.id >= self.first)))
        for batch in batches(self.writer.connection.scalars(shared).all()):
            records = sorted(
                self.writer.records(listings, column.in_(batch), *conditions),
                key=itemgetter(name, "id"),
            )
            yield from (list(group) for _, group in groupby(records, itemgetter(name)))
            self._flush()

    def _doubtful(self) -> ColumnElement[bool]:
        """Whether a row has the name and last digits of an old or an unlisted one."""
        new, other = listings.alias("new"), listings.alias("other")
        named = select(*(new.c[name] for name in _NAME)).where(new.c.id >= self.first)
        key = [*(other.c[name] for name in _NAME), _ending(other)]
        telling = func.count().filter((other.c.id < self.first) | other.c.unlisted)
        shared = select(*key).where(tuple_(*key[:-1]).in_(named)).group_by(*key)
        own = tuple_(*(listings.c[name] for name in _NAME), _ending(listings))
        return own.in_(shared.having(func.count() > 1, telling > 0))

    def _new_rows(self) -> Iterator[list[Record]]:
        """The new rows that may have a twin. In a first import, the unlisted find theirs."""
        wanted = [listings.c.unlisted if self.was_empty else self._doubtful()]
        ids = self.writer.connection.scalars(
            select(listings.c.id).where(listings.c.id >= self.first, *wanted)
        )
        for batch in batches(array("q", ids)):
            yield self.writer.records(listings, listings.c.id.in_(batch))
            self._flush()

    def _by_name_and_number(self, news: list[Record]) -> None:
        """Someone who has moved is found again, and a second row cannot give away a hidden one."""
        new, other = listings.alias("new"), listings
        namesakes: dict[int, list[Record]] = defaultdict(list)
        same_name = [new.c[name] == other.c[name] for name in _NAME]
        joined = select(new.c.id.label("new_id"), other).where(
            new.c.id.in_([record["id"] for record in news if record["surname_id"]]),
            *same_name,
            new.c.id != other.c.id,
            _ending(new) == _ending(other),
        )
        shared: dict[int, Record] = {}
        for row in self.writer.connection.execute(joined).mappings():
            values: dict[str, Any] = dict(row)
            namesakes[values.pop("new_id")].append(shared.setdefault(values["id"], values))
        seen = np.frombuffer(self.seen, np.int64).copy() if namesakes else None
        for record in news:
            twins = [
                o for o in namesakes.get(record["id"], ()) if numbers_of(o) & numbers_of(record)
            ]
            olds = [o for o in twins if o["id"] < self.first and _may_be_one(o, record)]
            if len(twins) == len(olds) == 1 and seen is not None and olds[0]["id"] not in seen:
                self._absorb(olds[0], record)
            elif any(twin["unlisted"] for twin in (record, *twins)):
                for twin in (record, *twins):
                    if self._change(twin, {"unlisted": True}):
                        self.summary.note(
                            "kept_unlisted",
                            record["id"],
                            "has the name and number of an unlisted listing",
                        )

    def merge(self) -> None:
        for group in self._groups("source_id", listings.c.source_id > literal_column("''")):
            self._by_source_id(group)
        for group in self._groups("identity"):
            self._by_identity(group)
        for news in self._new_rows():
            self._by_name_and_number(news)

    def remove_the_rest(self) -> None:
        """Unlisted rows stay, so that an older file cannot list them again."""
        old = select(listings.c.id).where(listings.c.id < self.first, ~listings.c.unlisted)
        gone = np.setdiff1d(np.fromiter(self.writer.connection.scalars(old), np.int64), self.seen)
        for batch in batches(gone.tolist()):
            self.writer.remove(
                self.writer.records(listings, listings.c.id.in_(batch)), self.audit_id
            )
        self.summary.removed = len(gone)
