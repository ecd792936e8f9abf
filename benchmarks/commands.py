"""Every command, and the Python entry points, on a usual input and on ten times as much.

`python -m benchmarks.commands DATA WORK`. Cold is with an empty cache of lists; warm is the run
after it. The peer is Python starting and importing numpy. Training has its own benchmark.
"""

import csv
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import idas
from benchmarks.common import options, print_table
from benchmarks.directory import measured
from idas import demo
from idas.cache import cache_folder
from idas.directory.generator import write_generated

LISTINGS, NAMES, SENTENCES = 10_000, 10_000, 300
CLIPS = demo.recordings("en")


def inputs(data: Path, folder: Path, times: int) -> None:
    write_generated(folder / "listings.csv", data / "names/en", times * LISTINGS, "en")
    with (data / "names/en/surnames.csv").open(encoding="utf-8") as file:
        names = [row["name"] for row in csv.DictReader(file)][: times * NAMES]
    (folder / "names.txt").write_text("\n".join(names), "utf-8")
    with (data / "routing/banking77/train.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    with (folder / "examples.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows[:: len(rows) // (times * SENTENCES)]])


def commands(folder: Path, times: int, run: int) -> Iterator[tuple[object, ...]]:
    """Each run has a database of its own, so that an import is always a first one."""
    db, names = ("--db", folder / f"{run}.db"), ("--language=en", "--names", folder / "names.txt")
    yield ("--help",)
    yield "import", folder / "listings.csv", *db, "--language=en"
    yield "lookup", *db, "--surname=Smith"
    yield "lookup", *db, "--surname=Smiht"
    yield "recognize", *names, CLIPS["surname"]
    yield "call", *db, "--city", CLIPS["city"], "--surname", CLIPS["surname"]
    yield "ask", *db, "I'd like to talk to John Smith"
    yield "pronounce", *db, "Nguyen", "win"
    yield "export", *db, folder / f"{run}.csv"
    yield "backup", *db, folder / f"{run}.backup"
    yield "restore", folder / f"{run}.backup", "--db", folder / f"{run}-restored.db"
    yield "log", *db
    yield "user", "add", "ana", *db
    yield "token", "add", "site", *db
    yield "corrections", *db, "--out", folder / f"{run}-corrected"
    yield "generate", "--language=en", "--size", times * LISTINGS, "--out", folder / "made.csv"
    yield "deploy", folder / f"{run}-model", "--language=en", "--profile=classic"
    yield "inspect", "--language=en", "--profile=classic"
    yield ("demo",)
    yield "doctor", *db, "--profile=classic"
    yield "confusability", *names
    yield "explain", CLIPS["surname"], *names, "--out", folder / "why.png"
    yield "route", "train", folder / "examples.csv", "--out", folder / "routes"
    yield "route", "predict", folder / "examples.csv", "--model", folder / "routes"
    yield "undo", *db


def _title(command: tuple[object, ...]) -> str:
    own = command[: 2 if command[0] in ("route", "user", "token") else 1]
    return f"`idas {' '.join(map(str, own))}`" + ", misspelled" * ("--surname=Smiht" in command)


def entry_points(folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    listed, recognizer = (folder / "names.txt").read_text("utf-8").split(), idas.Recognizer("en")
    names, directory = idas.Vocabulary(listed, "en"), idas.Directory(folder / "1-restored.db")
    router = idas.Router(folder / "routes")
    yield "`Recognizer.recognize`", lambda: recognizer.recognize(CLIPS["surname"], names)
    yield "`Recognizer.spell`", lambda: recognizer.spell(CLIPS["surname"], names)
    yield "`place_call`", lambda: idas.place_call(directory, recognizer, **CLIPS)
    yield (
        "`import_files`",
        lambda: idas.import_files([folder / "listings.csv"], folder / "new.db", "en"),
    )
    yield "`Directory.lookup`", lambda: directory.lookup(surname="Smiht")
    yield "`Directory.complete`", lambda: directory.complete("surname", "sm")
    yield "`Conversation.ask`", lambda: idas.Conversation(directory).ask("John Smith, please")
    yield "`Router.route`", lambda: router.route("I have lost my card")


if __name__ == "__main__":
    chosen, rows = options(__doc__), dict[str, list[str]]()
    peer = min(measured(sys.executable, "-c", "import numpy")[0] for _ in range(3))
    for times in (1, 10):
        with tempfile.TemporaryDirectory(dir=chosen.work) as work:
            inputs(chosen.data, folder := Path(work), times)
            shutil.rmtree(cache_folder("vocabularies"))
            for run in (0, 1):
                for command in commands(folder, times, run):
                    seconds = measured(sys.executable, "-m", "idas", *command)[0]
                    rows.setdefault(_title(command), []).append(f"{seconds:.2f} s")
            for title, job in entry_points(folder):
                for _ in range(2):
                    started = time.perf_counter()
                    job()
                    rows.setdefault(title, []).append(
                        f"{(time.perf_counter() - started) * 1000:,.0f} ms"
                    )
    print(f"Python with numpy starts in {peer:.2f} s.")
    print_table(("", "Cold", "Warm", "Ten times, cold", "Warm"), ([k, *v] for k, v in rows.items()))
