"""Matches a table's headers with our columns, and gathers each column from its cells."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from anyascii import anyascii

from idas.directory.importers.accounts import why_not_a_person
from idas.directory.importers.source import BATCH, Source, several
from idas.directory.writer import Columns, batches
from idas.tables import Row, TableError

_USUAL = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
_COLUMN = {header: column for column, headers in _USUAL.items() for header in headers.split()}
_RANK = {header: rank for rank, header in enumerate(_COLUMN)}
_ALL_KEPT = ("phone", "private_phone", "fax", "aliases")
_ACCOUNT = ("account_control", "object_class", "recipient_type")
_LABELLED = re.compile(r"phone(\d+)(type|label|value)")  # Google's pairs of columns.
# Ignoring a column like these could publish someone who asked not to be.
_SENSITIVE = re.compile(
    "unlist|notlist|hid(e|den)|exdir|optout|confiden|secret|ocult|nopubl|nofigur|reservad"
)
IGNORE = "ignore"


def plain(header: str) -> str:
    return re.sub("[^a-z0-9]", "", anyascii(header).lower())


class Headers:
    def __init__(self, renamed: Mapping[str, str]) -> None:
        targets = {"id": "source_id", IGNORE: IGNORE, **{column: column for column in _USUAL}}
        if unknown := [column for column in renamed.values() if column not in targets]:
            raise TableError(f"--map: {unknown[0]!r} is none of {', '.join(targets)}")
        self._renamed = {plain(header): targets[column] for header, column in renamed.items()}

    def column(self, header: str) -> str | None:
        key = plain(header)
        return (
            self._renamed.get(key)
            or _COLUMN.get(key)
            or ("labelled" if _LABELLED.fullmatch(key) else None)
        )

    def _places(self, label: str, cells: Sequence[str]) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        keys = list(map(plain, cells))
        for place in sorted(
            range(len(cells)),
            key=lambda p: -1 if keys[p] in self._renamed else _RANK.get(keys[p], 0),
        ):
            column = self.column(cells[place])
            if column is None and _SENSITIVE.search(keys[place]):
                raise TableError(
                    f"{label}: the column {cells[place]!r} may say who is unlisted. Give "
                    f"--map '{cells[place]}=unlisted', or '={IGNORE}' if it does not"
                )
            if column and column != IGNORE:
                if keys.count(keys[place]) > 1 and column not in _ALL_KEPT:
                    raise TableError(f"{label}: two columns are named {cells[place]!r}")
                places.setdefault(column, []).append(place)
        if "surname" in places and "first_name" not in places:
            # Beside a surname, "Name" and "Nombre" are the first name.
            short = [p for p in places.get("name", ()) if keys[p] in ("name", "nombre")]
            if short:
                places["first_name"] = short
                del places["name"]
        if not {"surname", "first_name", "name", "company", "department"} & set(places):
            raise TableError(f"{label}: no column holds names. Use --map, such as --map 'Who=name'")
        for flag in ("unlisted", "listed", "private_consent"):
            if len(places.get(flag, ())) > 1:
                both = " and ".join(repr(cells[place]) for place in places[flag])
                raise TableError(
                    f"{label}: {both} both mean {flag}. Give --map 'HEADER={IGNORE}' for one"
                )
        return places

    def source(self, label: str, cells: Sequence[str], rows: Iterable[Row], unit: str) -> Source:
        places = self._places(label, cells)
        used = {place for own in places.values() for place in own}
        ignored = [cell for place, cell in enumerate(cells) if place not in used and cell.strip()]
        return Source(f"{label}, {unit}", _gathered(cells, places, rows), ignored)


def kind_of_number(labels: str) -> str:
    """The column for a number with these address-book labels. An unlabelled one is public."""
    if "fax" in (text := anyascii(labels).lower()):
        return "private_fax" if re.search("home|casa", text) else "fax"
    private = "home|cell|mobil|iphone|pager|car\\b|personal|priva|casa|movil|particular"
    return "private_phone" if re.search(private, text) else "phone"


def _gathered(
    cells: Sequence[str], places: dict[str, list[int]], rows: Iterable[Row]
) -> Iterator[Columns]:
    pairs: dict[str, dict[bool, int]] = {}
    for place in places.pop("labelled", ()):
        number, part = _LABELLED.findall(plain(cells[place]))[0]
        pairs.setdefault(number, {})[part == "value"] = place
    for batch in batches(rows, BATCH):
        lines, body = zip(*batch, strict=True)
        table = list(zip(*body, strict=True))
        parts: dict[str, list[Sequence[str]]] = {
            c: [table[p] for p in own] for c, own in places.items()
        }
        for pair in (pair for pair in pairs.values() if True in pair):
            kinds = list(
                map(kind_of_number, table[pair[False]] if False in pair else [""] * len(lines))
            )
            values = [several(text.split(":::")) for text in table[pair[True]]]
            for column in ("phone", "private_phone", "fax"):
                own = [value * (kind == column) for value, kind in zip(values, kinds, strict=True)]
                parts.setdefault(column, []).append(own)
        columns: Columns = {"line": lines}
        for column, own_cells in parts.items():
            join = several if column in _ALL_KEPT else lambda row: next(filter(str.strip, row), "")
            columns[column] = (
                own_cells[0]
                if len(own_cells) == 1
                else list(map(join, zip(*own_cells, strict=True)))
            )
        if set(_ACCOUNT) & set(columns):
            columns["skip"] = list(
                map(why_not_a_person, *(columns.pop(c, [""] * len(lines)) for c in _ACCOUNT))
            )
        yield columns
