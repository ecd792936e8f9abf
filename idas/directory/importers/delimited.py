"""CSV and TSV files, among them those of Outlook, Google, Thunderbird and Active Directory."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from idas.directory.importers.headers import Headers
from idas.directory.importers.source import Source
from idas.tables import TableError, find_header, read_rows


def read(path: Path, encoding: str, columns: Mapping[str, str]) -> Iterator[Source]:
    headers = Headers(columns)
    if (header := find_header(path, headers.column, encoding)) is None:
        raise TableError(
            f"{path}: found no header line with columns such as surname or phone. "
            "Name the columns with --map, such as --map 'Who=name'"
        )
    yield headers.source(str(path), header.cells, read_rows(path, header, encoding), "line")
