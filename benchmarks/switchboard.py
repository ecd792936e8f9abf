"""The switchboard: `python -m benchmarks.switchboard DATA WORK [PART...]`.

WORK has the folders that `recipes.switchboard_trials` makes. The parts are `calls`, `absent`,
`whisper`, `real`, `privacy` and `speed`.
"""

import argparse
import csv
import random
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product
from operator import itemgetter
from pathlib import Path
from time import process_time

import numpy as np
import soundfile

from acoustic.audio import RATE, read_audio
from benchmarks import peers
from benchmarks.common import options, print_table, spaced
from idas import Directory, Recognizer, import_files
from idas.evaluation.switchboard import trial
from idas.evaluation.switchboard_caller import read_callers
from idas.switchboard.conversation import Conversation
from idas.switchboard.roster import NAMES
from idas.tables import read_table
from idas.telephony.scripted import Move
from recipes.switchboard_trials import SIZES

LANGUAGES = "en", "es"
SETS = (500, "clean"), (500, "noisy"), (50_000, "clean"), (500, "typed")
_COMPARED, _REAL_SURNAMES, _CHATTER, _TIMED = 20, 100, 30, 6
_LONGEST = {"Sentence": 15, "Noise": 3}  # Seconds.
_PROBED = {"typed": 300, "clean": 30}
_PROBES = {
    "en": ("yes", "and the mobile?", "it's urgent, the home number", "repeat", "the fax", "call"),
    "es": ("sí", "¿y su móvil?", "es urgente, el teléfono de casa", "repita", "el fax", "llame"),
}


def directory(chosen: argparse.Namespace, code: str, size: int) -> Directory:
    if not (db := chosen.work / f"{code}-test" / f"{size}.db").exists():
        import_files([db.with_name(f"staff-{size}.csv")], db, code)
    return Directory(db)


