"""A directory as its users see it: typed search, completion, and the lists for the recogniser."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice, product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from sqlalchemy import Connection, select

from idas.directory import public, schema
from idas.directory.database import open_database, read_settings, reported
from idas.directory.listing import ITEMS, DirectoryError, Listing
from idas.directory.names import customs
from lexicon.language import load_language

if TYPE_CHECKING:
    from idas.directory.index import Counts, NameIndex, Weights

MOST_RESULTS = 100_000
LONGEST_QUERY = 200  # Characters.
_Given = tuple[tuple[str, tuple[int, ...]], ...]
_REMEMBERED = 1024  # Narrowed lists, such as a city's surnames.


def cache_slot(directory_id: str, kind: str) -> str:
    return f"{directory_id} {kind}"


class Directory:
    """`database` is a path or a URL. It may be shared between threads, and sees changes at once."""

    def __init__(self, database: str | Path) -> None:
        self.location, self.engine = str(database), open_database(database)
        with self._reading() as connection:
            settings = read_settings(connection)
        if "language" not in settings:
            self.close()
            raise DirectoryError("the directory is empty. Fill it with `idas import`")
        self.language, self._id = load_language(settings["language"]), settings["id"]
        self.customs = customs(self.language)
        self._indexes: dict[str, tuple[str | None, NameIndex]] = {}
        self._loading = threading.Lock()
        self._narrowed = lru_cache(_REMEMBERED)(self._counts)

    def close(self) -> None:
        self.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _reading(self) -> Iterator[Connection]:
        with reported(self.engine), self.engine.connect() as connection:
            yield connection

    def respellings(self) -> dict[str, str]:
        with self._reading() as connection:
            return dict(connection.execute(select(schema.respellings)).all())

    def index(self, item: str) -> "NameIndex":
        """The names that an item may be, loaded again if they have changed."""
        return self.indexes([item])[0]

    def indexes(self, items: Iterable[str]) -> list["NameIndex"]:
        """As `index`, with one look at the database."""
        with self._loading, self._reading() as connection:
            settings = read_settings(connection)
            return [self._current(connection, settings, ITEMS[item]) for item in items]

    def _current(
        self, connection: Connection, settings: Mapping[str, str], kind: str
    ) -> "NameIndex":
        from idas.directory.index import NameIndex  # An exact lookup starts sooner without it.

        revision = settings.get(f"revision {kind}")
        if kind not in self._indexes or self._indexes[kind][0] != revision:
            rows, slot = public.listed_forms(connection, kind), cache_slot(self._id, kind)
            self._indexes[kind] = revision, NameIndex(rows, self.customs, self.respellings(), slot)
        return self._indexes[kind][1]

    def size(self, item: str) -> int:
        """How many names the item may be, counting no further than two."""
        with self._reading() as connection:
            return public.few_names(connection, ITEMS[item])

    def count(self, wanted: tuple[str, ...], given: public.Given) -> list[tuple[int, ...]]:
        with self._reading() as connection:
            return public.count(connection, wanted, given)

    def find(self, given: public.Given, limit: int) -> list[Listing]:
        with self._reading() as connection:
            return list(public.find(connection, given, limit).values())[:limit]

    def revision(self) -> str:
        """It changes whenever a listing or a pronunciation does."""
        with self._reading() as connection:
            return repr(sorted(read_settings(connection).items()))

    def members(self, columns: Sequence[str], limit: int) -> tuple[Sequence[Any], Sequence[Any]]:
        """Each listing's id with these columns, and the other names that people go by."""
        with self._reading() as connection:
            return public.members(connection, columns, limit), public.aliases(connection)

    def with_ids(self, ids: Sequence[int]) -> list[Listing]:
        """Those that are still listed."""
        with self._reading() as connection:
            found = public.with_ids(connection, ids)
        return [found[number] for number in ids if number in found]

    def own_index(self, rows: Sequence[Sequence[object]], kind: str) -> "NameIndex":
        """An index of names that the database keeps no list of."""
        from idas.directory.index import NameIndex

        return NameIndex(rows, self.customs, self.respellings(), cache_slot(self._id, kind))

    def _search(
        self, connection: Connection, query: Mapping[str, str], forgiving: bool, limit: int
    ) -> dict[int, Listing]:
        own = {item: [self.customs.number(ITEMS[item], text)] for item, text in query.items()}
        found = {} if forgiving else public.find(connection, own, limit)
        tiers = [
            [own[item], *(self.index(item).alike(text) if forgiving else ())]
            for item, text in query.items()
        ]
        choices = [[(rank, ids) for rank, ids in enumerate(tier) if ids] for tier in tiers]
        for choice in sorted(product(*choices), key=lambda choice: sum(rank for rank, _ in choice)):
            if len(found) >= limit:
                break
            given = {item: ids for item, (_, ids) in zip(query, choice, strict=True)}
            found |= public.find(connection, given, limit, by_form=True)
        return found

    def readings(self, query: dict[str, str]) -> list[dict[str, str]]:
        """As it is, and with the surname taken for two."""
        first, second = self.customs.split_surnames(query.get("surname", ""))
        return [query, query | {"surname": first, "second_surname": second}] if second else [query]

    def lookup(
        self,
        *,
        city: str = "",
        surname: str = "",
        first_name: str = "",
        company: str = "",
        limit: int = 50,
    ) -> list[Listing]:
        """Exact matches, then nicknames and short forms; failing those, sound-alikes and slips."""
        asked = {"city": city, "surname": surname, "first_name": first_name, "company": company}
        return list(self.matches(asked, limit).values())

    def matches(self, asked: Mapping[str, str], limit: int) -> dict[int, Listing]:
        """As `lookup`, by the listings' ids."""
        if not (query := {item: text.strip() for item, text in asked.items() if text.strip()}):
            raise DirectoryError("give a city, a surname, a first name or a company to look up")
        if not 0 < limit <= MOST_RESULTS or max(map(len, query.values())) > LONGEST_QUERY:
            raise DirectoryError(
                f"a lookup takes names of up to {LONGEST_QUERY} characters, and a limit of 1 to "
                f"{MOST_RESULTS:,}"
            )
        with self._reading() as connection:
            for forgiving, reading in product((False, True), self.readings(query)):
                if found := self._search(connection, reading, forgiving, limit):
                    return dict(islice(found.items(), limit))
        return {}

    def _counts(self, item: str, given: _Given, by_form: bool, _revision: str) -> "Counts":
        with self._reading() as connection:
            counted = public.count(connection, (item,), dict(given), by_form)
        return self._indexes[ITEMS[item]][1].placed(counted)

    def _among(self, item: str, givens: Sequence[_Given], by_form: bool = False) -> list["Counts"]:
        with self._loading, self._reading() as connection:
            settings = read_settings(connection)
            revision, index = settings["revision"], self._current(connection, settings, ITEMS[item])
        return [
            self._narrowed(item, given, by_form, revision) if given else index.everyone
            for given in givens
        ]

    def _said_as(self, names: Mapping[str, str]) -> _Given:
        return tuple((item, self.index(item).said_as(text)) for item, text in names.items())

    def counts(self, item: str, givens: Iterable[tuple[tuple[str, int], ...]]) -> list["Counts"]:
        """For each set of name ids: the item's names that go with them, and their listings."""
        return self._among(item, [tuple((name, (n,)) for name, n in given) for given in givens])

    def fitting(self, item: str, settled: Mapping[str, str]) -> "Weights":
        """Each name's listings, among those whose names are said as the `settled` ones are."""
        (found,) = self._among(item, [self._said_as(settled)], by_form=True)
        return self.index(item).spread(found)

    def called(self, names: Mapping[str, str], limit: int) -> list[Listing]:
        """The listings whose items are said so."""
        given = dict(self._said_as(names))
        with self._reading() as connection:
            return list(public.find(connection, given, limit, by_form=True).values())[:limit]

    def complete(
        self, item: str, prefix: str, settled: Mapping[str, str] | None = None, limit: int = 10
    ) -> list[str]:
        """The commonest names that start so, among the listings that fit the `settled` items."""
        if unknown := {item, *(settled or ())} - set(ITEMS):
            raise DirectoryError(f"unknown item {min(unknown)!r}: choose from {', '.join(ITEMS)}")
        index, counts = self.index(item), self.fitting(item, settled or {})
        return [index.names[n] for n in index.completions(prefix[:LONGEST_QUERY], counts, limit)]
