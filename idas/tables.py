"""Reads CSV files as people save them: any usual separator, a title on top, empty rows."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # Lines.
_FENCE = "```"  # It closes a table that was copied from Markdown.
Row = tuple[int, list[str]]


class TableError(ValueError):
    """A file that cannot be read as the table it should be."""


def lines(path: Path, encoding: str = "utf-8-sig") -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            for line in file:
                if "\0" in line:
                    raise UnicodeError
                yield line
    except UnicodeError as error:
        raise TableError(
            f"{path}: not {encoding.removesuffix('-sig')} text. Save it as UTF-8, or give "
            "--encoding where the command has it (such as cp1252 or utf-16)"
        ) from error
    except LookupError as error:
        raise TableError(f"unknown encoding {encoding!r}") from error
    except OSError as error:
        raise TableError(f"{path}: {error.strerror}") from error


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    cells: list[str]


def find_header(
    path: Path, is_known: Callable[[str], object], encoding: str = "utf-8-sig"
) -> Header | None:
    """The first of the lines that have the most known cells."""
    best, found = 0, None
    for number, line in enumerate(islice(lines(path, encoding), HEADER_WITHIN), 1):
        for separator in SEPARATORS:
            cells = next(
                csv.reader([line[:20_000]], delimiter=separator, skipinitialspace=True), []
            )
            if (matches := len(set(filter(is_known, cells)))) > best:
                best, found = matches, Header(number, separator, cells)
    return found


def read_rows(path: Path, header: Header, encoding: str = "utf-8-sig") -> Iterator[Row]:
    """The rows under the header, each as wide as it, with the number of its last line."""
    body = islice(lines(path, encoding), header.line, None)
    rows = csv.reader(body, delimiter=header.separator, skipinitialspace=True, strict=True)
    width, last = len(header.cells), header.cells[-1]
    try:
        for cells in rows:
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise csv.Error(f"{len(cells)} fields, where the header has {width}")
                cells = (cells + [""] * width)[:width]
            # The header comes again where two files were joined.
            repeated = cells[-1] == last and [c.lstrip("\ufeff") for c in cells] == header.cells
            if not repeated and "".join(cells).strip() not in ("", _FENCE):
                yield header.line + rows.line_num, cells
    except csv.Error as error:
        raise TableError(f"{path}, line {header.line + rows.line_num}: {error}") from error


def read_table(
    path: Path, known: Collection[str], required: Collection[str] = (), encoding: str = "utf-8-sig"
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number, and its known columns as trimmed text. Missing ones are blank."""
    header = find_header(path, lambda cell: column_name(cell) in known, encoding)
    if header is None:
        raise TableError(f"{path}: found no header line with columns such as {', '.join(known)}")
    names = list(map(column_name, header.cells))
    for name in known:
        if names.count(name) > 1 or (name in required and name not in names):
            raise TableError(f"{path}: needs exactly one column named {name!r}")
    places = [(name, names.index(name)) for name in known if name in names]
    for line, cells in read_rows(path, header, encoding):
        yield line, dict.fromkeys(known, "") | {name: cells[at].strip() for name, at in places}
