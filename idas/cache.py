"""Work that is slow to redo is kept in the user's cache folder, under a digest of its inputs."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from platformdirs import user_cache_path


def digest(*inputs: object) -> str:
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]


def cache_folder(*parts: str) -> Path:
    folder = user_cache_path("idas").joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    return folder


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete."""
    handle, name = tempfile.mkstemp(dir=path.parent, suffix=".partial")
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
        os.replace(name, path)
    finally:
        Path(name).unlink(missing_ok=True)


def keep_newest(folder: Path, count: int) -> None:
    with suppress(FileNotFoundError):  # Another process is tidying too.
        for path in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime)[count:]:
            path.unlink()
