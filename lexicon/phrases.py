"""What callers say besides names: replies, digits and the words that go with spelling."""

import tomllib
from dataclasses import dataclass
from functools import cache

from lexicon.language import Language


@dataclass(frozen=True)
class Phrases:
    """The contents of `data/<code>/phrases.toml`, whose comments explain the fields."""

    yes: list[str]
    no: list[str]
    digits: list[list[str]]
    fillers: list[str]
    double: list[str]
    as_in: list[str]
    misspelled: list[str]
    silent: str
    groups: dict[str, list[str]]
    alphabet: dict[str, list[str]]


@cache
def load_phrases(language: Language) -> Phrases:
    return Phrases(**tomllib.loads((language.folder / "phrases.toml").read_text("utf-8")))
