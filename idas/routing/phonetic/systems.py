"""The papers' three systems: one general phone model, a mixture for each route, and two passes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from acoustic.audio import Matrix
from acoustic.mixtures import Indices
from acoustic.topology import Phones
from acoustic.training.statistics import sums_by
from idas.routing.method import Clue, Lesson, Request, Sound
from idas.routing.phonetic.lattice import Decoding
from idas.routing.phonetic.ngram import PhoneModel
from idas.routing.phonetic.salient import Found, Salient
from idas.routing.phonetic.spotting import STATES, Spotter
from idas.routing.phonetic.vectors import VectorRouter

ITERATIONS = 4
SHARE = 0.3  # Of a route's own model in its mixture: the paper's best.
_ONE_ROUTE = 0.8  # A sequence belongs to the route that has this share of its occurrences.
_FEWEST_FOR_AN_HMM = 4
_CONFIDENT = 0.95


def iterated(sounds: Sequence[Sound], iterations: int = ITERATIONS) -> PhoneModel:
    """A model of the recogniser's own output, decoded again under it. The seed is a phone loop."""
    units = sounds[0].lattice.units
    model = PhoneModel.of((sound.decoding.phones for sound in sounds), units)
    for _ in range(iterations - 1):
        model = PhoneModel.of((sound.lattice.decode(model).phones for sound in sounds), units)
    return model


@dataclass(frozen=True)
class RouteModels:
    phones: Phones  # Those of every route's model, end to end.
    ends: Indices
    units: int

    @classmethod
    def fit(cls, lesson: Lesson) -> "RouteModels":
        models = [
            iterated([request.heard for request in lesson.only(lesson.labels == route).requests])
            for route in range(lesson.routes)
        ]
        phones = [model.phones for model in models]
        return cls(np.concatenate(phones), np.cumsum(list(map(len, phones))), models[0].units)

    @cached_property
    def each(self) -> list[PhoneModel]:
        return [PhoneModel(phones, self.units) for phones in np.split(self.phones, self.ends[:-1])]


@dataclass(frozen=True)
class GeneralSystem:
    """Decodes under one model, and routes by the salient sequences in the result."""

    model: PhoneModel
    salient: Salient
    router: VectorRouter

    @classmethod
    def fit(cls, lesson: Lesson, iterations: int = ITERATIONS, lda: bool = True) -> "GeneralSystem":
        model = iterated(sounds := [request.heard for request in lesson.requests], iterations)
        return cls.on(model, [sound.lattice.decode(model) for sound in sounds], lesson.labels, lda)

    @classmethod
    def on(
        cls, model: PhoneModel, decodings: Sequence[Decoding], labels: Indices, lda: bool = True
    ) -> "GeneralSystem":
        salient = Salient.fit(strings := [decoding.phones for decoding in decodings], labels)
        counts = salient.counts([salient.find(string) for string in strings])
        return cls(model, salient, VectorRouter.fit(counts, labels, lda))

    def found(self, decoding: Decoding) -> list[Found]:
        """Its salient sequences, with their frames."""
        segments = self.salient.find(decoding.phones)
        return [(cluster, *decoding.span(first, after)) for cluster, first, after in segments]

    def first_pass(self, request: Request) -> list[Found]:
        return self.found(request.heard.lattice.decode(self.model))

    def chances(self, found: Sequence[list[Found]]) -> Matrix:
        return softmax(self.router.scores(self.salient.counts(found)), axis=1)

    def scores(self, requests: Sequence[Request]) -> Matrix:
        return self.chances([self.first_pass(request) for request in requests])

    def clues_in(self, found: list[Found], route: int) -> list[Clue]:
        centres = self.salient.sequences[self.salient.centres]
        return [Clue(self.router.pull(c, route), "", centres[c], *span) for c, *span in found]

    def clues(self, request: Request, route: int) -> list[Clue]:
        return self.clues_in(self.first_pass(request), route)


