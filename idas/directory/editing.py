"""A supervisor's view of the directory, unlisted and private numbers included.

Whoever calls `search` or `entry` must audit what they show. Changes are audited here, and can be
undone like an import.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from idas.directory.cleaning import clean
from idas.directory.database import reported, writing
from idas.directory.directory import Directory
from idas.directory.listing import COLUMNS, ITEMS, DirectoryError, Listing
from idas.directory.merging import numbers_of
from idas.directory.schema import listings
from idas.directory.summary import Summary
from idas.directory.writer import Record, Writer, log_action, next_listing


class ConflictError(DirectoryError):
    """Somebody else has changed or removed the listing meanwhile."""


@dataclass(frozen=True)
class Entry:
    id: int
    listing: Listing

    @property
    def version(self) -> str:
        return hashlib.sha256(repr(self.listing).encode()).hexdigest()[:16]


def _entry(row: Mapping[Any, Any]) -> Entry:
    return Entry(row["id"], Listing(*(row[name] for name in COLUMNS)))


def _entries(directory: Directory, limit: int, *which: ColumnElement[bool]) -> list[Entry]:
    with reported(directory.engine), directory.engine.connect() as connection:
        rows = connection.execute(select(listings).where(*which).limit(limit))
        return list(map(_entry, rows.mappings()))


def entry(directory: Directory, listing_id: int) -> Entry | None:
    return next(iter(_entries(directory, 1, listings.c.id == listing_id)), None)


def search(directory: Directory, query: Mapping[str, str], limit: int) -> list[Entry]:
    """The unlisted that have exactly these names, then what `Directory.lookup` finds."""
    found = [Entry(*pair) for pair in directory.matches(query, limit).items()]
    hidden: dict[int, Entry] = {}
    for reading in directory.readings({item: text for item, text in query.items() if text.strip()}):
        named = [
            listings.c[f"{item}_id"] == directory.customs.number(ITEMS[item], text)
            for item, text in reading.items()
        ]
        hidden |= {e.id: e for e in _entries(directory, limit, listings.c.unlisted, *named)}
    return [*hidden.values(), *found][:limit]


def _current(writer: Writer, seen: tuple[int, str]) -> Record:
    listing_id, version = seen
    rows = writer.records(listings, listings.c.id == listing_id)
    if not rows or _entry(rows[0]).version != version:
        raise ConflictError("somebody else has changed this listing meanwhile")
    return rows[0]


def _cleaned(listing: Listing, listing_id: int, writer: Writer) -> Record:
    """By the rules of an import."""
    (summary := Summary()).start_file(listing_id - 1, "listing")
    cells = {n: [v if isinstance(v, str) else "yes" * v] for n, v in vars(listing).items()}
    columns = clean({"id": [listing_id], **cells}, writer.customs, summary, consent=False)
    if not columns["id"]:
        raise DirectoryError("a listing needs a name, a company or a department")
    return {name: values[0] for name, values in columns.items()}


def _check_twins(connection: Connection, listing_id: int) -> None:
    """A second listing must not give away the number of someone who is unlisted."""
    own = connection.execute(select(listings).where(listings.c.id == listing_id)).mappings().one()
    names = ("surname_id", "first_name_id") if own["surname_id"] else ("company_id",)
    twins = select(listings).where(listings.c.unlisted, *(listings.c[n] == own[n] for n in names))
    for twin in () if own["unlisted"] else connection.execute(twins).mappings():
        if numbers_of(twin) & numbers_of(own):
            raise DirectoryError("an unlisted listing has this name and number: edit that one")


def save(directory: Directory, listing: Listing, who: str, seen: tuple[int, str] | None) -> int:
    """Add a listing, or replace the one whose id and version were `seen`. Returns its id."""
    with writing(directory.engine) as connection:
        writer, first = Writer(connection, directory.customs), next_listing(connection)
        old = _current(writer, seen) if seen else None
        new = (old or {"source_id": ""}) | _cleaned(listing, old["id"] if old else first, writer)
        changed = [name for name in COLUMNS if old and old[name] != new[name]]
        if old and not changed:
            return int(old["id"])
        detail = _entry(new).listing.name + (f": {', '.join(changed)}" if old else "")
        audit_id = log_action(connection, "edit" if old else "add", detail, first, who)
        writer.remove([old] if old else [], audit_id)
        writer.put([new])
        if not (old and old["unlisted"]):
            _check_twins(connection, new["id"])
        writer.finish()
    return int(new["id"])


def remove(directory: Directory, who: str, seen: tuple[int, str]) -> None:
    with writing(directory.engine) as connection:
        old = _current(writer := Writer(connection, directory.customs), seen)
        if old["unlisted"]:
            raise DirectoryError("an unlisted listing is kept, so that no file can list it again")
        name = _entry(old).listing.name
        writer.remove([old], log_action(connection, "remove", name, next_listing(connection), who))
        writer.finish()
