"""Reads examples and requests from CSV files, and settles duplicates and conflicting labels."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from idas.routing.terms import words
from idas.tables import TableError, column_name, find_header, lines, read_table

MOST_EXAMPLES, MOST_RECORDINGS, MOST_ROUTES = 100_000, 20_000, 1000
_COLUMNS = "text", "path", "label", "route"
_EMPTY_TEXT = re.compile(r'" *"[,;]?\s*')
_NAMED = 3  # Cases in a warning.
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Example:
    """A sentence or a recording, with its route if that is known."""

    text: str = ""
    route: str = ""
    path: Path | None = None
    place: str = ""  # Its file and line, for messages.

    @property
    def shown(self) -> str:
        return str(self.path or self.text)


def spoken_name(route: str) -> str:
    """lost_card and LostCard are both said as two words."""
    return " ".join(re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", route).split()) or route


def _plain(cell: str) -> str:
    """Without the mark that keeps a spreadsheet from taking our exports for formulas."""
    if not cell.startswith("'"):
        return cell
    from idas.directory.cleaning import unescaped  # It brings the whole database layer.

    return unescaped(cell)


def _rows(path: Path, encoding: str) -> Iterator[tuple[int, Example]]:
    for line, row in read_table(path, _COLUMNS, encoding=encoding):
        route = _plain(" ".join((row["route"] or row["label"]).split()))
        recording = path.parent / row["path"] if row["path"] else None
        if recording and not recording.exists():
            recording = path.parent / row["path"].replace("\\", "/")
        yield line, Example(_plain(row["text"]), route, recording, f"{path}, line {line}")


def read_requests(path: Path, encoding: str = "utf-8-sig") -> list[Example]:
    """One for every row. In a file of one column, that includes a row whose text is just ""."""
    rows = dict(_rows(path, encoding))
    if rows and not any(row.text or row.path for row in rows.values()):
        raise TableError(f"{path}: needs a column named text or path, with something in it")
    header = find_header(path, lambda cell: column_name(cell) in _COLUMNS, encoding)
    assert header
    inner = {end - n for end, row in rows.items() for n in range(row.text.count("\n") + 1)}
    for line, written in enumerate(lines(path, encoding), 1):
        if line > header.line and line not in inner and _EMPTY_TEXT.fullmatch(written):
            rows[line] = Example(place=f"{path}, line {line}")
    return [rows[line] for line in sorted(rows)]


def read_examples(paths: Sequence[Path], encoding: str = "utf-8-sig") -> list[Example]:
    examples: list[Example] = []
    for path in paths:
        before = len(examples)
        for _, example in _rows(path, encoding):
            examples.append(example)
            if len(examples) > MOST_EXAMPLES:
                raise TableError(f"{path}: the limit is {MOST_EXAMPLES:,} examples")
        if not any(e.route and (e.text or e.path) for e in examples[before:]):
            raise TableError(f"{path}: needs rows under the columns text,label or path,route")
    return examples


def warn(what: str, cases: Sequence[str]) -> None:
    if cases:
        more = f"; and {len(cases) - _NAMED:,} more" * (len(cases) > _NAMED)
        log.warning("%s: %s%s", what, "; ".join(cases[:_NAMED]), more)


def _one_spelling(examples: Sequence[Example]) -> list[Example]:
    spellings: dict[str, str] = {}
    for route, _ in Counter(example.route for example in examples).most_common():
        spellings.setdefault(route.casefold(), route)
    others = sorted({example.route for example in examples} - set(spellings.values()))
    warn("Taken as one route", [f"{o} and {spellings[o.casefold()]}" for o in others])
    return [replace(example, route=spellings[example.route.casefold()]) for example in examples]


def tidied(examples: Sequence[Example]) -> list[Example]:
    """Each request once, since a copy would flatter cross-validation, under its commonest label.

    Labels that tie are all kept, which leaves the router torn between them, as it should be.
    """
    usable = [e for e in examples if e.route and (e.path or words(e.text))]
    for what, left in (
        ("no route", [e for e in examples if not e.route]),
        ("no words", [e for e in examples if e.route and not (e.path or words(e.text))]),
    ):
        warn(f"Left out, since they have {what}", [e.place or repr(e.shown) for e in left])
    alike = defaultdict(list)
    for example in _one_spelling(usable):
        alike[example.path or b" ".join(words(example.text))].append(example)
    kept, outvoted, conflicts = list[Example](), list[Example](), []
    for group in alike.values():
        votes = Counter(example.route for example in group)
        for route, example in {example.route: example for example in reversed(group)}.items():
            (kept if votes[route] == max(votes.values()) else outvoted).append(example)
        if len(votes) > 1:
            conflicts.append(f"{group[0].shown[:60]!r} is {' and '.join(votes)}")
    warn("Labels conflict, so the commonest is used, or all that tie", conflicts)
    routes = {example.route for example in kept}
    return kept + [example for example in outvoted if example.route not in routes]