@dataclass(frozen=True)
class MixtureSystem:
    """Decodes once under each route's mixture, routes each result, and takes a vote."""

    general: GeneralSystem
    routes: RouteModels
    share: float

    @classmethod
    def fit(cls, lesson: Lesson, share: float = SHARE) -> "MixtureSystem":
        sounds = [request.heard for request in lesson.requests]
        model, routes = iterated(sounds), RouteModels.fit(lesson)
        decodings = [
            sound.lattice.decode(model, routes.each[label], share)
            for sound, label in zip(sounds, lesson.labels, strict=True)
        ]
        return cls(GeneralSystem.on(model, decodings, lesson.labels), routes, share)

    def _found(self, request: Request, own: PhoneModel) -> list[Found]:
        decoding = request.heard.lattice.decode(self.general.model, own, float(self.share))
        return self.general.found(decoding)

    def _votes(self, request: Request) -> Matrix:
        chances = self.general.chances([self._found(request, own) for own in self.routes.each])
        votes = np.bincount(chances.argmax(axis=1), minlength=len(chances))
        return (votes + chances.mean(axis=0)) / len(chances)  # Less than a vote, to break ties.

    def scores(self, requests: Sequence[Request]) -> Matrix:
        return np.array([self._votes(request) for request in requests])

    def clues(self, request: Request, route: int) -> list[Clue]:
        return self.general.clues_in(self._found(request, self.routes.each[route]), route)


@dataclass(frozen=True)
class TwoPassSystem:
    """Where the general model leaves doubt, each route's own proposes sequences to check."""

    general: GeneralSystem
    routes: RouteModels
    owners: Indices  # The route of each cluster; -1 for one that several share.
    spotter: Spotter | None = None
    least_match: float = 0.0

    @classmethod
    def fit(cls, lesson: Lesson) -> "TwoPassSystem":
        general = GeneralSystem.fit(lesson)
        found = [general.first_pass(request) for request in lesson.requests]
        table = sums_by(lesson.labels, general.salient.counts(found), lesson.routes)
        owned = table.max(axis=0) >= _ONE_ROUTE * np.maximum(table.sum(axis=0), 1)
        system = cls(general, RouteModels.fit(lesson), np.where(owned, table.argmax(axis=0), -1))
        spoken = defaultdict(list)
        for request, own in zip(lesson.requests, found, strict=True):
            for cluster, start, end in own:
                if end - start >= STATES:
                    spoken[cluster].append(request.heard.frames[start:end])
        if enough := {c: said for c, said in spoken.items() if len(said) >= _FEWEST_FOR_AN_HMM}:
            system = replace(system, spotter=Spotter.fit(enough))
        return replace(system, least_match=system._dividing_match(lesson, table))

    def _dividing_match(self, lesson: Lesson, table: Matrix) -> float:
        """The match that best parts the sequences of a call's own route from forced ones."""
        sample = np.random.default_rng(0).permutation(len(lesson.labels))[:300]
        checked = sorted(
            (match, table[lesson.labels[n], found[0]] > 0)
            for n in sample
            for match, found in self._proposals(lesson.requests[n])
        )
        if not checked:
            return 0.0
        matches, genuine = np.array(checked).T
        return float(matches[np.cumsum(np.r_[0, np.where(genuine, -1, 1)[:-1]]).argmax()])

    def _proposals(self, request: Request) -> Iterator[tuple[float, Found]]:
        if self.spotter is None:
            return
        sound, general = request.heard, self.general
        ratios = self.spotter.ratios(sound.frames)
        decodings = (sound.lattice.decode(general.model, own, 1.0) for own in self.routes.each)
        for found in {found for decoding in decodings for found in general.found(decoding)}:
            cluster, start, end = found
            if (match := self.spotter.match(ratios[start:end], cluster)) is not None:
                yield match, found

    def is_settled(self, found: list[Found]) -> bool:
        """Whether the first pass points to one route, and with confidence."""
        chances, owners = self.general.chances([found])[0], {self.owners[f[0]] for f in found}
        return owners - {-1} == {chances.argmax()} and chances.max() >= _CONFIDENT

    def _found(self, request: Request) -> list[Found]:
        if self.is_settled(first := self.general.first_pass(request)):
            return first
        kept: dict[int, Found] = {}
        for match, found in sorted(self._proposals(request)):
            if match >= self.least_match:
                kept[found[0]] = found
        return list(kept.values()) or first

    def scores(self, requests: Sequence[Request]) -> Matrix:
        return self.general.chances([self._found(request) for request in requests])

    def clues(self, request: Request, route: int) -> list[Clue]:
        return self.general.clues_in(self._found(request), route)
