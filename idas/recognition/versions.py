"""A model's folder changes all at once, and keeps its last few versions to go back to."""

import filecmp
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from idas.cache import cache_folder, digest

EARLIER = "earlier"
KEPT = 5


def stamp(path: Path) -> tuple[int, int] | None:
    """Changes whenever the file is replaced."""
    with suppress(OSError):
        return (status := path.stat()).st_ino, status.st_mtime_ns
    return None


def earlier_versions(folder: Path) -> list[Path]:
    """The oldest first."""
    numbered = (path for path in (folder / EARLIER).glob("*") if path.name.isdecimal())
    return sorted(numbered, key=lambda path: int(path.name))


@contextmanager
def _changed(folder: Path) -> Iterator[Path]:
    """A copy of the folder, which takes its place if all goes well."""
    (folder := folder.resolve()).parent.mkdir(parents=True, exist_ok=True)
    with (
        FileLock(cache_folder("locks") / digest(str(folder))),
        tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}.") as work,
    ):
        new = Path(work) / "new"
        shutil.copytree(folder, new) if folder.exists() else new.mkdir()
        yield new
        if folder.exists():
            folder.rename(Path(work) / "old")
        new.rename(folder)


@contextmanager
def new_version(folder: Path, kept_files: Sequence[str]) -> Iterator[Path]:
    """A folder to write in. If `kept_files` change, they are kept as an earlier version."""
    with _changed(folder) as new:
        yield new
        old = [name for name in kept_files if (folder / name).exists()]
        if filecmp.cmpfiles(folder, new, old, shallow=False)[1]:
            versions = earlier_versions(new)
            kept = new / EARLIER / str(int(versions[-1].name) + 1 if versions else 1)
            kept.mkdir(parents=True)
            for name in old:
                shutil.copy(folder / name, kept)
            for version in versions[: 1 - KEPT]:
                shutil.rmtree(version)


def roll_back(folder: Path) -> Path:
    """Put the last earlier version back. Returns where the one that it replaces now is."""
    if not earlier_versions(folder):
        raise ValueError(f"{folder} has no earlier version to go back to")
    with _changed(folder) as new:
        last, withdrawn = earlier_versions(new)[-1], new / EARLIER / "withdrawn"
        withdrawn.mkdir(exist_ok=True)
        for file in list(last.iterdir()):
            with suppress(FileNotFoundError):
                (new / file.name).replace(withdrawn / file.name)
            file.rename(new / file.name).touch()
        last.rmdir()
    return folder / withdrawn.relative_to(new)
