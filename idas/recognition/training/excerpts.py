"""Cuts aligned speech into clips that look like answers: short, alone, and on a telephone line."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from acoustic.audio import FRAME, RATE, Samples
from acoustic.mixtures import Indices
from acoustic.topology import SILENCE, Phones, expand
from acoustic.training.augmentation import Line, line_sound
from idas.recognition.training.alignment import Alignment, is_spelling, misfit_limit
from idas.recognition.training.corpus import Utterance
from lexicon.language import Language

_LONGEST = 250  # Frames.
_NO_SPEECH, _PART_OF_A_WORD = 0.015, 0.15  # Shares of the clips.


@dataclass(frozen=True)
class Excerpt:
    samples: Samples
    phones: Phones  # With the pauses inside, but no silence at either end.
    contexts: Indices  # (frames, 4): the row of `expand` that each frame belongs to.
    text: str  # Empty unless the clip holds whole words.
    speaker: str


class Cutter:
    """Draws excerpts so that rare words and speakers with little speech are heard more often.

    With `single_words`, every excerpt is one whole word, as a test should be.
    """

    def __init__(
        self,
        pairs: Sequence[tuple[Utterance, Alignment]],
        line: Line,
        language: Language,
        single_words: bool = False,
    ) -> None:
        self._pairs, self._line, self._language = pairs, line, language
        self._single_words = single_words
        self._limit = misfit_limit([alignment for _, alignment in pairs])
        shortest = 4 if single_words else 1
        self._starts = [
            (number, place)
            for number, (_, alignment) in enumerate(pairs)
            for place, misfit in enumerate(alignment.misfits)
            if misfit <= self._limit and alignment.word_of_phone.count(place) >= shortest
        ]
        said = [(pairs[n][0].speaker, pairs[n][1].words[place]) for n, place in self._starts]
        speakers, texts = Counter(s for s, _ in said), Counter(word for _, word in said)
        self._cumulative = np.cumsum([speakers[s] ** -0.35 * texts[w] ** -0.45 for s, w in said])

    def __len__(self) -> int:
        return len(self._starts)

    def _span(self, alignment: Alignment, word: int, rng: np.random.Generator) -> tuple[int, int]:
        """The first phone and the one after the last."""
        owners = np.array(alignment.word_of_phone)
        first, last = (int(at) for at in np.flatnonzero(owners == word)[[0, -1]])
        if self._single_words:
            return first, last + 1
        wanted = rng.choice([3, 3, 4, 4, 5, 6, 8, 12])
        if is_spelling(alignment.words, self._language):
            wanted *= 2
        elif rng.random() < _PART_OF_A_WORD:
            # Pieces of words are new words, so the net cannot get by on remembering a vocabulary.
            first = int(rng.integers(first, last + 1))
            pauses = np.flatnonzero(np.r_[owners[first:], -1] < 0)
            return first, first + min(wanted + 1, pauses[0])
        for following in range(word + 1, len(alignment.words)):
            if last + 1 - first >= wanted or alignment.misfits[following] > self._limit:
                break
            last = int(np.flatnonzero(owners == following)[-1])
        return first, last + 1

    def _no_speech(self, rng: np.random.Generator) -> Excerpt:
        frames = int(rng.integers(25, 80))
        make = line_sound if rng.random() < 0.5 else self._line.noise
        samples = self._line(make(frames * FRAME, rng), slice(None), rng)
        return Excerpt(samples, np.zeros(0, np.uint8), np.zeros((frames, 4), np.int64), "", "")

    def __call__(self, rng: np.random.Generator) -> Excerpt:
        if rng.random() < _NO_SPEECH and not self._single_words:
            return self._no_speech(rng)
        drawn = np.searchsorted(self._cumulative, rng.random() * self._cumulative[-1])
        number, word = self._starts[drawn]
        utterance, alignment = self._pairs[number]
        first, end = self._span(alignment, word, rng)
        all_phones = np.array(alignment.phones, np.uint8)
        first_steps = np.flatnonzero(np.r_[expand(all_phones)[:, 3], 0] == 0)
        times = np.r_[0, np.cumsum(alignment.durations)]
        begins = times[first_steps]
        if begins[end] - begins[first] > _LONGEST:
            return self._no_speech(rng)
        # A recorded pause beside the words is kept: it holds their natural onset and decay.
        before = begins[first] - begins[first - 1] if first and not all_phones[first - 1] else 0
        after = begins[end + 1] - begins[end] if SILENCE in all_phones[end : end + 1] else 0
        lead, tail = (rng.integers(2, 16, 2) * rng.choice([1, 2], 2, p=[0.9, 0.1])) * FRAME
        start, stop = begins[first] * FRAME, begins[end] * FRAME
        low = max(0, start - min(before * FRAME, lead) + int(rng.integers(-FRAME, FRAME // 2)))
        high = stop + min(after * FRAME, tail) + int(rng.integers(-FRAME // 2, FRAME))
        cut = utterance.samples(low, high)
        cut *= np.minimum(1, np.minimum(np.arange(len(cut)), np.arange(len(cut))[::-1]) / 40)
        clip = np.pad(cut, (max(0, lead - (start - low)), max(0, tail - (high - stop))))
        onset = max(0, lead - (start - low)) + start - low

        speed = float(np.clip(rng.normal(1, 0.08), 0.8, 1.2)) if not self._single_words else 1.0
        clip = soxr.resample(clip, RATE * speed, RATE)
        clip = clip[: len(clip) // FRAME * FRAME]
        centres = ((np.arange(len(clip) // FRAME) + 0.5) * FRAME * speed - onset + start) / FRAME
        own_times = times[first_steps[first] : first_steps[end] + 1]
        phones = all_phones[first:end]
        rows = np.pad(expand(phones), ((1, 1), (0, 0)))
        speech = slice(int(onset / speed), int((onset + stop - start) / speed))
        owners = [-1, *alignment.word_of_phone, -1]
        whole = owners[first] != owners[first + 1] and owners[end] != owners[end + 1]
        text = " ".join(alignment.words[word : owners[end] + 1]) if whole else ""
        contexts = rows[np.searchsorted(own_times, centres)]
        return Excerpt(self._line(clip, speech, rng), phones, contexts, text, utterance.speaker)
