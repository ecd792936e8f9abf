"""Staff directories and simulated callers for the switchboard.

    python -m recipes.switchboard_trials DATA OUT --language en --part test

The callers are synthetic: Kokoro voices that no model was trained on. eSpeak NG, which must be
installed, gives their pronunciations, so that they owe nothing to our lexicon. Clips that exist
are kept, so a stopped run goes on where it was.
"""

import argparse
import csv
import random
import re
import subprocess
import tomllib
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import soundfile
from anyascii import anyascii
from tqdm import tqdm

from acoustic.audio import RATE, read_audio
from acoustic.training.augmentation import level, stretch_of
from lexicon.language import Language, load_language
from lexicon.text import written
from recipes.kokoro import load_kokoro
from recipes.synthetic_trials import through_line

SIZES = 500, 50_000  # The smaller directory is the start of the larger, so callers suit both.
VOICES = {
    "development": ("af_kore", "am_eric", "hm_psi"),
    "test": ("af_sarah", "am_michael", "bf_emma", "em_santa", "pf_dora"),
}
CALLERS = {"development": (70, 24), "test": (150, 30)}  # For people who are there, and who are not.
TYPED = 600
_BOTH = "first_name", "surname"
GIVEN = {_BOTH: 64, ("surname",): 28, ("first_name",): 8}
SERVICES = {"connect": 84, "phone": 6, "email": 4, "fax": 3, "room": 3}
_BREVITY = 1.65  # How much rarer each further word makes a spoken wording: 4.2 words on average.
_NOISY = 10  # Decibels.
_ESPEAK = {"aɪ": "I", "eɪ": "A", "oʊ": "O", "aʊ": "W", "ɔɪ": "Y", "ɚ": "əɹ", "ɾ": "T", "ː": ""}
Row = dict[str, str]


def wordings(language: Language) -> dict[str, Any]:
    path = Path(__file__).with_name("switchboard_wordings.toml")
    return tomllib.loads(path.read_text("utf-8"))[language.code]


def staff(data: Path, language: Language, count: int, rng: random.Random) -> list[Row]:
    """People with names as frequent as in the population."""
    own, folder = wordings(language), data / "names" / language.code
    firsts, lasts = (
        pd.read_csv(folder / f"{kind}.csv", na_filter=False) for kind in ("first_names", "surnames")
    )
    living = firsts.get("count_1940_2005", firsts["count"]).tolist()
    given = rng.choices(list(zip(firsts["name"], firsts["sex"], strict=True)), living, k=count)
    family = rng.choices(lasts["name"].tolist(), lasts["count"].tolist(), k=2 * count)
    rows = []
    for n, (first, sex) in enumerate(given):
        first, surname, second = (written(x, language) for x in (first, *family[2 * n : 2 * n + 2]))
        rows.append(
            {
                "id": str(n),
                "first_name": first,
                "surname": surname,
                "second_surname": second * (language.code == "es"),
                "title": own["listed_titles"].get(sex, ""),
                "gender": sex,
                "department": rng.choice(own["departments"]),
                "phone": str(200_000 + n),
                "fax": str(300_000 + n),
                "email": anyascii(f"{first}.{surname}@example.com").lower().replace(" ", ""),
                "room": str(100 + n % 800),
            }
        )
    return rows


