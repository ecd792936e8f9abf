"""Readers for the files in which organisations keep their directories."""

from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path

from idas.directory.importers.source import Source
from idas.tables import TableError

_READERS = {
    **dict.fromkeys((".vcf", ".vcard"), "vcard"),
    **dict.fromkeys((".ldif", ".ldf", ".ldi"), "ldap"),
    **dict.fromkeys((".xlsx", ".xlsm"), "spreadsheet"),
    ".conf": "voicemail",
}
_UNREAD = (".xls", ".ods", ".numbers", ".pst", ".pdf", ".zip", ".gz")


def read_sources(path: Path, encoding: str, columns: Mapping[str, str]) -> Iterator[Source]:
    """The suffix tells the format, and any other is read as CSV. `columns` renames headers."""
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if path.suffix.lower() in _UNREAD:
        raise TableError(f"{path}: cannot read {path.suffix} files. Save it as XLSX or CSV")
    known = [s for s in suffixes if s in _READERS or s in (".csv", ".tsv")]
    reader = import_module(f"{__name__}.{_READERS.get(''.join(known[-1:]), 'delimited')}")
    yield from reader.read(path, encoding, columns)
