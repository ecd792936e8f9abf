"""The aligned speech of some speakers, as a source of excerpts."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from acoustic.training.augmentation import Line
from idas.recognition.training.alignment import AlignedCorpus
from idas.recognition.training.corpus import Part
from idas.recognition.training.excerpts import Cutter, Excerpt, Pairs, Start
from lexicon.language import Language

BLOCK = 100  # Excerpts that are cut from one part in a row.
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples fall evenly between 0 and 1, however few are taken.
_BABBLE_PARTS, _NOISE_PARTS = 3, 10
_SHORTEST_WORD = 4  # Phones, for a word to test with.


@dataclass(frozen=True)
class Surroundings:
    noises: list[Part]
    share: float  # Of the excerpts, that go through a simulated line.


class Speech:
    """Rare words, and speakers who say little, are drawn more often than they occur."""

    def __init__(
        self,
        corpus: AlignedCorpus,
        speakers: Collection[str],
        language: Language,
        surroundings: Surroundings,
    ) -> None:
        self._corpus, self._chosen = corpus, frozenset(speakers)
        self._language, self._surroundings = language, surroundings
        self.speakers, self._words, self.samples = Counter[str](), Counter[str](), 0
        for number in range(len(corpus.parts)):
            pairs, starts = self._starts(number)
            self.samples += sum(len(utterance.pcm) for utterance, _ in pairs)
            self.speakers.update(pairs[n][0].entry.speaker for n, _ in starts)
            self._words.update(pairs[n][1].words[place] for n, place in starts)
        self._shares = np.array(
            [sum(self._weights(*self._starts(n))) for n in range(len(corpus.parts))]
        )

    def __len__(self) -> int:
        """The words that match their audio."""
        return self._words.total()

    def _starts(self, part: int) -> tuple[Pairs, list[Start]]:
        matching = self._corpus.matching(self._corpus.parts[part])
        pairs = [pair for pair in matching if pair[0].entry.speaker in self._chosen]
        return pairs, [
            (number, place)
            for number, (_, alignment) in enumerate(pairs)
            for place, misfit in enumerate(alignment.misfits)
            if misfit <= self._corpus.limit
        ]

    def _weights(self, pairs: Pairs, starts: list[Start]) -> list[float]:
        voices = [self.speakers[u.entry.speaker] or 1 for u, _ in pairs]
        return [
            voices[n] ** -0.35 * self._words[pairs[n][1].words[at]] ** -0.45 for n, at in starts
        ]

    def _line(self, rng: np.random.Generator) -> Line:
        noises = self._surroundings.noises
        drawn = [noises[n] for n in rng.permutation(len(noises))[:_NOISE_PARTS]]
        talkers = rng.choice(np.flatnonzero(self._shares), _BABBLE_PARTS)
        voices = [u for n in talkers for u in self._corpus.parts[n].part.utterances()]
        return Line(
            [utterance.pcm for part in drawn for utterance in part.utterances()],
            [utterance.pcm for utterance in voices if utterance.entry.speaker in self._chosen],
            self._surroundings.share,
        )

    def excerpts(self, first: int, count: int, seed: int) -> Iterator[Excerpt]:
        """A stretch of one endless sequence, so that any job can make any of it."""
        rng, edges = np.random.default_rng([seed, first]), np.cumsum(self._shares)
        line = self._line(rng)
        for start in range(first, first + count, BLOCK):
            point = (0.5 + _GOLDEN * (start // BLOCK + seed)) % 1
            pairs, starts = self._starts(int(np.searchsorted(edges, point * edges[-1], "right")))
            weights = np.array(self._weights(pairs, starts))
            cutter = Cutter(pairs, line, self._language, self._corpus.limit)
            size = min(BLOCK, first + count - start)
            for drawn in rng.choice(len(starts), size, p=weights / weights.sum()):
                yield cutter.any_from(starts[drawn], rng)

    def words(self, count: int, seed: int) -> Iterator[Excerpt]:
        """Up to `count` whole words, to test with. None is taken twice."""
        rng, drawn = np.random.default_rng(seed), list[tuple[float, int, Start]]()
        for part in np.flatnonzero(self._shares).tolist():
            pairs, starts = self._starts(part)
            for (n, place), weight in zip(starts, self._weights(pairs, starts), strict=True):
                if pairs[n][1].word_of_phone.count(place) >= _SHORTEST_WORD:
                    drawn.append((rng.exponential() / weight, part, (n, place)))
            drawn = sorted(drawn)[:count]
        line = self._line(rng)
        for part in sorted({part for _, part, _ in drawn}):
            cutter = Cutter(self._starts(part)[0], line, self._language, self._corpus.limit)
            words = (cutter.word(start, rng) for _, own, start in drawn if own == part)
            yield from (word for word in words if word.text)
