"""XLSX workbooks: every visible sheet that has a header."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from openpyxl import load_workbook

from idas.directory.importers.headers import Headers
from idas.directory.importers.source import Source
from idas.tables import HEADER_WITHIN, Row, TableError

_LARGEST = 2_000_000_000  # Bytes, unpacked.


def _text(cell: Any) -> str:
    """As the sheet shows it: TRUE is a surname, and a format such as 0000 keeps leading zeros."""
    if isinstance(cell.value, bool):
        return str(cell.value).upper()
    if isinstance(cell.value, int | float) and cell.value == int(cell.value):
        plain = re.fullmatch(r"[0\\\s()-]+", cell.number_format)
        return str(int(cell.value)).zfill(cell.number_format.count("0") if plain else 0)
    return "" if cell.value is None else str(cell.value)


def _sources(path: Path, headers: Headers) -> Iterator[Source]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _LARGEST:
            raise TableError(f"{path}: unpacks to over {_LARGEST:,} bytes. Save it as CSV")
    with warnings.catch_warnings(action="ignore"):  # They are about styles, which we do not read.
        book = load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # Some programs write wrong ones.
            rows: Iterator[Row] = (
                (n, list(map(_text, row))) for n, row in enumerate(sheet.rows, 1)
            )
            top = list(islice(rows, HEADER_WITHIN))
            known = [len(set(filter(headers.column, cells))) for _, cells in top]
            if any(known):
                line, header = top[known.index(max(known))]
                blank = [""] * len(header)
                body = (
                    (n, (c + blank)[: len(blank)])
                    for n, c in chain(top[line:], rows)
                    if "".join(c).strip()
                )
                yield headers.source(f"{path}, sheet {sheet.title}", header, body, "row")


def read(path: Path, _encoding: str, columns: Mapping[str, str]) -> Iterator[Source]:
    try:
        yield from _sources(path, Headers(columns))
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise TableError(f"{path}: not an XLSX workbook, or damaged ({error})") from error
