"""The router that programs use: a request in, a route and the reasons for it out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np

from acoustic.audio import FRAME, Samples
from idas.routing.catalogue import METHODS
from idas.routing.fusion import Fusion, Plan, chances
from idas.routing.method import Clue, Request
from idas.routing.model import Model, ModelError
from idas.routing.senses import Senses, Speech, sound_of, typed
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
        self._reads = {METHODS[name].reads for name in own.for_speech.methods}

    def save(self, out: str | Path) -> None:
        self.model.save(Path(out))

    def warm_up(self) -> None:
        """Load every model that speech needs now, so that no caller waits for it."""
        self._route_speech(_SAMPLE, Plan(self.description.for_speech.full))

    def _decide(self, requests: list[Request], fusion: Fusion) -> list[Decision]:
        if not requests:
            return []
        scores = {name: self.model.methods[name].scores(requests) for name in fusion.weights}
        garbage, labels = self.description.garbage_label, self.description.labels
        logits, decisions = fusion.logits(scores, garbage), []
        for request, row, best, given in zip(
            requests, chances(logits)[:, :-1], *fusion.decide(logits), strict=True
        ):
            order, shares = np.argsort(-row, kind="stable").tolist(), row.tolist()
            ranked = {labels[n]: shares[n] for n in order if n != garbage}
            route = labels[best] if given else None
            decisions.append(Decision(route, shares[best], ranked, request))
        return decisions

    def _follow(
        self,
        plan: Plan,
        requests: list[Request],
        complete: Callable[[list[Request]], list[Request]],
    ) -> list[Decision]:
        """`complete` adds what the quick methods do without."""
        hasty = enumerate(self._decide(requests, plan.quick) if plan.quick else ())
        decisions = {n: decision for n, decision in hasty if decision.confidence > plan.enough}
        left = [n for n in range(len(requests)) if n not in decisions]
        careful = self._decide(complete([requests[n] for n in left]), plan.full)
        decisions.update(zip(left, careful, strict=True))
        return [decisions[n] for n in range(len(requests))]

    def _route_speech(self, speech: Speech, plan: Plan) -> Decision:
        senses, by_sound = self._senses, "sound" in self._reads
        if by_sound and self.description.phone_recogniser != senses.phone_recogniser:
            raise ModelError("the routing model learned from another recogniser: train it again")
        if by_sound or isinstance(speech, tuple | PathLike) or not speech.encoded:
            heard = senses.hear(speech)
        else:
            heard = speech  # Any neural recogniser's encoding will do for a transcript.
        if heard is None:
            return Decision()
        if not by_sound:
            return self._route_texts([senses.transcribe(heard)], plan, 1)[0]

        def transcribed(requests: list[Request]) -> list[Request]:
            if "text" not in self._reads:
                return requests
            return senses.read([replace(r, text=senses.transcribe(heard)) for r in requests])

        return self._follow(plan, [Request(sound=sound_of(heard))], transcribed)[0]

    def _route_texts(self, texts: Sequence[str], plan: Plan, jobs: int) -> list[Decision]:
        usable = {n: request for n, request in enumerate(map(typed, texts)) if words(request.text)}
        found = self._follow(plan, list(usable.values()), partial(self._senses.read, jobs=jobs))
        decisions = dict(zip(usable, found, strict=True))
        return [decisions.get(n) or Decision() for n in range(len(texts))]

    def route_all(self, sentences: Sequence[str], jobs: int = 1) -> list[Decision]:
        """The same as routing each, and faster."""
        if plan := self.description.for_text:
            return self._route_texts(sentences, plan, jobs)
        if any(sentences):
            raise ModelError("this model learned from sounds alone, so it cannot route text")
        return [Decision() for _ in sentences]

    def route(self, request: "str | Speech") -> Decision:
        """A string is a sentence. Speech is a `Path`, or a pair of samples and their rate."""
        if isinstance(request, str):
            return self.route_all([request])[0]
        return self._route_speech(request, self.description.for_speech)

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
