"""What is known about a call while it lasts, and kept in the log afterwards."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from acoustic.audio import Samples
from idas.directory.listing import Listing
from idas.recognition.results import Candidate


@dataclass
class Turn:
    topic: str
    item: str
    prompt: str
    at: float  # Seconds into the call when the answer ended.
    audio: Samples = field(default_factory=lambda: np.zeros(0, np.float32), repr=False)
    keys: str = ""
    understood: str = ""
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
