"""Whole calls on 1,000,000 listings. The parts are `recorded` (idas call) and `field`.

Real trial recordings give the cities, names, companies, yes and no. Letters, streets and the
words "person" and "company" are synthetic.
"""

import argparse
import csv
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

from acoustic.audio import RATE
from benchmarks.common import options, print_table, trial_set
from benchmarks.directory import measured
from idas import Directory, Recognizer, import_files, place_call
from idas.directory.generator import HEADER, write_generated
from idas.evaluation.caller import COLUMNS, read_callers
from idas.evaluation.field_test import field_test, table
from idas.evaluation.figures import share
from lexicon.language import load_language
from lexicon.pronunciation import transcribe
from recipes.kokoro import HELD_OUT, load_kokoro
from recipes.synthetic_trials import through_line

LISTINGS, CALLERS = 1_000_000, 200
_TOWN, _RELATIVES = 300, 4  # Listings added to each caller's town, and those with the surname.
_STREETS = ("Harbor Street", "Maple Street", "Willow Street")


def synthesise(data: Path, folder: Path, voice: str) -> None:
    language, rng = load_language("en"), np.random.default_rng(0)
    texts = {letter: names[0] for letter, names in language.letters.items()}
    texts |= {
        text: transcribe([text], language)[0][0] for text in ("person", "company", _STREETS[0])
    }
    folder.mkdir(parents=True, exist_ok=True)
    kokoro = load_kokoro(data, language)
    for name, transcription in texts.items():
        speech = kokoro(f"{transcription}.", {voice: 1.0})
        loud = np.flatnonzero(np.abs(speech) > 0.02 * np.abs(speech).max())
        margin = RATE // (14 if len(name) == 1 else 4)
        soundfile.write(
            folder / f"{name}.flac",
            through_line(np.pad(speech[loud[0] : loud[-1]], margin), rng),
            RATE,
        )


def prepare(chosen: argparse.Namespace, folder: Path) -> None:
    """One caller in five wants a company, one in ten has a namesake, one in twenty is unlisted."""
    rng, voices = random.Random(0), HELD_OUT[1:3]
    for voice in voices:
        synthesise(chosen.data, folder / voice, voice)
    words, names, replies = (
        trial_set(chosen, name).trials for name in ("en-words", "en-surnames", "en-yes-no")
    )
    long_words = [trial for trial in words if len(trial.answer) >= 7]
    write_generated(folder / "generated.csv", chosen.data / "names" / "en", LISTINGS, "en")
    with (folder / "generated.csv").open(encoding="utf-8") as file:
        people = [row for _, row in zip(range(100_000), csv.DictReader(file), strict=False)]
    listings, callers = [], []
    for number in range(CALLERS):
        said = {"city": rng.choice(long_words)}
        said |= (
            {"company": rng.choice(long_words)}
            if number % 5 == 4
            else dict(zip(("surname", "first_name"), rng.sample(names, 2), strict=True))
        )
        own, voice = {item: trial.answer for item, trial in said.items()}, rng.choice(voices)
        phone, hidden = f"556{number:07}", number % 20 == 0
        listings.append(
            own | {"street": f"1 {_STREETS[0]}", "phone": phone, "unlisted": "yes" * hidden}
        )
        for count, other in enumerate(rng.sample(people, _TOWN)):
            family = (
                {"surname": own["surname"]}
                if count < _RELATIVES and "surname" in own and other["surname"]
                else {}
            )
            listings.append(
                other | {"city": own["city"], "phone": f"557{number:03}{count:04}"} | family
            )
        if number % 10 == 1:
            listings.append(
                own | {"street": f"2 {rng.choice(_STREETS[1:])}", "phone": f"558{number:07}"}
            )
        audio = {f"{item}_audio": trial.path.resolve() for item, trial in said.items()}
        audio |= {
            f"{w}_audio": rng.choice([t for t in replies if t.is_right(w)]).path.resolve()
            for w in ("yes", "no")
        }
        callers.append(
            own
            | audio
            | {
                "street": _STREETS[0],
                "street_audio": f"{voice}/{_STREETS[0]}.flac",
                "phone": phone * (not hidden),
                "voice": voice,
            }
        )
    for name, columns, rows in (("planted", HEADER, listings), ("callers", COLUMNS, callers)):
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            (writer := csv.DictWriter(file, columns)).writeheader()
            writer.writerows(rows)
    import_files([folder / "generated.csv", folder / "planted.csv"], folder / "directory.db", "en")


def recorded(folder: Path, directory: Directory) -> None:
    recognizer, items = Recognizer("en"), ("city", "surname", "first_name")
    callers = [
        caller for caller in read_callers(folder) if caller.kind == "person" and caller.listed
    ][:100]
    calls = [
        place_call(directory, recognizer, **{item: c.audio[item] for item in items})
        for c in callers
    ]
    right = [
        c.phone in [x.phone for x in call.listings] for c, call in zip(callers, calls, strict=True)
    ]
    command = [sys.executable, "-m", "idas", "call", "--db", folder / "directory.db"]
    command += [f"--{item.replace('_', '-')}={callers[0].audio[item]}" for item in items]
    wall, _, memory = [measured(*command) for _ in range(2)][1]
    print_table(
        ["idas call: right", "Second start", "Memory"],
        [[share(right), f"{wall:.1f} s", f"{memory:.2f} GB"]],
    )


def first_start(chosen: argparse.Namespace) -> None:
    """With the model downloaded, but nothing converted or compiled."""
    folder, rows = chosen.data / "trials" / "en-surnames", []
    for profile in ("neural", "classic"):
        command = [
            sys.executable,
            "-m",
            "idas",
            "recognize",
            "--language=en",
            f"--profile={profile}",
            f"--names={folder}/names.txt",
            folder / "0000.wav",
        ]
        with tempfile.TemporaryDirectory(dir=chosen.work) as cache:
            rows.append(
                [profile, *(f"{measured(*command, cache=cache)[1]:.1f} s" for _ in range(2))]
            )
    print_table(["idas recognize, CPU", "First start", "Second"], rows)


if __name__ == "__main__":
    chosen = options(__doc__)
    parts, calls_folder = chosen.only or ("recorded", "field"), chosen.work / "calls"
    if not (calls_folder / "directory.db").exists():
        prepare(chosen, calls_folder)
    with Directory(calls_folder / "directory.db") as opened:
        if "recorded" in parts:
            recorded(calls_folder, opened)
            first_start(chosen)
        for result in (
            field_test(Recognizer("en"), opened, read_callers(calls_folder))
            if "field" in parts
            else ()
        ):
            print_table(table(result)[0], table(result)[1:])
