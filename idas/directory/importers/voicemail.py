"""Asterisk's voicemail.conf: `mailbox => password,name,email,pager,options`."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from idas.directory.importers.source import Source
from idas.directory.writer import Columns
from idas.tables import TableError, lines

_MAILBOX = re.compile(r"([^\s=]+)\s*=>?\s*(.*)")
_HIDDEN = re.compile(r"(?i)\bhidefromdir\s*=\s*([^|\s]*)")
_ASTERISK_WORDS = {"on": "yes", "t": "yes", "off": "no", "f": "no"}


def _mailboxes(path: Path, encoding: str) -> Iterator[tuple[int, str, str, str, str, str]]:
    """configparser cannot read it: sections repeat, and take templates in brackets."""
    text = "".join(lines(path, encoding))
    text = re.sub(r"(?s);--(?!-).*?--;", lambda comment: "\n" * comment[0].count("\n"), text)
    section = default = ""
    aliases = "".join(re.findall(r"(?m)^aliasescontext\s*=\s*(\w+)", text)[:1])
    for number, raw in enumerate(text.splitlines(), 1):
        line = re.split(r"(?<!\\);", raw, maxsplit=1)[0].strip()
        if line.startswith(("#include", "#tryinclude", "#exec")):
            raise TableError(
                f"{path}, line {number}: remove {line.split()[0]}, and import that file too"
            )
        if heading := re.match(r"\[([^\]]+)\]", line):
            section = heading[1]
        elif section.lower() == "general":
            default = "".join(_HIDDEN.findall(line)) or default
        elif section.lower() not in ("", "zonemessages", aliases) and (
            box := _MAILBOX.fullmatch(line)
        ):
            name, email = f"{box[2]},,".split(",")[1:3]
            hidden = "".join(_HIDDEN.findall(line)[-1:]) or default
            hidden = _ASTERISK_WORDS.get(hidden.lower(), hidden)
            yield number, f"{box[1]}@{section}", box[1], name, email.partition("|")[0], hidden


def read(path: Path, encoding: str, _columns: Mapping[str, str]) -> Iterator[Source]:
    names = "line", "source_id", "phone", "name", "email", "unlisted"
    columns: Columns = dict(zip(names, zip(*_mailboxes(path, encoding), strict=True), strict=False))
    yield Source(f"{path}, line", iter([columns] if columns else []))
