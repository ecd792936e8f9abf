"""Something to say, in the parts that are synthesised and cached one by one."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Part:
    text: str
    kind: Literal["words", "letters", "digits", "tone"] = "words"
    recording: Path | None = None  # Played in place of the text.
    pause: float = 0.0  # Seconds after it.


@dataclass(frozen=True)
class Speech:
    text: str
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, text: str) -> "Speech":
        return cls(text, (Part(text),))

    @classmethod
    def spelled(cls, letters: str) -> "Speech":
        return cls("-".join(letters), tuple(Part(letter, "letters") for letter in letters))

    def __add__(self, other: "Speech") -> "Speech":
        return Speech(f"{self.text} {other.text}".strip(), self.parts + other.parts)


SILENCE = Speech("", ())
TONE = Speech("", (Part("", "tone"),))
