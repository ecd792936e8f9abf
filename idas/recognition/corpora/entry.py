"""One recording of a corpus, whatever the corpus's format."""

import re
from dataclasses import dataclass

from acoustic.audio import Piece

_MARKS = re.compile(r"\[[^\]]*\]|<[^>]*>")


class CorpusError(ValueError):
    """A corpus that cannot be read."""


@dataclass(frozen=True)
class Entry:
    path: str
    speaker: str
    text: str
    piece: Piece | None = None

    @property
    def name(self) -> str:
        timed = self.piece and self.piece.end is not None
        return f"{self.path} at {self.piece.start:g} s" if self.piece and timed else self.path


def without_marks(text: str) -> str:
    """Transcribers mark noises and fillers as [noise] or <unk>."""
    return " ".join(_MARKS.sub(" ", text).split())
