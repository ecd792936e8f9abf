"""Progress with the time left: a bar on a terminal, and a line now and then in a log."""

import logging
import sys
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
_BETWEEN_LINES = 15.0  # Seconds.
log = logging.getLogger(__name__)


def progress(items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    if sys.stderr.isatty():
        yield from tqdm(items, title, total, leave=False)
        return
    started = told = monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if done < total and (now := monotonic()) - told >= _BETWEEN_LINES:
            told, left = now, tqdm.format_interval((now - started) * (total - done) / done)
            log.info("%s: %d of %d, %s left", title, done, total, left)
