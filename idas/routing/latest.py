"""Keeps a running service on the newest model in a folder."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path

from idas.routing.model import DESCRIPTION
from idas.routing.router import Router

log = logging.getLogger(__name__)


class Latest:
    """Calling it gives a router at once. One that was retrained is loaded in the background."""

    def __init__(self, folder: Path, load: Callable[[], Router]) -> None:
        self._described, self._load, self._loading = folder / DESCRIPTION, load, threading.Lock()
        self._seen, self._router = self._stamp(), load()

    def _stamp(self) -> int:
        return self._described.stat().st_mtime_ns if self._described.exists() else 0

    def _reload(self) -> None:
        with self._loading:
            try:
                self._router = self._load()
                log.info("Routing with the new model in %s", self._described.parent)
            except (ValueError, OSError) as error:
                log.error("Still routing with the model from before: %s", error)

    def __call__(self) -> Router:
        if (stamp := self._stamp()) != self._seen:
            self._seen = stamp
            threading.Thread(target=self._reload, name="routing").start()
        return self._router
