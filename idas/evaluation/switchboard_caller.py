"""A simulated caller of the switchboard, who speaks from recordings or else types."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acoustic.audio import read_audio
from idas.dialogue.prompts import Prompts
from idas.directory.names import customs
from idas.evaluation.caller import Caller as Speller
from idas.switchboard.policy import CONNECT, POLICY
from idas.switchboard.roster import NAMES
from idas.tables import TableError, read_table
from idas.telephony.line import HangUp, Question
from idas.telephony.scripted import Move
from lexicon.language import Language
from lexicon.phrases import load_phrases
from lexicon.pronunciation import pronounce
from spelling.names import letters_of

ITEMS = (*NAMES, "department")
_CLIPS = ("request", "name", *ITEMS)
COLUMNS = ("request", "service", "given", "phone", "voice", *ITEMS, *(f"{c}_audio" for c in _CLIPS))


@dataclass(frozen=True)
class Caller:
    request: str
    service: str  # Blank for chatter.
    given: list[str]  # The items that the request holds.
    phone: str  # Blank if the person is not listed.
    items: dict[str, str]
    audio: dict[str, Path]
    voice: Path | None  # Has a FLAC file for each letter, and for yes, no and unknown.

    def _is_right(self, question: Question, language: Language) -> bool:
        """By the sound of as much as the question says aloud."""
        key, parts = customs(language).key, question.speech.parts
        aloud = key(question.speech.text)
        letters = "".join(part.text for part in parts if part.kind == "letters")
        for item, offered in question.offered.items():
            if not offered or key(offered) not in aloud or item not in ITEMS:
                continue
            own = self.items.get(item, "")
            if letters and letters == letters_of(offered, language) != letters_of(own, language):
                return False
            said, wanted = pronounce([offered, own or "-"], language)
            if not set(said) & set(wanted) and key(offered) not in map(key, own.split()):
                return False
        return bool(self.service)

    def _typed(self, clips: list[str], language: Language, prompts: Prompts) -> str:
        phrases, name = load_phrases(language), " ".join(self.items.get(i, "") for i in NAMES[:2])
        texts = {"request": self.request, "name": name, "yes": phrases.yes[0], "no": phrases.no[0]}
        texts |= {"spelling": " ".join(letters_of(self.items.get("surname", ""), language))}
        return ", ".join(
            (texts | self.items).get(c) or prompts.commands["unknown"][0] for c in clips
        )

    def _answer(self, question: Question, language: Language) -> list[str]:
        """The clips that make it up. A caller who hears the wrong name gives the whole one."""
        service = question.offered.get("service", self.service)
        if question.item == "more" or question.topic == "record":
            raise HangUp
        if question.item == "listing":
            if not self._is_right(question, language):
                return ["no"]
            return ["yes"] if self.service in service.split() else ["no", "request"]
        if not self.service:
            raise HangUp
        if question.item == "spelling":
            return ["spelling"]
        if question.item not in ITEMS:
            return ["name"]
        if not self._is_right(question, language):
            return ["no", "name"]
        if self.voice is None or question.item in self.audio:
            return [question.item]
        return ["name" if question.item in NAMES[:2] else "unknown"]

    def script(
        self, language: Language, prompts: Prompts, rng: random.Random
    ) -> Callable[[Question], Move]:
        """The caller never stops a call that has been announced, even to the wrong person."""
        opening = [["request"]]

        def move(question: Question) -> Move:
            if question.window:
                return None
            clips = opening.pop() if opening else self._answer(question, language)
            if self.voice is None:
                return self._typed(clips, language, prompts)
            if clips == ["spelling"]:
                return Speller(self.items, {}, "", self.voice).spelling("surname", language, rng)
            paths = (self.audio.get(clip) or self.voice / f"{clip}.flac" for clip in clips)
            return np.concatenate(list(map(read_audio, paths)))

        return move


def _caller(row: Mapping[str, str], folder: Path) -> Caller:
    return Caller(
        row["request"],
        row["service"].lower(),
        row["given"].split(),
        row["phone"],
        {item: row[item] for item in ITEMS if row[item]},
        {clip: folder / path for clip in _CLIPS if (path := row[f"{clip}_audio"])},
        folder / row["voice"] if row["voice"] else None,
    )


def read_callers(folder: Path) -> list[Caller]:
    """From `callers.csv`, whose paths are relative to the folder."""
    path, callers, services = folder / "callers.csv", [], (CONNECT, *POLICY.services)
    for line, row in read_table(path, COLUMNS, ("request", "service", "phone")):
        callers.append(caller := _caller(row, folder))
        if not caller.request:
            raise TableError(f"{path}, line {line}: the request is blank")
        if caller.service not in ("", *services):
            raise TableError(f"{path}, line {line}: service must be one of {', '.join(services)}")
        if unknown := set(caller.given) - set(caller.items):
            raise TableError(f"{path}, line {line}: {min(unknown)} is given, and has no value")
        if caller.service and not caller.items.keys() & set(NAMES):
            raise TableError(f"{path}, line {line}: the person who is wanted needs a name")
    if not callers:
        raise TableError(f"{path}: holds no callers")
    return callers
