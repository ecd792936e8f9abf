"""vCard 2.1, 3.0 and 4.0."""

import io
import quopri
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from vobject import base, vcard

from idas.directory.importers.headers import kind_of_number
from idas.directory.importers.source import Source, from_records, several
from idas.tables import TableError, lines

_READ = {
    "N", "FN", "ORG", "TEL", "EMAIL", "ADR", "NICKNAME", "X-MAIDENNAME", "UID", "GENDER", "KIND",
    "X-ADDRESSBOOKSERVER-KIND", "X-ABLABEL", "CLASS",
}  # fmt: skip
Card = dict[str, list[tuple[str, str, str]]]  # For each property: value, parameters and group.


def _value(text: str, parameters: str, encoding: str) -> str:
    if "QUOTED-PRINTABLE" not in parameters.upper():
        return text
    charset = re.search(r"(?i)CHARSET ([\w-]+)", parameters)
    raw = quopri.decodestring(text.encode(encoding.removesuffix("-sig")))
    # Android cuts long values in the middle of a character, and no --encoding would mend that.
    return raw.decode(charset[1], "ignore") if charset else raw.decode(encoding)


def _cards(path: Path, encoding: str) -> Iterator[Card]:
    """Line by line, since a damaged photograph should not cost the card its numbers."""
    card: Card | None = None
    number: Any = 1
    text = io.StringIO("".join(lines(path, encoding)), newline=None)
    try:
        for line, number in base.getLogicalLines(text):
            name = re.split("[;:]", line.lstrip("\ufeff"), maxsplit=1)[0].rpartition(".")[2].upper()
            if name == "BEGIN":
                card = defaultdict(list)
            elif name == "END" and card is not None:
                yield card
                card = None
            elif name in _READ and card is not None:
                _, listed, value, group = base.parseLine(line, number)
                parameters = " ".join(word for parameter in listed for word in parameter)
                card[name].append((_value(value, parameters, encoding), parameters, group or ""))
    except (UnicodeError, LookupError) as error:
        raise TableError(
            f"{path}, line {number}: text in an unknown character set. Give --encoding, such as "
            "cp1252"
        ) from error
    except base.ParseError as error:
        raise TableError(f"{path}, line {number}: not a vCard line") from error
    if card is not None:
        raise TableError(f"{path}: the last card has no END, so the file is cut short")


def _parts(value: str) -> list[str]:
    """The fields between semicolons, with blank ones after them."""
    fields = vcard.splitFields(value)
    return [part if isinstance(part, str) else ",".join(part) for part in fields] + [""] * 7


def _record(card: Card) -> dict[str, str]:
    def first(name: str) -> list[str]:
        return _parts(card[name][0][0] if card[name] else "")

    labels = {group: value for value, _, group in card["X-ABLABEL"] if group}
    numbers = defaultdict(list)
    for value, parameters, group in sorted(
        card["TEL"], key=lambda tel: "PREF" not in tel[1].upper()
    ):
        number = value.removeprefix("tel:").replace(";ext=", " ext. ").partition(";")[0]
        numbers[
            kind_of_number(f"{parameters} {labels.get(group, '')}".replace("CHARSET", ""))
        ].append(number)
    addresses = sorted(card["ADR"], key=lambda address: "HOME" in address[1].upper())
    address = _parts(addresses[0][0] if addresses else "")
    at_home = bool(addresses) and "HOME" in addresses[0][1].upper()
    kind = (first("KIND")[0] or first("X-ADDRESSBOOKSERVER-KIND")[0]).lower()
    company = first("ORG")[0] or (first("FN")[0] if kind == "org" else "")
    aliases = [value for name in ("NICKNAME", "X-MAIDENNAME") for value, _, _ in card[name]]
    return {
        "skip": f"a {kind}" if kind in ("group", "location", "device") else "",
        "source_id": first("UID")[0],
        "name": "" if kind == "org" else first("FN")[0],
        "surname": first("N")[0],
        "first_name": first("N")[1],
        "title": first("N")[3],
        "gender": first("GENDER")[0],
        "company": company,
        "department": first("ORG")[1],
        "street": "" if at_home else address[2],
        "city": address[3],
        "email": first("EMAIL")[0],
        "aliases": several(part for value in aliases for part in _parts(value)[0].split(",")),
        "unlisted": "yes" * (first("CLASS")[0].upper() in ("PRIVATE", "CONFIDENTIAL")),
        **{column: several(numbers[column]) for column in ("phone", "private_phone", "fax")},
    }


def read(path: Path, encoding: str, _columns: Mapping[str, str]) -> Iterator[Source]:
    yield from_records(f"{path}, card", map(_record, _cards(path, encoding)))
