"""Where each word and phone of a text lies in its recording."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from acoustic.audio import FRAME, Matrix
from acoustic.cepstra import CEPSTRA, REACH
from acoustic.graphs import Network
from acoustic.mixtures import Indices
from acoustic.topology import SILENCE, expand, phone_states
from idas.recognition.training.corpus import Utterance
from lexicon.language import PAUSE, Language
from lexicon.pronunciation import transcribe_words
from lexicon.text import fold, words

_PAUSE_COST = 2.0


@dataclass(frozen=True)
class Alignment:
    """One utterance's phones and pauses in order, and how long each of their states lasts."""

    words: list[str]
    phones: list[int]
    word_of_phone: list[int]  # -1 for a pause.
    durations: list[int]  # Frames for each row of `expand(phones)`.
    misfits: list[float]  # For each word: log-likelihood a frame under that of the best states.

    @property
    def misfit(self) -> float:
        return sum(self.misfits) / len(self.misfits)

    def steps(self) -> tuple[Indices, Indices]:
        """Each phone's first row of `expand`, and each row's first frame; both with the end."""
        positions = expand(np.array(self.phones, np.uint8))[:, 3]
        return np.flatnonzero(np.append(positions, 0) == 0), np.cumsum([0, *self.durations])


def is_spelling(spoken: Sequence[str], language: Language) -> bool:
    return bool(spoken) and all(fold(word, language) in language.letters for word in spoken)


class Transcript:
    """The graph of one text: any pronunciation of each word, with optional pauses between."""

    def __init__(self, spoken: list[str], table: dict[str, list[str]], language: Language):
        own_states, network = phone_states(len(language.units)), Network()
        self.words, self.plain_states = spoken, list[int]()
        letters = is_spelling(spoken, language)
        here = 0
        network.chain(here, here, [SILENCE], -_PAUSE_COST)
        for number, word in enumerate(spoken):
            variants = language.letters[fold(word, language)] if letters else table[word]
            after = network.junction()
            for rank, variant in enumerate(variants):
                phones = language.encode(language.plain(variant).replace(PAUSE, ""))
                states = own_states[phones].ravel().tolist()
                network.chain(here, after, states, label=number)
                self.plain_states += states if rank == 0 else []
            network.chain(after, after, [SILENCE], -_PAUSE_COST)
            here = after
        self.graph, self._labels = network.compile([here]), np.array(network.labels)

    def evenly(self, features: Matrix) -> Indices:
        """The flat start: the loud stretch is shared equally among the states."""
        energy = features[:, REACH * CEPSTRA]
        loud = np.flatnonzero(energy >= min(energy.max(), 0.6 * energy.min() + 0.4 * energy.max()))
        states = np.zeros(len(features), np.int64)
        count = loud[-1] + 1 - loud[0]
        shares = np.arange(count) * len(self.plain_states) // count
        states[loud[0] : loud[-1] + 1] = np.array(self.plain_states)[shares]
        return states

    def align(self, scores: Matrix) -> Alignment | None:
        """From the scores of all the context-independent states."""
        if not len(nodes := self.graph.best_path(scores)[1]):
            return None
        states, labels = self.graph.states[nodes], self._labels[nodes]
        gaps = scores.max(axis=1) - scores[np.arange(len(nodes)), states]
        steps = np.flatnonzero(np.diff(nodes, prepend=-1))
        firsts = steps[(states[steps] % 2 == 1) | (states[steps] == SILENCE)]
        misfits = np.bincount(labels + 1, gaps)[1:] / np.bincount(labels + 1)[1:]
        return Alignment(
            self.words,
            ((states[firsts] + 1) // 2).tolist(),
            labels[firsts].tolist(),
            np.diff(steps, append=len(nodes)).tolist(),
            misfits.round(3).tolist(),
        )


def transcripts(utterances: Sequence[Utterance], language: Language) -> list[Transcript | None]:
    """None where the text is empty, or too long for the recording."""
    spoken = [words(utterance.entry.text, language) for utterance in utterances]
    table = transcribe_words(sorted({word for text in spoken for word in text}), language)
    found: list[Transcript | None] = []
    for utterance, text in zip(utterances, spoken, strict=True):
        frames = len(utterance.pcm) // FRAME
        own = Transcript(text, table, language) if 0 < len(text) <= frames else None
        found.append(own if own and len(own.plain_states) <= frames else None)
    return found
