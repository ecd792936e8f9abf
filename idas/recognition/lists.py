"""Lists of names on disk: one name a line, or CSV `name,count`."""

import csv
import re
from collections import defaultdict
from pathlib import Path

from idas.tables import SEPARATORS, TableError, column_name, find_header, lines, read_table

_GROUPED = re.compile(r"\d{1,3}([ ,.\u00a0']\d{3})+")
_COUNTED = re.compile(rf"(.*\S)\s*([{SEPARATORS}])\s*\"?\d+(\.\d+)?\"?")


def _count(text: str, where: str) -> float:
    plain = re.sub(r"\D", "", text) if _GROUPED.fullmatch(text) and text[0] != "0" else text
    if not re.fullmatch(r"\d+([.,]\d+)?([eE][-+]?\d+)?", plain):
        raise TableError(f"{where}: the count {text!r} is not a number, zero or more")
    return float(plain.replace(",", "."))


def _from_table(path: Path, counted: bool, encoding: str) -> list[str] | dict[str, float]:
    counts: dict[str, float] = defaultdict(float)
    for line, row in read_table(path, ("name", "count"), ("name",), encoding):
        if name := row["name"]:
            where = f"{path}, line {line}"
            counts[name] += _count(row["count"] or "1", where)
    last = next(reversed(counts), "")
    if counted and last.lower() == "total" and 2 * counts[last] == sum(counts.values()):
        del counts[last]  # A spreadsheet's closing row.
    return dict(counts) if counted else list(counts)


def _from_lines(path: Path, encoding: str) -> list[str] | dict[str, float]:
    texts = [text for raw in lines(path, encoding) if (text := raw.strip().strip(SEPARATORS))]
    matches = list(filter(None, map(_COUNTED.fullmatch, texts)))
    if len(matches) <= len(texts) / 2:
        return [next(csv.reader([t]))[0] if t[0] == t[-1] == '"' else t for t in texts]
    if len(matches) < len(texts):
        raise TableError(f"{path}: most lines end in a count, so it needs the header name,count")
    counts: dict[str, float] = defaultdict(float)
    for match in matches:
        *name, count = next(csv.reader([match[0]], delimiter=match[2]))
        counts[match[2].join(name).strip()] += _count(count.strip(), str(path))
    return dict(counts)


def read_names(path: Path, encoding: str = "utf-8-sig") -> list[str] | dict[str, float]:
    """The names, with their counts if the file has any."""
    header = find_header(path, lambda cell: column_name(cell) in ("name", "count"), encoding)
    line, columns = (header.line, list(map(column_name, header.cells))) if header else (0, [])
    # NAME is also a word that a plain list may hold, so alone it is a header only in a CSV file.
    is_table = "name" in columns and (
        len(columns) > 1 or (path.suffix.lower(), line) == (".csv", 1)
    )
    names = (
        _from_table(path, "count" in columns, encoding) if is_table else _from_lines(path, encoding)
    )
    if not names:
        raise TableError(f"{path}: holds no names")
    return names
