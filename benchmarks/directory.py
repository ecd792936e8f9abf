"""Import and lookup on large directories, beside the sqlite3 shell. The parts are sizes."""

import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
from huggingface_hub import constants

from benchmarks.common import options, print_table
from idas.directory.directory import Directory
from idas.directory.generator import write_generated
from idas.directory.imports import import_files

QUERIES = 300
# The shell indexes the same searches that idas does.
_INDEXES = (
    "surname, first_name, city",
    "city, surname",
    "first_name",
    "company, city",
    "surname, first_name, street",
)


def measured(*command: object, cache: str | None = None) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak gigabytes of a command, with its own `cache` folder."""
    environment = os.environ | (
        dict.fromkeys(("XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), cache) if cache else {}
    )
    environment.setdefault("HF_HOME", constants.HF_HOME)
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def slowest(job: Callable[[dict[str, str]], object], queries: list[dict[str, str]]) -> str:
    """The 95th percentile, once the lists are loaded."""
    for query in queries[:10]:
        job(query)
    times = []
    for query in queries[10:]:
        started = time.perf_counter()
        job(query)
        times.append(time.perf_counter() - started)
    return f"{1000 * np.quantile(times, 0.95):.1f} ms"


def slipped(query: dict[str, str], rng: random.Random) -> dict[str, str]:
    at = rng.randrange(len(name := query["surname"]))
    return query | {"surname": name[:at] + rng.choice("aeiostrn") + name[at + 1 :]}


def time_to_see_a_change(directory: Directory, database: Path) -> float:
    """From the end of an import until the running engine's list has the new surname."""
    _ = directory.index("surname").vocabulary.tree
    (change := database.with_name("change.csv")).write_text(
        "surname,first_name,phone\nZubizarretakoa,Ane,1\n"
    )
    import_files([change], database)
    started = time.perf_counter()
    vocabulary = directory.index("surname").vocabulary
    if vocabulary.number("Zubizarretakoa") is None or not len(vocabulary.tree.ending):
        raise RuntimeError("the change was not seen")
    return time.perf_counter() - started


def run(size: int, names: Path, work: Path) -> list[str]:
    rng, ours, theirs = random.Random(0), work / "idas.db", work / "shell.db"
    write_generated(listings := work / "listings.csv", names, size, names.name)
    indexes = (f"CREATE INDEX i{n} ON t ({columns})" for n, columns in enumerate(_INDEXES))
    shell = measured("sqlite3", theirs, f".import --csv {listings} t", *indexes)
    ours_took = measured(
        sys.executable, "-m", "idas", "import", listings, "--db", ours, "--language", names.name
    )
    with closing(sqlite3.connect(theirs)) as connection:
        rows = [
            connection.execute(
                "SELECT city, surname, first_name FROM t WHERE rowid = ?", [rng.randrange(size) + 1]
            ).fetchone()
            for _ in range(QUERIES)
        ]
    queries = [
        dict(zip(("city", "surname", "first_name"), row, strict=True)) for row in rows if row[1]
    ]
    with Directory(ours) as directory:
        keystrokes = [q | {"surname": q["surname"][:n]} for q in queries[:80] for n in range(1, 6)]
        return [
            f"{size:,}",
            f"{len(directory.index('surname')):,}",
            f"{ours_took[0]:.1f} s",
            f"{ours_took[0] / shell[0]:.1f}",
            f"{ours_took[2]:.2f} GB",
            slowest(
                lambda q: directory.lookup(**q),
                [
                    q
                    for q in queries
                    if directory.find(
                        {i: [directory.customs.number(i, n)] for i, n in q.items()}, 1
                    )
                ],
            ),
            slowest(lambda q: directory.lookup(**q), [slipped(query, rng) for query in queries]),
            slowest(
                lambda q: directory.complete("surname", q["surname"], {"city": q["city"]}),
                keystrokes,
            ),
            f"{time_to_see_a_change(directory, ours):.1f} s",
        ]


if __name__ == "__main__":
    chosen, table = options(__doc__), []
    for listings_count in map(int, chosen.only or (1_000_000, 10_000_000)):
        with tempfile.TemporaryDirectory(dir=chosen.work) as folder:
            table.append(run(listings_count, chosen.data / "names" / "es", Path(folder)))
    header = (
        "Listings",
        "Surnames",
        "Import",
        "Times the shell's",
        "Memory",
        "Exact lookup",
        "Forgiving",
        "Keystroke",
        "A change is seen",
    )
    print_table(header, table)
