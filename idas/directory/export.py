"""Writes a directory as a CSV or XLSX file that `idas import` reads back."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from sqlalchemy import Connection, select

from idas.cache import replacing
from idas.directory import public
from idas.directory.cleaning import escaped
from idas.directory.database import reported, sqlite_file, writing
from idas.directory.directory import Directory
from idas.directory.listing import COLUMNS, DirectoryError
from idas.directory.schema import listings
from idas.directory.writer import log_action

_HEADER = (*COLUMNS, "id")
_SHEET_ROWS = 1_048_575


def _rows(connection: Connection, backup: bool) -> Iterator[list[str]]:
    rows: Iterable[Sequence[Any]]
    if backup:
        whole = select(*(listings.c[name] for name in COLUMNS), listings.c.source_id)
        rows = connection.execution_options(yield_per=5000).execute(whole.order_by(listings.c.id))
    else:
        rows = (
            [*vars(listing).values(), own_id] for own_id, listing in public.everything(connection)
        )
    for row in rows:
        yield [escaped(cell) if isinstance(cell, str) else "yes" * cell for cell in row]


def _write_csv(file: IO[bytes], rows: Iterable[Sequence[str]]) -> None:
    with io.TextIOWrapper(file, "utf-8-sig", newline="") as text:
        csv.writer(text).writerows(rows)


def _write_xlsx(file: IO[bytes], rows: Iterable[Sequence[str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Directory")
    for number, row in enumerate(rows):
        if number > _SHEET_ROWS:
            raise DirectoryError(f"a sheet holds {_SHEET_ROWS:,} listings at most: export as CSV")
        sheet.append([ILLEGAL_CHARACTERS_RE.sub("", cell) for cell in row])
    book.save(file)


def export(database: str | Path, out: Path, backup: bool = False) -> int:
    """Write what the public may see, and count it. A `backup` has everything, and is audited."""
    if (own := sqlite_file(database)) and own.resolve() == out.resolve():
        raise DirectoryError(f"{out} is the directory itself")
    written = 0

    def counted(rows: Iterable[Sequence[str]]) -> Iterator[Sequence[str]]:
        nonlocal written
        yield _HEADER
        for written, row in enumerate(rows, 1):  # noqa: B007
            yield row

    write = _write_xlsx if out.suffix.lower() == ".xlsx" else _write_csv
    with Directory(database) as directory:
        if backup:
            with writing(directory.engine) as connection:
                log_action(connection, "backup", out.name)
        with (
            reported(directory.engine),
            directory.engine.connect() as connection,
            replacing(out) as file,
        ):
            write(file, counted(_rows(connection, backup)))
    return written
