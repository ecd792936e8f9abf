"""A simulated caller, who answers what is asked from recordings and refuses wrong names."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acoustic.audio import RATE, Samples, read_audio
from idas.dialogue.prompts import Prompts
from idas.tables import read_table
from idas.telephony.line import HangUp, Question
from idas.telephony.scripted import Keys, Move
from lexicon.language import Language
from lexicon.pronunciation import pronounce
from spelling.keypad import END, keys_for
from spelling.mistakes import with_a_mistake
from spelling.names import letters_of

ITEMS = ("city", "surname", "first_name", "company", "street")
COLUMNS = (*ITEMS, *(f"{name}_audio" for name in (*ITEMS, "yes", "no")), "phone", "voice")
_MISTAKES = 0.2  # Of the spellings.


@dataclass(frozen=True)
class Caller:
    items: dict[str, str]
    audio: dict[str, Path]  # For the items, and for yes and no.
    phone: str  # Blank if the person is unlisted.
    voice: Path  # A folder with a FLAC file for each letter, and for "person" and "company".

    @property
    def kind(self) -> str:
        return "company" if "company" in self.items else "person"

    @property
    def listed(self) -> bool:
        return bool(self.phone)

    def spelling(self, item: str, language: Language, rng: random.Random) -> Samples:
        letters = letters_of(self.items[item], language)
        if rng.random() < _MISTAKES:
            letters = with_a_mistake(letters, language, rng)
        speech = np.concatenate([read_audio(self.voice / f"{letter}.flac") for letter in letters])
        hiss = np.random.default_rng(0).normal(0, speech.std() / 30, len(speech) + RATE // 2)
        return (np.pad(speech, RATE // 4) + hiss).astype(np.float32)

    def _agrees(self, question: Question, language: Language) -> bool:
        """A name that is spelled back must have the right letters; any other, the right sound."""
        spelled = any(part.kind == "letters" for part in question.speech.parts)
        for item, offered in question.offered.items():
            pair = [
                offered,
                "".join(
                    c for c in self.items.get(item, "-") if item != "street" or not c.isdigit()
                ),
            ]
            heard, wanted = (
                ([letters_of(n, language)] for n in pair) if spelled else pronounce(pair, language)
            )
            if heard[0].replace(" ", "") not in {way.replace(" ", "") for way in wanted}:
                return False
        return bool(question.offered)

    def script(
        self, language: Language, prompts: Prompts, rng: random.Random
    ) -> Callable[[Question], Move]:
        def move(question: Question) -> Move:
            if question.topic in ("next", "record"):
                raise HangUp
            if question.topic == "kind":
                return self.voice / f"{self.kind}.flac"
            if question.topic in ("confirm", "which_spelling"):
                return self.audio["yes" if self._agrees(question, language) else "no"]
            if question.item not in self.audio:
                return prompts.commands["unknown"][0]
            if question.speech.text in prompts.wordings["keypad"]:
                return Keys(keys_for(self.items[question.item]) + END)
            return (
                self.spelling(question.item, language, rng)
                if question.topic == "spell"
                else self.audio[question.item]
            )

        return move


def read_callers(folder: Path) -> list[Caller]:
    """From `callers.csv`, whose paths are relative to the folder."""
    return [
        Caller(
            {item: row[item] for item in ITEMS if row[item]},
            {
                name.removesuffix("_audio"): folder / path
                for name, path in row.items()
                if name.endswith("_audio") and path
            },
            row["phone"],
            folder / row["voice"],
        )
        for _, row in read_table(
            folder / "callers.csv", COLUMNS, ("phone", "voice", "yes_audio", "no_audio")
        )
    ]
