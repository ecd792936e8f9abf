"""Decides which of an import's rows are listings that the directory already has.

The rows are first appended, with ids from `first` on. Those that share a source id, or a name and
address, or a name and number with another row are then settled group by group.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, groupby
from operator import itemgetter
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, func, literal_column, select, tuple_

from idas.directory.listing import COLUMNS, SEVERAL
from idas.directory.schema import listings
from idas.directory.summary import Summary
from idas.directory.writer import Record, Writer, batches

_NAME = ("surname_id", "first_name_id")
_NOT_DIGITS = re.compile(r"\D")


def _numbers(*cells: str) -> set[str]:
    # The last digits only, so that a country code does not make it another number.
    texts = SEVERAL.join(filter(None, cells)).split(SEVERAL)
    return {digits[-9:] for text in texts if (digits := _NOT_DIGITS.sub("", text))}


def numbers_of(record: Mapping[Any, Any]) -> set[str]:
    return _numbers(record["phone"], record["private_phone"])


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

    def _namesakes(self) -> Iterator[Sequence[Any]]:
        """Each row that has a new row's name. In a first import, only the unlisted are followed."""
        c, new = listings.c, listings.alias("new").c
        wanted = [new.id >= self.first, *([new.unlisted] if self.was_empty else [])]
        a_company = (new.surname_id == 0) & (new.company_id > 0)
        for parts, kind, indexed in (
            (_NAME, new.surname_id > 0, ()),
            # Said outright, so that the planner sees that the companies' index applies.
            (("company_id", "surname_id"), a_company, (c.company_id > literal_column("0"),)),
        ):
            named = select(*(new[part] for part in parts)).where(*wanted, kind)
            # The sum keeps the planner off the index: for that many names a scan is quicker.
            name = [c[part] + 0 if self.was_empty else c[part] for part in parts]
            rows = select(c.id, c.unlisted, c.phone, c.private_phone, *name).where(
                tuple_(*name).in_(named), *indexed
            )
            yield from self.writer.connection.execute(rows.execution_options(yield_per=5000))

    def _twins(self) -> dict[int, list[list[int]]]:
        """For each new row that may be an old or an unlisted one: who has its name and a number.

        Each namesake is read once. Joining them pairwise takes minutes on ten million rows.
        """
        keys, ids, telling = array("q"), array("q"), array("q")
        for row, unlisted, phone, private, *name in self._namesakes():
            for number in _numbers(phone, private):
                keys.append(key := hash((*name, number)))
                ids.append(row)
                if unlisted or row < self.first:
                    telling.append(key)
        values, counts = np.unique(keys, return_counts=True)
        groups: dict[int, list[int]] = {
            key: [] for key in np.intersect1d(values[counts > 1], telling).tolist()
        }
        twins = defaultdict(list)
        for key, row in zip(keys, ids, strict=True) if groups else ():
            if key in groups:
                groups[key].append(row)
                if row >= self.first:
                    twins[row].append(groups[key])
        return twins

    def _by_name_and_number(self, sharing: Mapping[int, set[int]]) -> None:
        """Someone who has moved is found again, and a second row cannot give away a hidden one."""
        records = {
            record["id"]: record
            for batch in batches(set().union(*sharing.values()))
            for record in self.writer.records(listings, listings.c.id.in_(batch))
        }
        seen = np.isin(list(records), self.seen)
        taken = set(compress(records, seen))
        for row, others in sharing.items():
            record, twins = records[row], [records[o] for o in others - {row} if o in records]
            olds = [o for o in twins if o["id"] < self.first and _may_be_one(o, record)]
            # A company's branches may share a number, so only a person is taken to have moved.
            if record["surname_id"] and len(twins) == len(olds) == 1 and olds[0]["id"] not in taken:
                self._absorb(olds[0], record)
            elif any(twin["unlisted"] for twin in (record, *twins)):
                for twin in (record, *twins):
                    if self._change(twin, {"unlisted": True}):
                        self.summary.note(
                            "kept_unlisted", row, "has the name and number of an unlisted listing"
                        )
        self._flush()

    def merge(self) -> None:
        for group in self._groups("source_id", listings.c.source_id > literal_column("''")):
            self._by_source_id(group)
        for group in self._groups("identity"):
            self._by_identity(group)
        for batch in batches(sorted(twins := self._twins())):
            self._by_name_and_number({row: set().union(*twins[row]) for row in batch})

    def remove_the_rest(self) -> None:
        """Unlisted rows stay, so that an older file cannot list them again."""
        old = select(listings.c.id).where(listings.c.id < self.first, ~listings.c.unlisted)
        gone = np.setdiff1d(np.fromiter(self.writer.connection.scalars(old), np.int64), self.seen)
        for batch in batches(gone.tolist()):
            self.writer.remove(
                self.writer.records(listings, listings.c.id.in_(batch)), self.audit_id
            )
        self.summary.removed = len(gone)
