"""Lists of names on disk: one name a line, or CSV `name,count`."""

import csv
import re
from collections import Counter
from pathlib import Path

from idas.tables import SEPARATORS, TableError, column_name, find_header, lines, read_table

_GROUPED = re.compile(r"\d{1,3}([ ,.\u00a0']\d{3})+")
_COUNTED = re.compile(rf"(.*\S)\s*([{SEPARATORS}])\s*\"?\d+(\.\d+)?\"?")


def _count(text: str, where: str) -> float:
    plain = re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) and text[0] != "0" else text
    if not re.fullmatch(r"\d+([.,]\d+)?([eE][-+]?\d+)?", plain):
        raise TableError(f"{where}: the count {text!r} is not a number, zero or more")
    return float(plain.replace(",", "."))


def _from_table(path: Path, counted: bool, encoding: str) -> dict[str, float]:
    counts: dict[str, float] = Counter()
    for line, row in read_table(path, ("name", "count"), ("name",), encoding):
        if name := row["name"]:
            where = f"{path}, line {line}"
            counts[name] = counts[name] + _count(row["count"] or "1", where) if counted else 1
    return counts


def read_names(path: Path, encoding: str = "utf-8-sig") -> list[str] | dict[str, float]:
    """The names, with their counts if the file has any."""
    header = find_header(path, lambda cell: column_name(cell) in ("name", "count"), encoding)
    line, columns = (header.line, list(map(column_name, header.cells))) if header else (0, [])
    # NAME is also a word that a plain list may hold, so alone it is a header only in a CSV file.
    if "name" in columns and (len(columns) > 1 or (path.suffix.lower() == ".csv" and line == 1)):
        counts = _from_table(path, "count" in columns, encoding)
        names: list[str] | dict[str, float] = counts if "count" in columns else list(counts)
    else:
        names = [text for raw in lines(path, encoding) if (text := raw.strip().strip(SEPARATORS))]
        matches = [_COUNTED.fullmatch(text) for text in names]
        if names and all(matches):
            names = Counter()
            for match in filter(None, matches):
                name, count = next(csv.reader([match[0]], delimiter=match[2]))[-2:]
                names[name.strip()] += _count(count.strip(), str(path))
        elif sum(map(bool, matches)) > len(matches) / 2:
            raise TableError(
                f"{path}: most lines end in a count, so it needs the header name,count"
            )
        else:
            names = [next(csv.reader([n]))[0] if n[0] == n[-1] == '"' else n for n in names]
    if not names:
        raise TableError(f"{path}: holds no names")
    return names
