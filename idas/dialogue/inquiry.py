"""Chooses the listing that explains every item at once.

Items are taken in order. The few likeliest ways to read the earlier ones narrow and weight the
list for the next, and each reading is rescored by how well it accounts for that answer. The rest
of the probability is for a listing that the directory lacks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from idas.dialogue.evidence import Chances, Item, recognise
from idas.directory.directory import Directory
from idas.directory.index import NameIndex
from idas.recognition.hearing import Heard
from idas.recognition.pipeline import hurried
from idas.recognition.recognizer import Recognizer
from idas.recognition.vocabulary import Vocabulary

Reading = tuple[tuple[str, int], ...]  # Each item, with the id of its name.
_ELSEWHERE = 0.05  # The prior that a name is in the directory, but not with the earlier items.
_READINGS, _IN_A_HURRY, _NEGLIGIBLE = 20, 5, 1e-4
_PAIRS, _PHONES_IN_A_PAIR = 2000, 8


@dataclass(frozen=True)
class Step:
    state: tuple[object, ...]
    index: NameIndex
    readings: dict[Reading, float]
    likelihoods: Chances  # Of each form.
    strays: Chances  # The probability of each name being meant although it fits no reading.
    stray_growth: float  # By how much this answer scales the strays of the earlier items.


@dataclass(frozen=True)
class Conclusion:
    """The likeliest reading, with all those that sound the same."""

    readings: list[Reading]
    probability: float
    names: dict[str, str]  # Each item as the caller said it.


@dataclass
class Inquiry:
    directory: Directory
    recognizer: Recognizer
    items: list[Item]
    refused: set[Reading] = field(default_factory=set)
    _steps: list[Step] = field(default_factory=list)

    def _known(self) -> list[Item]:
        return [item for item in self.items if item.is_known]

    def _solve(self) -> list[Step]:
        known = self._known()
        del self._steps[len(known) :]
        indexes = self.directory.indexes(item.name for item in known)
        for number, (item, index) in enumerate(zip(known, indexes, strict=True)):
            state = item.name, *item.state
            if any(
                s.state != state or s.index is not index for s in self._steps[number : number + 1]
            ):
                del self._steps[number:]
            if number == len(self._steps):
                readings: dict[Reading, float] = self._steps[-1].readings if number else {(): 1.0}
                self._steps.append(self._step(item, state, index, readings))
        return self._steps

    def _step(
        self, item: Item, state: tuple[object, ...], index: NameIndex, earlier: dict[Reading, float]
    ) -> Step:
        # A cell is a reading with one of the names that go with it.
        narrowed, chance = self.directory.counts(item.name, earlier), np.array([*earlier.values()])
        rows = np.repeat(np.arange(len(earlier)), [len(own.places) for own in narrowed])
        places = np.concatenate([rows[:0], *(own.places for own in narrowed)])
        shares = np.concatenate(
            [chance[:0], *(own.listings / own.listings.sum(dtype="f8") for own in narrowed)]
        )
        local = shares * chance[rows] * (1 - _ELSEWHERE)
        stray = 1 - local.sum()
        # A name that goes with a reading is no stray of that reading.
        unexplained = stray - _ELSEWHERE * np.bincount(places, chance[rows], len(index))
        anywhere = np.maximum(unexplained, 0) * index.counts / index.counts.sum()
        priors = index.to_forms(np.bincount(places, local, len(index)) + anywhere)
        chances = item.chances(self.recognizer, index.vocabulary.weighted(priors))
        likelihoods = chances / priors
        by_name = index.to_names(likelihoods)
        joint, before = local * by_name[places], list(earlier)
        heard = np.flatnonzero(joint)
        readings = {
            (*before[rows[cell]], (item.name, int(index.ids[places[cell]]))): float(joint[cell])
            for cell in heard[
                np.argsort(-joint[heard])[: _IN_A_HURRY if hurried.get()() else _READINGS]
            ]
        }
        if item.name == "surname" and not item.result.accepted:
            pairs = self._two_surnames(item, index, index.vocabulary.weighted(priors), earlier)
            if sum(pairs.values()) > max(0.5, chances.sum()):
                readings, anywhere = pairs, np.zeros_like(anywhere)
                own = np.isin(index.form_ids, [dict(reading)["surname"] for reading in pairs])
                likelihoods = own.astype(np.float64)
        floor = _NEGLIGIBLE * max(readings.values(), default=0)
        readings = {reading: p for reading, p in readings.items() if p > floor}
        return Step(
            state,
            index,
            readings,
            likelihoods,
            anywhere * by_name,
            max(0, 1 - sum(readings.values())) / stray,
        )

    def _two_surnames(
        self, item: Item, index: NameIndex, surnames: Vocabulary, earlier: dict[Reading, float]
    ) -> dict[Reading, float]:
        """The readings if the caller gave both: pairs whose first starts the utterance."""
        said = item.spoken
        if self.directory.customs.surnames < 2 or item.spelled or item.allowed or said is None:
            return {}
        if isinstance(said, Heard):
            if len(said.phones) < _PHONES_IN_A_PAIR:
                return {}
            starts = index.form_ids[self.recognizer.pipeline.beginnings(said, surnames)].tolist()
        else:
            starts = [
                self.directory.customs.number(
                    "surname", self.directory.customs.split_surnames(said)[0]
                )
            ]
        priors: dict[Reading, float] = {}
        for reading, probability in earlier.items():
            total = self.directory.counts("surname", [reading])[0].listings.sum()
            given = {name: [number] for name, number in reading} | {"surname": starts}
            for first, second, count in self.directory.count(("surname", "second_surname"), given):
                if second:
                    priors[*reading, ("surname", first), ("second_surname", second)] = (
                        probability * count / total
                    )
        pairs = sorted(priors, key=priors.__getitem__, reverse=True)[:_PAIRS]
        places = index.places([[number for _, number in reading[-2:]] for reading in pairs])
        texts: dict[str, dict[Reading, float]] = {}
        for reading, (first, second) in zip(pairs, places, strict=True):
            if min(first, second) >= 0 and index.names[first] not in item.refused:
                texts.setdefault(f"{index.names[first]} {index.names[second]}", {})[reading] = (
                    priors[reading]
                )
        if not texts:
            return {}
        vocabulary = Vocabulary(
            {t: sum(own.values()) for t, own in texts.items()}, self.directory.language.code
        )
        result, trust = recognise(self.recognizer, said, vocabulary), sum(earlier.values())
        return {
            reading: trust * candidate.probability * prior / sum(texts[candidate.name].values())
            for candidate in result.candidates[:_READINGS]
            for reading, prior in texts[candidate.name].items()
        }

    def _final(self) -> tuple[dict[Reading, float], float]:
        """The readings that have not been refused, and the scale that makes up for the others."""
        readings = self._solve()[-1].readings if self._known() else {}
        scale = 1 / max(
            1e-9, 1 - sum(p for reading, p in readings.items() if reading in self.refused)
        )
        return {r: p * scale for r, p in readings.items() if r not in self.refused}, scale

    def chances(self, item: Item) -> Chances:
        """The probability of each form in the item's list, given everything that has been said."""
        if not item.is_known:
            return np.zeros(len(self.directory.index(item.name).forms))
        (readings, scale), steps = self._final(), self._steps[self._known().index(item) :]
        index = steps[0].index

        def by_name(weights: dict[Reading, float]) -> Chances:
            places = index.places([dict(reading)[item.name] for reading in weights])
            return np.bincount(places + 1, list(weights.values()), len(index) + 1)[1:].astype(
                np.float64
            )

        strays = steps[0].strays
        for before, step in pairwise(steps):
            strays = (strays + _ELSEWHERE * by_name(before.readings)) * step.stray_growth
        likelihoods = steps[0].likelihoods
        names = (by_name(readings) + strays * scale) / np.maximum(
            index.to_names(likelihoods), 1e-300
        )
        return likelihoods * index.to_forms(names)

    def conclude(self) -> Conclusion | None:
        if not (readings := self._final()[0]):
            return None
        best, names = dict(max(readings, key=readings.__getitem__)), {}
        for item, step in zip(self._known(), self._steps, strict=True):
            index = step.index
            form = index.forms[
                int((step.likelihoods * index.to_forms(index.ids == best[item.name])).argmax())
            ]
            sounding = np.zeros(len(index.forms))
            sounding[index.vocabulary.homophones(form)] = 1
            alike = set(index.ids[index.to_names(sounding * step.likelihoods) > 0].tolist())
            readings = {r: p for r, p in readings.items() if dict(r)[item.name] in alike}
            names[item.name] = form
        if second := best.get("second_surname"):
            index = self.directory.index("surname")
            names["second_surname"] = index.names[int(index.places(second))]
            readings = {r: p for r, p in readings.items() if dict(r)["second_surname"] == second}
        floor = 0.02 * max(readings.values(), default=0)
        likely: Sequence[Reading] = sorted(readings, key=readings.__getitem__, reverse=True)
        return Conclusion([r for r in likely if readings[r] > floor], sum(readings.values()), names)
