"""Turns a file's raw columns into a listing's, and leaves out the rows that are not listings."""

import re
from collections.abc import Sequence
from itertools import compress
from operator import not_
from typing import Any

from anyascii import anyascii

from idas.directory.listing import COLUMNS, SEVERAL
from idas.directory.names import Customs
from idas.directory.summary import Summary
from idas.directory.writer import Columns
from idas.tables import TableError

LONGEST_NAME, LONGEST_TEXT = 200, 2000  # Characters.
_WORDS = dict.fromkeys(("yes", "y", "x", "si", "s", "true", "verdadero", "1", "hidefromdir"), True)
_WORDS |= dict.fromkeys(("no", "n", "false", "falso", "0"), False)
_NAMES = ("surname", "first_name", "company", "department")
_ROUNDED = re.compile(r"\d[.,]\d*E\+\d", re.IGNORECASE)
_ESCAPED = re.compile(r"^'(?='*[=+\-@\t\r])")


def escaped(text: str) -> str:
    """Text that a spreadsheet will not take for a formula. Importing takes the mark off again."""
    return f"'{text}" if _ESCAPED.match(f"'{text}") else text


def unescaped(text: str) -> str:
    return _ESCAPED.sub("", text)


def _flags(name: str, batch: Columns, blank: bool, summary: Summary) -> list[bool]:
    meanings = {
        text: _WORDS.get(anyascii(text).lower()) if text else blank for text in set(batch[name])
    }
    flags = list(map(meanings.__getitem__, batch[name]))
    if None in meanings.values():
        row = flags.index(None)
        where, text = summary.where(batch["id"][row]), batch[name][row]
        raise TableError(f"{where}: {name} is {text[:40]!r}, which is neither yes nor no")
    return flags  # type: ignore[return-value]


def _tidy(texts: Sequence[str]) -> Sequence[str]:
    """One look at the whole column spares most columns a pass over their cells."""
    joined = f"\0{chr(0).join(texts)}\0"
    if any(mark in joined for mark in ("\0 ", " \0", "  ", "\n", "\r", "\t", "\xa0")):
        texts = [" ".join(text.split()) for text in texts]
    return list(map(unescaped, texts)) if "\0'" in joined else texts


def _with_extension(phone: str, extension: str) -> str:
    if not phone or not extension:
        return phone or extension
    first, *others = phone.split(SEVERAL)
    return SEVERAL.join([f"{first} ext. {extension}", *others])


def _names(batch: Columns, customs: Customs) -> None:
    """A full name is split where the file has no surname, unless it is just the company's."""
    blank = [""] * len(batch["id"])
    given, surnames = list(batch.get("first_name", blank)), list(batch.get("surname", blank))
    for row, (full, company) in enumerate(
        zip(batch.pop("name"), batch.get("company", blank), strict=True)
    ):
        if full and not surnames[row] and full not in (company, given[row]):
            given[row], surnames[row] = customs.split_full_name(full)
        elif not given[row] and surnames[row] and full.endswith(f" {surnames[row]}"):
            given[row] = full.removesuffix(f" {surnames[row]}")
    batch["first_name"], batch["surname"] = given, surnames


def _reasons(batch: Columns, summary: Summary) -> dict[int, str]:
    """Why each row that is left out is."""
    rows = range(len(batch["id"]))
    reasons = {row: batch["skip"][row] for row in compress(rows, batch.get("skip", ()))}
    if "enabled" in batch:
        enabled = _flags("enabled", batch, True, summary)
        reasons |= {row: "a disabled account" for row in rows if not enabled[row]}
    if not all(batch.get("surname", [""])):
        names = [batch[name] for name in _NAMES if name in batch]
        doubtful = compress(rows, map(not_, names[0]))
        reasons = {
            row: "has no name" for row in doubtful if not any(n[row] for n in names)
        } | reasons
    for name in {*COLUMNS, "source_id"} & set(batch):
        limit = LONGEST_NAME if name in (*_NAMES, "city", "second_surname") else LONGEST_TEXT
        if max(map(len, batch[name])) > limit:
            row = max(rows, key=lambda row: len(batch[name][row]))
            raise TableError(
                f"{summary.where(batch['id'][row])}: {name} is over {limit} characters long"
            )
    phones = batch.get("phone", ())
    for row in (
        compress(rows, map(_ROUNDED.search, phones)) if "E+" in "".join(phones).upper() else ()
    ):
        where = summary.where(batch["id"][row])
        raise TableError(
            f"{where}: a spreadsheet has rounded the number to {phones[row]}. Save that column as "
            "text"
        )
    return reasons


def clean(raw: Columns, customs: Customs, summary: Summary, consent: bool) -> Columns:
    """`consent` is what a blank or missing `private_consent` means."""
    batch: dict[str, Any] = {name: v if name == "id" else _tidy(v) for name, v in raw.items()}
    blank = [""] * len(batch["id"])
    if "name" in batch:
        _names(batch, customs)
    if "extension" in batch:
        batch["phone"] = list(map(_with_extension, batch.get("phone", blank), batch["extension"]))
    reasons = _reasons(batch, summary)
    if consent or "private_consent" in batch:
        batch["private_consent"] = _flags(
            "private_consent", {"private_consent": blank} | batch, consent, summary
        )
    if "unlisted" in batch or "listed" in batch:
        flags = {"unlisted": blank, "listed": blank} | batch
        hidden, shown = (
            _flags("unlisted", flags, False, summary),
            _flags("listed", flags, True, summary),
        )
        batch["unlisted"] = [yes or not no for yes, no in zip(hidden, shown, strict=True)]
    columns = {name: batch[name] for name in ("id", *COLUMNS, "source_id") if name in batch}
    if reasons:
        for row, reason in sorted(reasons.items()):
            summary.note("skipped", batch["id"][row], reason)
        kept = [row not in reasons for row in range(len(blank))]
        columns = {name: list(compress(values, kept)) for name, values in columns.items()}
    summary.unlisted += sum(columns.get("unlisted", ()))
    agreed = compress(columns.get("private_consent", blank), columns.get("private_phone", ()))
    summary.private_numbers += sum(not yes for yes in agreed)
    return columns
