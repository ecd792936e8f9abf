"""A new language's voice: half phones cut from its corpus, most of them from one speaker."""

from collections.abc import Iterator

import numpy as np

from acoustic.audio import FRAME, RATE, Samples
from acoustic.mixtures import Indices
from acoustic.topology import POSITIONS, SILENCE, expand
from idas.recognition.training.corpus import Utterance
from idas.recognition.training.material import Material
from idas.recognition.training.transcripts import Alignment
from idas.voice.units import Inventory, save_voice, targets
from lexicon.language import PAUSE, Language
from lexicon.pronunciation import transcribe_words

_LONGEST = 8 * 60 * RATE
_ENOUGH = 3  # Of a phone. With fewer, other speakers' are taken too.
_MARGIN = 6 * FRAME


def _chosen(material: Material) -> Iterator[tuple[Utterance, Alignment]]:
    corpus, length = material.aligned, 0
    speaker = material.training.speakers.most_common(1)[0][0]
    heard = np.zeros(len(material.language.units), np.int64)
    for only_gaps in (False, True):
        for utterance, alignment in (
            pair for part in corpus.parts for pair in corpus.matching(part)
        ):
            own = utterance.entry.speaker == speaker
            fills = heard[[phone for phone in alignment.phones if phone]].min() < _ENOUGH
            if (fills and not own) if only_gaps else own and (fills or length < _LONGEST):
                np.add.at(heard, alignment.phones, 1)
                length += len(utterance.pcm)
                yield utterance, alignment


def _half_phones(alignment: Alignment, language: Language) -> tuple[Indices, Indices]:
    """Their rows of `targets`, and their first and last samples."""
    phones, owners = np.array(alignment.phones, np.uint8), np.array(alignment.word_of_phone)
    readings, stress = transcribe_words(alignment.words, language), np.zeros(len(phones), np.int64)
    for place, word in enumerate(alignment.words):
        for reading in readings[word]:
            halves = targets(reading.replace(PAUSE, ""), language)[::POSITIONS]
            if np.array_equal(halves[:, 1], phones[owners == place]):
                stress[owners == place] = halves[:, 4]
    rows, (first_steps, times) = expand(phones), alignment.steps()
    units, spoken = np.c_[rows, np.repeat(stress, np.diff(first_steps))], rows[:, 1] != SILENCE
    return units[spoken], FRAME * np.c_[times[:-1], times[1:]][spoken]


def record_voice(material: Material) -> None:
    language, clips, units, spans, start = material.language, list[Samples](), [], [], 0
    for utterance, alignment in _chosen(material):
        clips.append(np.pad(speech := utterance.samples(), _MARGIN) * 0.08 / (speech.std() + 1e-6))
        own, edges = _half_phones(alignment, language)
        units.append(own)
        spans.append(edges + start + _MARGIN)
        start += len(clips[-1])
    # A phone that the corpus lacks is said as a moment's silence.
    for phone in np.setdiff1d(np.arange(1, len(language.units)), np.vstack(units)[:, 1]):
        units.append(np.c_[expand(np.array([phone], np.uint8)), [0, 0]])
        spans.append(FRAME * np.array([[1, 2], [2, 3]]))
    inventory = Inventory(
        np.zeros(0, str), np.zeros((0, 2), int), np.vstack(units), np.vstack(spans)
    )
    save_voice(inventory, clips, language.folder / "voice")
