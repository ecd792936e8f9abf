"""Long lists, a page at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from flask import request

PAGE, _LAST_PAGE = 50, 10_000


@dataclass(frozen=True)
class Page:
    rows: Sequence[Any]
    newer: str  # Links; blank where there is no such page.
    older: str


def paged(fetch: Callable[[int, int], Sequence[Any]]) -> Page:
    """`fetch` takes how many rows to give, and how many to skip."""
    number = min(max(request.args.get("page", 1, int), 1), _LAST_PAGE)
    rows = fetch(PAGE + 1, (number - 1) * PAGE)

    def link(to: int) -> str:
        return "?" + urlencode(request.args.to_dict() | {"page": to})

    return Page(rows[:PAGE], link(number - 1) * (number > 1), link(number + 1) * (len(rows) > PAGE))
