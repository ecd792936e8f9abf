"""Ties a child process's life to its parent's."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable


def end_with_parent(tidy: Callable[[], object] = int) -> None:
    """Even if the parent is killed. Ctrl-C is the parent's to handle."""

    def end(*_: object) -> None:
        tidy()
        os._exit(0)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            end()

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, end)
    threading.Thread(target=watch, name="parent", daemon=True).start()
