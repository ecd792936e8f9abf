"""The prompt file: all that the system says in a language, and callers say besides names."""

import string
import tomllib
from pathlib import Path
from string import Formatter
from typing import Annotated, Any

import msgspec
import tomli_w

from idas.tables import lines
from lexicon.language import load_language

Ways = Annotated[list[Annotated[str, msgspec.Meta(pattern=r"\w")]], msgspec.Meta(min_length=1)]
_ABOUT = """\
# Translate every text. Keep the keys, and the {fields} within a text.
# A list holds several ways to say the same thing; one is enough.

"""


class _Phrases(msgspec.Struct, forbid_unknown_fields=True):
    yes: Ways
    no: Ways
    digits: Annotated[list[Ways], msgspec.Meta(min_length=10, max_length=10)]
    fillers: list[str] = []
    double: list[str] = []
    as_in: list[str] = []
    misspelled: list[str] = []
    silent: str = ""
    groups: dict[str, list[str]] = {}
    alphabet: dict[str, list[str]] = {}


class PromptFile(msgspec.Struct, forbid_unknown_fields=True):
    prompts: dict[str, Ways]
    commands: dict[str, Ways]
    answers: dict[str, Ways]
    defaults: dict[str, str]
    phrases: _Phrases
    letters: dict[str, Ways] = {}  # Their names, as words. By default the dictionary's letters.


def _english(name: str) -> dict[str, Any]:
    return tomllib.loads((load_language("en").folder / f"{name}.toml").read_text("utf-8"))


def template() -> str:
    phrases = {key: _english("phrases")[key] for key in ("yes", "no", "digits", "double", "as_in")}
    letters = {letter: [letter.lower()] for letter in string.ascii_uppercase}
    return _ABOUT + tomli_w.dumps(_english("prompts") | {"phrases": phrases, "letters": letters})


def _fields(wording: str) -> set[str]:
    return {name for _, name, _, _ in Formatter().parse(wording) if name is not None}


def read_prompt_file(path: Path) -> PromptFile:
    english = _english("prompts")
    try:
        own = msgspec.convert(tomllib.loads("".join(lines(path))), PromptFile)
        for table, wanted in english.items():
            if missing := [key for key in wanted if key not in getattr(own, table)]:
                raise ValueError(f"[{table}] lacks {', '.join(missing)}")
        for key, (wording, *_) in english["prompts"].items():
            if any(_fields(text) != (needed := _fields(wording)) for text in own.prompts[key]):
                raise ValueError(
                    f"{key!r} needs just these fields: {', '.join(sorted(needed)) or 'none'}"
                )
    except ValueError as error:
        raise ValueError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
    return own
