"""What is known about a call while it lasts, and kept in the log afterwards."""

import io
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np
import soundfile

from acoustic.audio import RATE, Samples
from idas.directory.listing import Listing
from idas.recognition.results import Candidate

_PLAUSIBLE = 0.3


def to_flac(samples: Samples) -> bytes:
    soundfile.write(stream := io.BytesIO(), np.clip(samples, -1, 1), RATE, format="FLAC")
    return stream.getvalue()


@dataclass
class Turn:
    topic: str
    item: str
    prompt: str
    at: float  # Seconds into the call when the answer ended.
    audio: Samples = field(default_factory=lambda: np.zeros(0, np.float32), repr=False)
    keys: str = ""
    understood: str = ""
    command: bool = False  # What was understood is a command, such as "repeat".
    letters: str = ""  # As heard, if it was spelled.
    candidates: list[Candidate] = field(default_factory=list)
    stages: dict[str, float] = field(default_factory=dict)  # CPU seconds.

    def described(self) -> dict[str, Any]:
        """Everything but the audio, as JSON has it."""
        candidates = [
            {"name": c.name, "confidence": round(c.confidence, 4)} for c in self.candidates
        ]
        stages = {stage: round(seconds, 4) for stage, seconds in self.stages.items()}
        fields = {name: value for name, value in vars(self).items() if name != "audio"}
        return fields | {"at": round(self.at, 2), "candidates": candidates, "stages": stages}


@dataclass
class CallRecord:
    id: str
    line: str
    caller: str
    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: float = 0.0
    outcome: str = "abandoned"
    turns: list[Turn] = field(default_factory=list)
    events: list[dict[str, Any]] = field(default_factory=list)
    listings: list[Listing] = field(default_factory=list)

    def happened(self, event: str, *details: str) -> list[dict[str, Any]]:
        """An application may log events of the same name, so those without `details` are left."""
        return [e for e in self.events if e["event"] == event and e.keys() >= set(details)]

    def spoken_turn(self, item: str) -> int:
        """The number, from 1, of the latest turn in which the item was said; 0 if none."""
        said = (
            number
            for number, t in enumerate(self.turns, 1)
            if (t.topic, t.item) == ("say", item) and len(t.audio) and not (t.command or t.keys)
        )
        return max(said, default=0)

    @property
    def asked(self) -> str:
        """The names that the caller gave, as far as they are known."""
        names = {turn.item: "" for turn in self.turns} | {
            turn.item: turn.understood
            for turn in self.turns
            if turn.topic in ("say", "spell") and turn.item and not turn.command
            if any(candidate.confidence > _PLAUSIBLE for candidate in turn.candidates)
        }
        names |= {e["item"]: e["name"] for e in self.events if e.get("item") and e.get("name")}
        return ", ".join(str(name) for name in names.values() if name)

    @property
    def is_unserved(self) -> bool:
        """The caller gave up, or wanted a person and did not reach one."""
        connected = any(e["result"] == "connected" for e in self.happened("transfer", "result"))
        return self.outcome in ("abandoned", "message", "operator") and not connected