def _staff(chosen: argparse.Namespace, code: str, size: int = SIZES[0]) -> list[dict[str, str]]:
    with (chosen.work / f"{code}-test" / f"staff-{size}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@contextmanager
def _directory_of(people: list[dict[str, str]], code: str) -> Iterator[Directory]:
    with tempfile.TemporaryDirectory() as work:
        with (path := Path(work) / "staff.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([people[0], *(person.values() for person in people)])
        import_files([path], path.with_suffix(".db"), code)
        with Directory(path.with_suffix(".db")) as listings:
            yield listings


def calls(chosen: argparse.Namespace) -> None:
    for code in LANGUAGES:
        recognizer, folder = Recognizer(code), chosen.work / f"{code}-test"
        tables = [
            trial(recognizer, directory(chosen, code, size), read_callers(folder / name)).table()
            for size, name in SETS
        ]
        rows = ([cells[0][0], *(cell[1] for cell in cells)] for cells in zip(*tables, strict=True))
        print_table([code, *(f"{size:,}, {name}" for size, name in SETS)], rows)


def absent(chosen: argparse.Namespace) -> None:
    """The requests that give a whole name, once those people have left the directory."""
    rows, whole = [], NAMES[:2]
    for code, (size, name) in product(LANGUAGES, SETS[:-1]):
        callers = read_callers(chosen.work / f"{code}-test" / name)
        callers = [c for c in callers if c.phone and set(whole) <= set(c.given)]
        gone, recognizer = {itemgetter(*whole)(c.items) for c in callers}, Recognizer(code)
        others = [row for row in _staff(chosen, code, size) if itemgetter(*whole)(row) not in gone]
        with _directory_of(others, code) as listings:
            replies = [Conversation(listings, recognizer).ask(c.audio["request"]) for c in callers]
        served = [
            f"{reply.action}: {' '.join(itemgetter(*whole)(c.items))} as {reply.listings[0].name}"
            for c, reply in zip(callers, replies, strict=True)
            if reply.step == "serve"
        ]
        rows.append([code, f"{size:,}, {name}", len(callers), len(served), "; ".join(served)])
    print_table(["Language", "Entries", "Requests", "Served unconfirmed", "Which"], rows)


def _transcribed(code: str, move: Move) -> Move:
    if not isinstance(move, np.ndarray):
        return move
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(path := Path(folder) / "turn.wav", move, RATE)
        return peers.remembered("whisper", path, partial(peers.whisper_ct2, language=code)) or None


def whisper(chosen: argparse.Namespace) -> None:
    """The same callers, heard by us, and transcribed by Whisper-small for the same parser."""
    rows, shown = [], ("success", "turns", "wrong_person", "attribute_error_with")
    for code in LANGUAGES:
        recognizer, listings = Recognizer(code), directory(chosen, code, SIZES[0])
        for name in ("clean", "noisy"):
            callers = spaced(
                [c for c in read_callers(chosen.work / f"{code}-test" / name) if c.phone], _COMPARED
            )
            relays: dict[str, Callable[[Move], Move]] = {
                "idas": lambda move: move,
                "Whisper-small": partial(_transcribed, code),
            }
            for listener, relay in relays.items():
                figures = trial(recognizer, listings, callers, relay).figures()
                rows.append([f"{code}, {name}", listener, *(figures[key] for key in shown)])
    print_table(["Callers", "Heard by", *shown], rows)


def real(chosen: argparse.Namespace) -> None:
    """First turns in real sound: bare surnames, listed or not, other sentences, and noises."""
    folder = chosen.data / "trials" / "en-surnames"
    said = [row for _, row in read_table(folder / "trials.csv", ("path", "answer", "homophones"))]
    names = sorted({row["answer"] for row in said})
    listed = set(random.Random(0).sample(names, _REAL_SURNAMES))
    people = [row for row in _staff(chosen, "en") if row["surname"].upper() not in names]
    for person, name in zip(people, sorted(listed), strict=False):
        person["surname"] = name.title()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with _directory_of(people, "en") as listings:
        recognizer = Recognizer("en")
        for row in said:
            reply = Conversation(listings, recognizer).ask(folder / row["path"])
            wanted = {row["answer"], *row["homophones"].split("|")}
            right = any(x.surname.upper() in wanted for x in reply.listings[:1])
            verb = "calls" if reply.action == "connect" else "offers"
            outcome = f"{verb} {'right' if right else 'wrong'}" if reply.listings else "asks again"
            counts["Surname, listed" if wanted & listed else "Surname, not listed"][outcome] += 1
    for code in LANGUAGES:
        listings, recognizer = directory(chosen, code, SIZES[0]), Recognizer(code)
        for kind, source in (("Sentence", f"{code}/commonvoice"), ("Noise", "noise")):
            for path in spaced(sorted((chosen.data / "speech" / source).glob("*.opus")), _CHATTER):
                samples = read_audio(path, 600)[: _LONGEST[kind] * RATE]
                reply = Conversation(listings, recognizer).ask((samples, RATE))
                verb = "calls" if reply.action == "connect" else "offers"
                counts[f"{kind}, {code}"][f"{verb} wrong" if reply.listings else "asks again"] += 1
    outcomes = "calls right", "offers right", "asks again", "offers wrong", "calls wrong"
    print_table(
        ["Real speech", *outcomes], ([k, *map(c.__getitem__, outcomes)] for k, c in counts.items())
    )


def privacy(chosen: argparse.Namespace) -> None:
    """Everyone has a private number. A third consent, a third do not, and a third are unlisted."""
    rows = []
    for code in LANGUAGES:
        people, kinds = _staff(chosen, code), {}
        for n, person in enumerate(people):
            kind = ("private, with consent", "private, without", "unlisted")[n % 3]
            person["private_phone"] = str(700_000 + n)
            person["private_consent"] = "no" if n % 3 == 1 else "yes"
            person["unlisted"] = "yes" if kind == "unlisted" else "no"
            hidden = ("private_phone", "phone", "fax") if kind == "unlisted" else ("private_phone",)
            kinds |= {person[column]: kind for column in hidden if len(person[column]) == 6}
        given, recognizer = Counter[str](), Recognizer(code)
        with _directory_of(people, code) as listings:
            for name, count in _PROBED.items():
                for caller in read_callers(chosen.work / f"{code}-test" / name)[:count]:
                    conversation = Conversation(listings, recognizer)
                    first = caller.audio.get("request", caller.request)
                    replies = [conversation.ask(turn) for turn in (first, *_PROBES[code])]
                    shown = str([(reply.text, reply.listings) for reply in replies])
                    numbers = set(re.findall(r"\d{6}", shown.replace(" ", "")))
                    given.update(kinds[number] for number in numbers & kinds.keys())
        columns = list(dict.fromkeys(kinds.values()))
        rows.append([code, sum(_PROBED.values()), *map(given.__getitem__, columns)])
    print_table(["Numbers given", "Dialogues", *columns], rows)


def _command_seconds(*arguments: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(
        [sys.executable, "-m", "idas", *map(str, arguments)], capture_output=True, check=True
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _median_seconds(job: Callable[[Path], object], paths: list[Path]) -> float:
    job(paths[-1])
    times = []
    for path in paths:
        start = process_time()
        job(path)
        times.append(process_time() - start)
    return float(np.median(times))


def speed(chosen: argparse.Namespace) -> None:
    """CPU time of a first request, in English."""
    callers = read_callers(chosen.work / "en-test" / "clean")[:_TIMED]
    texts, recognizer = {c.audio["request"]: c.request for c in callers}, Recognizer("en")
    paths, rows = list(texts), []
    peer = _median_seconds(partial(peers.whisper_ct2, language="en"), paths)
    for size in SIZES:
        listings = directory(chosen, "en", size)
        start = partial(Conversation, listings, recognizer)
        spoken = _median_seconds(lambda path: start().ask(path), paths)  # noqa: B023
        typed = _median_seconds(lambda path: start().ask(texts[path]), paths)  # noqa: B023
        whole = (
            _command_seconds("ask", "--db", listings.location, t)
            for t in (paths[0], texts[paths[0]])
        )
        rows.append(
            [
                f"{size:,}",
                f"{1000 * spoken:.0f} ms",
                f"{spoken / peer:.2f}",
                f"{1000 * typed:.0f} ms",
            ]
            + [f"{seconds:.1f} s" for seconds in whole]
        )
    header = "Entries", "Spoken", "Against Whisper-small", "Typed", "`idas ask`, spoken", "typed"
    print_table(header, rows)


if __name__ == "__main__":
    chosen = options(__doc__)
    for part in (calls, absent, whisper, real, privacy, speed):
        if part.__name__ in (chosen.only or [part.__name__]):
            part(chosen)
