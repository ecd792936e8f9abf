"""LDIF, as LDAP servers and Active Directory's ldifde write it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ldif import LDIFParser

from idas.directory.importers.accounts import why_not_a_person
from idas.directory.importers.source import Source, from_records, several
from idas.tables import TableError, lines

_FIRST_OF = {
    "source_id": "objectguid entryuuid nsuniqueid",
    "name": "displayname cn",
    "surname": "sn surname",
    "first_name": "givenname gn",
    "title": "personaltitle",
    "company": "company o",
    "city": "l locality",
    "street": "street streetaddress",
    "email": "mail",
    "room": "roomnumber physicaldeliveryofficename",
    "unlisted": "msexchhidefromaddresslists",
}
_ALL_OF = {
    "phone": "telephonenumber othertelephone ipphone",
    "private_phone": "mobile othermobile homephone otherhomephone pager",
    "fax": "facsimiletelephonenumber fax",
    "aliases": "mozillanickname edupersonnickname",
}


def _record(name: str, entry: Mapping[str, Sequence[Any]]) -> dict[str, str]:
    attributes: dict[str, list[str]] = {}
    # Those with no language tag sort first.
    for key, values in sorted(entry.items(), key=lambda item: len(item[0])):
        texts = [value if isinstance(value, str) else value.hex() for value in values]
        attributes.setdefault(key.lower().partition(";")[0], []).extend(texts)

    def every(keys: str) -> list[str]:
        return [value for key in keys.split() for value in attributes.get(key, ())]

    def first(keys: str) -> str:
        return "".join(every(keys)[:1])

    record = {column: first(keys) for column, keys in _FIRST_OF.items()}
    record |= {column: several(every(keys)) for column, keys in _ALL_OF.items()}
    units = [unit for unit in every("department ou") if unit.lower() not in ("people", "users")]
    locked = first("nsaccountlock").lower() == "true" or every("pwdaccountlockedtime")
    classes = " ".join(every("objectclass"))
    reason = why_not_a_person(
        first("useraccountcontrol"), classes, first("msexchrecipienttypedetails")
    )
    return record | {
        "source_id": record["source_id"] or name.lower().replace(", ", ","),
        "department": "".join(units[:1]),
        "skip": reason or ("a disabled account" if locked else ""),
    }


class _Utf8:
    """The parser wants bytes, which it reads line by line."""

    def __init__(self, text: Iterator[str]) -> None:
        self._text = text

    def readline(self) -> bytes:
        return next(self._text, "").replace("\r\n", "\n").replace("\r", "\n").encode()


def _records(path: Path, encoding: str) -> Iterator[dict[str, str]]:
    parser = LDIFParser(_Utf8(lines(path, encoding)))
    try:
        yield from (_record(name, entry) for name, entry in parser.parse() if name)
    except TableError:
        raise
    except ValueError as error:
        raise TableError(f"{path}, near line {parser.line_counter}: not LDIF ({error})") from error


def read(path: Path, encoding: str, _columns: Mapping[str, str]) -> Iterator[Source]:
    yield from_records(f"{path}, entry", _records(path, encoding))
