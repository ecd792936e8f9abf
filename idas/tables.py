"""Reads CSV files as people save them: any usual separator, a title on top, empty rows."""

import csv
import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

SEPARATORS = ",;\t|"
_HEADER_WITHIN = 30  # Lines.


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
    return re.sub(r"[\s_-]+", "_", cell.strip().strip('\ufeff"').lower())


def find_header(
    path: Path, known: Collection[str], encoding: str = "utf-8-sig"
) -> tuple[int, str, list[str]] | None:
    """The line number, separator and column names of the line with the most known columns."""
    best, found = 0, None
    for number, line in enumerate(islice(lines(path, encoding), _HEADER_WITHIN), 1):
        for separator in SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator), [])
            names = [column_name(cell) for cell in cells]
            if (matches := len(set(names) & set(known))) > best:
                best, found = matches, (number, separator, names)
    return found


def read_table(
    path: Path, known: Collection[str], required: Collection[str] = (), encoding: str = "utf-8-sig"
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number, and its known columns as trimmed text. Missing ones are blank."""
    header = find_header(path, known, encoding)
    if header is None:
        raise TableError(f"{path}: found no header line with columns such as {', '.join(known)}")
    header_line, separator, names = header
    for name in known:
        if names.count(name) > 1 or (name in required and name not in names):
            raise TableError(f"{path}: needs exactly one column named {name!r}")
    places = [(name, names.index(name)) for name in known if name in names]
    blank = dict.fromkeys(known, "")
    body = islice(lines(path, encoding), header_line, None)
    rows = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for cells in rows:
            if not "".join(cells).strip():
                continue
            if len(cells) != len(names):
                if "".join(cells[len(names) :]).strip():
                    raise csv.Error(f"{len(cells)} fields, where the header has {len(names)}")
                cells += [""] * (len(names) - len(cells))
            if all(column_name(cells[place]) == name for name, place in places):
                continue  # The header again, where two files were joined.
            yield header_line + rows.line_num, blank | {n: cells[p].strip() for n, p in places}
    except csv.Error as error:
        raise TableError(f"{path}, line {header_line + rows.line_num}: {error}") from error
