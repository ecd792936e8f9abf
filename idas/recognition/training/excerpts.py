"""Cuts aligned speech into clips that look like answers: short, alone, and on a telephone line."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from acoustic.audio import FRAME, RATE, Samples
from acoustic.mixtures import Indices
from acoustic.topology import SILENCE, Phones, expand
from acoustic.training.augmentation import Line, line_sound
from idas.recognition.training.corpus import Utterance
from idas.recognition.training.transcripts import Alignment, is_spelling
from lexicon.language import Language

Pairs = Sequence[tuple[Utterance, Alignment]]
Start = tuple[int, int]  # The number of a pair, and of a word in it.
_LONGEST = 250  # Frames.
_NO_SPEECH, _PART_OF_A_WORD = 0.015, 0.15  # Shares of the clips.


@dataclass(frozen=True)
class Excerpt:
    samples: Samples
    phones: Phones  # With the pauses inside, but no silence at either end.
    contexts: Indices  # (frames, 4): the row of `expand` that each frame belongs to.
    text: str  # Empty unless the clip holds whole words.
    speaker: str


@dataclass(frozen=True)
class Cutter:
    pairs: Pairs
    line: Line
    language: Language
    limit: float  # No excerpt goes on into a word with a greater misfit.

    def _span(self, alignment: Alignment, word: int, rng: np.random.Generator) -> tuple[int, int]:
        """The first phone and the one after the last."""
        owners = np.array(alignment.word_of_phone)
        first, last = (int(at) for at in np.flatnonzero(owners == word)[[0, -1]])
        wanted = rng.choice([3, 3, 4, 4, 5, 6, 8, 12])
        if is_spelling(alignment.words, self.language):
            wanted *= 2
        elif rng.random() < _PART_OF_A_WORD:
            # Pieces of words are new words, so the net cannot get by on remembering a vocabulary.
            first = int(rng.integers(first, last + 1))
            pauses = np.flatnonzero(np.r_[owners[first:], -1] < 0)
            return first, first + min(wanted + 1, pauses[0])
        for following in range(word + 1, len(alignment.words)):
            if last + 1 - first >= wanted or alignment.misfits[following] > self.limit:
                break
            last = int(np.flatnonzero(owners == following)[-1])
        return first, last + 1

    def _no_speech(self, rng: np.random.Generator) -> Excerpt:
        frames = int(rng.integers(25, 80))
        make = line_sound if rng.random() < 0.5 else self.line.noise
        samples = self.line(make(frames * FRAME, rng), slice(None), rng)
        return Excerpt(samples, np.zeros(0, np.uint8), np.zeros((frames, 4), np.int64), "", "")

    def any_from(self, start: Start, rng: np.random.Generator) -> Excerpt:
        """A few words or a piece of one, at a random speed; or now and then no speech."""
        if rng.random() < _NO_SPEECH:
            return self._no_speech(rng)
        span = self._span(self.pairs[start[0]][1], start[1], rng)
        return self._cut(start, *span, round(min(max(rng.normal(1, 0.08), 0.8), 1.2), 2), rng)

    def word(self, start: Start, rng: np.random.Generator) -> Excerpt:
        owners = self.pairs[start[0]][1].word_of_phone
        first = owners.index(start[1])
        return self._cut(start, first, first + owners.count(start[1]), 1.0, rng)

    def _cut(
        self, at: Start, first: int, end: int, speed: float, rng: np.random.Generator
    ) -> Excerpt:
        (utterance, alignment), word = self.pairs[at[0]], at[1]
        all_phones = np.array(alignment.phones, np.uint8)
        first_steps, times = alignment.steps()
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

        clip = soxr.resample(clip, RATE * speed, RATE, "MQ")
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
        return Excerpt(
            self.line(clip, speech, rng), phones, contexts, text, utterance.entry.speaker
        )
