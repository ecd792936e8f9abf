"""The router that programs use: a request in, a route and the reasons for it out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from acoustic.audio import FRAME, Samples
from idas.routing.catalogue import METHODS
from idas.routing.fusion import Fusion, chances
from idas.routing.method import Clue, Request
from idas.routing.model import Model, ModelError
from idas.routing.senses import Senses, Speech
from idas.routing.terms import words
from lexicon.language import load_language

_SAMPLE = Path(__file__).parents[1] / "demo" / "en" / "city.flac"
_AROUND = 3  # Frames on each side of a snippet.
_FAINTEST = 0.2  # Of the strongest clue of its kind.


@dataclass(frozen=True)
class Decision:
    route: str | None = None  # None if no route fits.
    confidence: float = 0.0  # The probability of the likeliest route, given or not.
    chances: dict[str, float] = field(default_factory=dict)  # Of every route, the likeliest first.
    request: Request = field(default=Request(), repr=False)

    @property
    def text(self) -> str:
        """As typed, or as transcribed; blank if the sounds sufficed."""
        return self.request.text


@dataclass(frozen=True)
class Reason:
    term: str  # Words, or phones between slashes.
    weight: float  # As a share of the strongest of its kind.
    snippet: Samples | None = field(default=None, repr=False)  # The phones' sound, at 8 kHz.


def _overlap(one: Clue, other: Clue) -> bool:
    shared_words = set(one.words.split()) & set(other.words.split())
    return bool(shared_words) or (one.start < other.end and other.start < one.end)


def _strongest(clues: list[Clue], count: int) -> list[Clue]:
    kept: list[Clue] = []
    for clue in sorted(clues, key=lambda clue: -clue.weight):
        faint = clue.weight <= (_FAINTEST * kept[0].weight if kept else 0)
        if not faint and not any(_overlap(clue, other) for other in kept):
            kept.append(clue)
    return kept[:count]


class Router:
    """It may be shared between threads. `whisper` is a folder with Whisper-small's files."""

    def __init__(self, model: Model | str | Path, whisper: Path | None = None) -> None:
        self.model = model if isinstance(model, Model) else Model.load(Path(model))
        self.description = own = self.model.description
        self.routes = [label for label in own.labels if label != own.garbage]
        self._senses = Senses(own.language, own.profile, own.encoder, whisper)
        self._reads = {METHODS[name].reads for name in own.for_speech.weights}

    def save(self, out: str | Path) -> None:
        self.model.save(Path(out))

    def warm_up(self) -> None:
        """Load every model that speech needs now, so that no caller waits for it."""
        self.route(_SAMPLE)

    def _listen(self, speech: Speech) -> Request | None:
        learned = self.description.phone_recogniser
        if "sound" in self._reads and learned != self._senses.phone_recogniser:
            raise ModelError("the routing model learned from another recogniser: train it again")
        return self._senses.listen(speech, "text" in self._reads, "sound" in self._reads)

    def _decide(self, requests: list[Request], fusion: Fusion | None, jobs: int) -> list[Decision]:
        if not requests:
            return []
        if fusion is None:
            raise ModelError("this model learned from sounds alone, so it cannot route text")
        if any(METHODS[name].reads == "text" for name in fusion.weights):
            requests = self._senses.read(requests, jobs)
        scores = {name: self.model.methods[name].scores(requests) for name in fusion.weights}
        garbage, labels = self.description.garbage_label, self.description.labels
        logits, decisions = fusion.logits(scores, garbage), []
        for request, row, best, given in zip(
            requests, chances(logits)[:, :-1], *fusion.decide(logits), strict=True
        ):
            order, shares = np.argsort(-row, kind="stable").tolist(), row.tolist()
            ranked = {labels[n]: shares[n] for n in order if n != garbage}
            decisions.append(
                Decision(labels[best] if given else None, shares[best], ranked, request)
            )
        return decisions

    def route_all(self, given: Sequence["str | Speech"], jobs: int = 1) -> list[Decision]:
        """As `route`, and faster for many sentences."""
        requests = [Request(one) if isinstance(one, str) else self._listen(one) for one in given]
        usable = {n: r for n, r in enumerate(requests) if r and (r.sound or words(r.text))}
        decisions: dict[int, Decision] = {}
        for typed, fusion in (
            (True, self.description.for_text),
            (False, self.description.for_speech),
        ):
            own = {n: r for n, r in usable.items() if isinstance(given[n], str) == typed}
            decisions.update(zip(own, self._decide(list(own.values()), fusion, jobs), strict=True))
        return [decisions.get(n) or Decision() for n in range(len(given))]

    def route(self, request: "str | Speech") -> Decision:
        """A string is a sentence. Speech is a `Path`, or a pair of samples and their rate."""
        return self.route_all([request])[0]

    def explain(self, decision: Decision, count: int = 3) -> list[Reason]:
        """The words and the sounds that count most towards the likeliest route."""
        if not decision.chances:
            return []
        request, reasons = decision.request, []
        route = self.description.labels.index(next(iter(decision.chances)))
        for reads, present in ("text", request.text), ("sound", request.sound):
            methods = (m for n, m in self.model.methods.items() if METHODS[n].reads == reads)
            found = (_strongest(m.clues(request, route), count) for m in methods if present)
            clues = next(filter(None, found), [])
            reasons += [self._reason(clue, clues[0].weight, request) for clue in clues]
        return reasons

    def _reason(self, clue: Clue, strongest: float, request: Request) -> Reason:
        if clue.words:
            return Reason(clue.words, clue.weight / strongest)
        units = load_language(self.description.language).units
        first, after = max(0, clue.start - _AROUND), clue.end + _AROUND
        return Reason(
            f"/{''.join(units[phone] for phone in clue.phones)}/",
            clue.weight / strongest,
            request.heard.samples[first * FRAME : after * FRAME],
        )