def _write(path: Path, rows: Sequence[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)


def _request(person: Row, own: dict[str, Any], part: str, rng: random.Random, typed: bool) -> Row:
    """Typed requests use every wording equally often."""
    ways = [(service, text) for service in SERVICES for text in own[part][service]]
    odds = [_BREVITY ** -len(text.split()) for _, text in ways]
    totals = {s: sum(o for o, w in zip(odds, ways, strict=True) if w[0] == s) for s in SERVICES}
    shares = [SERVICES[s] * odd / totals[s] for odd, (s, _) in zip(odds, ways, strict=True)]
    service, wording = rng.choices(ways, None if typed else shares)[0]
    given = rng.choices(list(GIVEN), list(GIVEN.values()))[0] if person["phone"] else _BOTH
    who = " ".join(person[item] for item in given)
    if given == ("surname",) and rng.random() < 0.6 and person["gender"] in own["titles"]:
        who = f"{own['titles'][person['gender']]} {who}"
    text = wording.format(who=who, department=person["department"])
    text = re.sub(r"\b(a|de) el ", lambda m: {"a": "al ", "de": "del "}[m[1]], text)
    said = [*given, *["department"] * ("{department}" in wording)]
    names = ("first_name", "surname", "second_surname", "department", "phone")
    asked = {"request": text[0].upper() + text[1:], "service": service, "given": " ".join(said)}
    return asked | {name: person[name] for name in names}


def callers(
    people: list[Row], strangers: list[Row], language: Language, part: str, typed: bool
) -> Iterator[Row]:
    """Half the strangers have one listed person's first name and another's surname."""
    own, rng = wordings(language), random.Random(f"{part} {typed}")
    listed, absent = (TYPED, TYPED // 5) if typed else CALLERS[part]
    near, taken = people[: SIZES[0] - len(own["roles"])], set(map(_name, people))
    for _ in range(listed):
        yield _request(rng.choice(near), own, part, rng, typed)
    for number in range(absent):
        person = near[0]
        while _name(person) in taken:
            mixed = rng.choice(near) | {"surname": rng.choice(near)["surname"]}
            person = mixed if number % 2 else rng.choice(strangers)
        yield _request(person | {"phone": ""}, own, part, rng, typed)
    yield from ({"request": text} for text in own[part]["chatter"])


def _name(person: Row) -> str:
    return f"{person['first_name']} {person['surname']}"


class Studio:
    """Makes each clip once, and copies of it over a clean line and a noisy one."""

    def __init__(self, data: Path, out: Path, language: Language) -> None:
        self._kokoro, self._out, self._language = load_kokoro(data, language), out, language
        self._accent = wordings(language)["espeak"]
        self._noises = sorted((data / "speech" / "noise").glob("*.opus"))

    def _phones(self, text: str) -> str:
        said = ""
        for clause, mark in re.findall(r"([^,.?]*\w[^,.?]*)([,.?]?)", text.replace("¿", "")):
            command = ["espeak-ng", "-q", "--ipa", "-v", self._accent, clause]
            ipa = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            said += f"{' '.join(ipa.split())}{mark} "
        changes = {"ɜːɹ": "ɜ", "tʃ": "ʧ", "dʒ": "ʤ", "ɬ": "l", "\u0329": ""}
        for theirs, ours in (changes | (_ESPEAK if self._language.code == "en" else {})).items():
            said = said.replace(theirs, ours)
        return said.strip()

    def record(self, name: str, text: str, voice: str, phones: str = "") -> str:
        """The clip's path within each folder of callers."""
        path, rng = f"{voice}/{name}.flac", np.random.default_rng(zlib.crc32(name.encode()))
        if (self._out / "noisy" / path).exists():
            return path
        speech = self._kokoro(phones or self._phones(text), {voice: 1.0}, rng.uniform(0.9, 1.15))
        loud = np.flatnonzero(np.abs(speech) > 0.02 * np.abs(speech).max())
        recording = read_audio(self._noises[rng.integers(len(self._noises))], 600)
        gain = level(speech[loud[0] : loud[-1]]) * 10 ** (-_NOISY / 20)
        noisy = speech + gain * stretch_of(recording, len(speech), rng)
        for folder, clip in (("clean", speech), ("noisy", noisy)):
            (self._out / folder / voice).mkdir(parents=True, exist_ok=True)
            soundfile.write(self._out / folder / path, through_line(clip, rng), RATE)
        return path


def _recorded(caller: Row, number: int, voice: str, studio: Studio, namesakes: bool) -> Row:
    """A caller has clips for the questions that the request leaves open."""
    clips = {"request": studio.record(f"{number}-request", caller["request"], voice)}
    if given := caller.get("given", "").split():
        clips["name"] = studio.record(f"{number}-name", f"{_name(caller)}.", voice)
        open_items = [item for item in ("first_name", "surname") if item not in given]
        for item in (*open_items, *["second_surname"] * namesakes):
            if caller[item]:
                clips[item] = studio.record(f"{number}-{item}", f"{caller[item]}.", voice)
        if open_items or namesakes:
            unit = caller["department"]
            clips["department"] = studio.record(anyascii(unit), f"{unit}.", voice)
    return caller | {f"{item}_audio": path for item, path in clips.items()} | {"voice": voice}


def build(data: Path, out: Path, language: Language, part: str) -> None:
    own, out = wordings(language), out / f"{language.code}-{part}"
    everyone = staff(data, language, SIZES[1] + 2000, random.Random(part))
    people, strangers = everyone[: SIZES[1]], everyone[SIZES[1] :]
    roles = [{"department": role, "phone": str(100 + n)} for n, role in enumerate(own["roles"])]
    for size in SIZES:
        _write(out / f"staff-{size}.csv", [*people[: size - len(roles)], *roles])
    _write(out / "typed" / "callers.csv", list(callers(people, strangers, language, part, True)))
    studio, names, voices = Studio(data, out, language), Counter(map(_name, people)), VOICES[part]
    spoken = list(callers(people, strangers, language, part, False))
    rows = [
        _recorded(row, n, voices[n % len(voices)], studio, "given" in row and names[_name(row)] > 1)
        for n, row in enumerate(tqdm(spoken, "Callers", disable=None))
    ]
    for voice in voices:
        for reply in ("yes", "no", "unknown"):
            studio.record(reply, own[reply], voice)
        for letter, (name, *_) in language.letters.items():
            studio.record(letter, "", voice, f"{name}.")
    for folder in ("clean", "noisy"):
        _write(out / folder / "callers.csv", rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--language", required=True, type=load_language)
    parser.add_argument("--part", choices=VOICES, default="test")
    build(**vars(parser.parse_args()))
