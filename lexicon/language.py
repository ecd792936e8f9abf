"""A language as data: its phones, spelling rules, dictionary and letter names."""

import tomllib
import zlib
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from lexicon.folders import folders

if TYPE_CHECKING:
    from lexicon.trie import Symbols

PAUSE = " "
STRESS = "ˈ"
SECONDARY_STRESS = "ˌ"


@dataclass(frozen=True, eq=False)
class Language:
    """The contents of `data/<code>/language.toml`, whose comments explain the fields.

    A pronunciation is a string with one character a phone, and a space where a pause may fall.
    """

    code: str
    name: str
    phones: str
    letters: dict[str, list[str]]
    own_letters: str = ""
    accented_letters: str = ""
    accents: str = ""
    dictionary: str = ""
    letter_to_sound: str = ""
    lower_case_words: list[str] = field(default_factory=list)
    rules: list[list[str]] = field(default_factory=list)
    dialects: list[list[list[str]]] = field(default_factory=list)
    merged: dict[str, str] = field(default_factory=dict)
    symbols: dict[str, str] = field(default_factory=dict)
    abbreviations: dict[str, str] = field(default_factory=dict)
    dictionary_phones: dict[str, str] = field(default_factory=dict)

    def __reduce__(self) -> tuple[object, tuple[str]]:
        """Caches go by identity, so another process must get its own one, and not a copy."""
        return load_language, (self.code,)

    @property
    def folder(self) -> Path:
        return folders()[self.code]

    @cached_property
    def version(self) -> int:
        """Changes with anything that a pronunciation depends on."""
        names = filter(None, ("language.toml", self.accents, self.dictionary, self.letter_to_sound))
        return zlib.crc32(b"".join((self.folder / name).read_bytes() for name in names))

    def symbol(self, phone: str) -> str:
        """A phone as the dictionary writes it, if it has one."""
        return next((s for s, own in self.dictionary_phones.items() if own == phone), phone)

    @property
    def units(self) -> str:
        """What has an acoustic model: silence, which is number 0, and then the phones."""
        return PAUSE + self.phones

    @cached_property
    def _numbers(self) -> dict[int, int]:
        return {ord(unit): number for number, unit in enumerate(self.units)}

    @cached_property
    def _plain(self) -> dict[int, str | None]:
        return str.maketrans({**self.merged, STRESS: None, SECONDARY_STRESS: None})

    def encode(self, pronunciation: str) -> "Symbols":
        """The number of each phone in `units`."""
        import numpy as np  # A typed lookup needs a language, and starts sooner without this.

        return np.frombuffer(pronunciation.translate(self._numbers).encode("latin-1"), np.uint8)

    def plain(self, transcription: str) -> str:
        """A transcription without the stress and detail that the recogniser ignores."""
        return transcription.translate(self._plain)


@cache
def load_language(code: str) -> Language:
    if code not in (known := folders()):
        raise ValueError(f"unknown language {code!r}: choose from {', '.join(known)}")
    return Language(code, **tomllib.loads((known[code] / "language.toml").read_text("utf-8")))
