"""What to offer an operator for a task: names that fit the typing, the audio and the directory."""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from rapidfuzz import fuzz, process, utils

from idas.directory.directory import LONGEST_QUERY, Directory
from idas.directory.listing import KINDS, Listing

SHOWN, _FEW, _LISTINGS = 9, 3, 8
_UNHEARD = 0.05  # The weight of being common here, against that of sounding right.
_REFUSED = 1e-6
Details = Mapping[str, Any]  # A task, as the dispatcher gives it.


@dataclass(frozen=True)
class Suggestion:
    name: str
    listings: int = 0  # That fit the other items.
    confidence: float = 0.0
    refused: bool = False


def prepare(directory: Directory) -> None:
    """Load the lists, if they have changed, so that no keystroke waits for them."""
    for kind in KINDS:
        directory.index(kind).warm()


def _heard(task: Details, item: str) -> dict[str, float]:
    pairs = [
        (candidate["name"], candidate["confidence"])
        for turn in task["turns"]
        if turn["item"] == item and turn["topic"] != "confirm"
        for candidate in turn["candidates"]
    ]
    pairs += task["heard"].items() if item == task["item"] else ()
    return dict(sorted(pairs, key=itemgetter(1)))  # Each name keeps its best.


def _refused(task: Details, item: str, names: Mapping[str, str]) -> list[str]:
    """On their own, or in a whole listing with the names that are now in the other fields."""
    return task["refused"] * (item == task["item"]) + [
        listing[item]
        for listing in task["declined"]
        if item in listing and all(names.get(n) == listing[n] for n in listing if n != item)
    ]


def _from_own_list(task: Details, typed: str) -> list[Suggestion]:
    heard = _heard(task, task["item"])
    names = sorted(task["choices"], key=lambda n: (n in task["refused"], -heard.get(n, 0)))
    if typed:
        found = process.extract(
            typed, names, scorer=fuzz.WRatio, processor=utils.default_process, limit=SHOWN
        )
        names = [name for name, score, _ in found if score > 60]
    if not task["choices"] and typed:
        names = [typed]
    return [Suggestion(n, 0, heard.get(n, 0), n in task["refused"]) for n in names[:SHOWN]]


def suggest(
    directory: Directory, task: Details, item: str, names: Mapping[str, str]
) -> list[Suggestion]:
    """`names` has what is in each of the task's fields, and `item` is the one being typed."""
    typed = names.get(item, "").strip()[:LONGEST_QUERY]
    if not task["items"]:
        return _from_own_list(task, typed)
    index = directory.index(item)
    counts = directory.fitting(
        item, {n: t[:LONGEST_QUERY] for n, t in names.items() if n != item and t.strip()}
    )
    heard = index.by_name(_heard(task, item))
    refused = index.by_name(dict.fromkeys(_refused(task, item, names), 1.0)) > 0
    weights = (heard * (counts > 0) + _UNHEARD * counts / (counts.sum() or 1)) * np.where(
        refused, _REFUSED, 1
    )
    places = index.completions(typed, weights, SHOWN).tolist()
    if typed and len(places) < _FEW:  # A settled item may be the wrong one.
        places += index.completions(typed, index.counts * (counts == 0), _FEW, False).tolist()
    return [
        Suggestion(index.names[n], int(counts[n]), min(1.0, float(heard[n])), bool(refused[n]))
        for n in places
    ]


def matching(directory: Directory, task: Details, names: Mapping[str, str]) -> list[Listing]:
    query = {item: text[:LONGEST_QUERY] for item, text in names.items() if text.strip()}
    return directory.called(query, _LISTINGS) if task["items"] and query else []


def as_listed(directory: Directory, task: Details, item: str, text: str) -> str | None:
    """The entry that the call's own list has for this text, if any."""
    if task["items"]:
        return directory.index(item).form_of(text)
    return text if text and (text in task["choices"] or not task["choices"]) else None
