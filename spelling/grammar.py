"""The ways in which people say letters, as graphs over the columns of `Grammar.scores`.

The columns are the tied phone states, then the letter models' states, then one for any other sound.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from acoustic.audio import Matrix
from acoustic.graphs import Network
from acoustic.mixtures import Indices
from acoustic.model import AcousticModel, Observation
from acoustic.topology import POSITIONS, SILENCE, expand, parent_states, tied
from acoustic.viterbi import Graph
from lexicon.language import PAUSE, Language
from lexicon.phrases import load_phrases
from lexicon.pronunciation import pronounce
from lexicon.trie import Symbols
from spelling.letters import LetterModels, letter_names
from spelling.names import numbered

ASIDE = -2  # The label of speech that stands for no letter.
# Minus the log-probability of each way of speaking.
_OTHER_NAME, _DOUBLE, _CODE_WORD, _FILLER, _EXAMPLE, _OWN_NAME = 1.0, 1.0, 6.0, 7.0, 6.0, 2.0
_UNKNOWN_WORD, _NOISE = 4.0, 10.0
_NOISE_FRAMES = 8


@dataclass(frozen=True)
class Weights:
    """What turns the models' scores into log-likelihoods that can be added to log priors."""

    mixtures: float
    network: float
    noise: float  # What any other sound costs a frame, against the best state.


NEURAL, CLASSIC = Weights(0.04, 0.25, 1.3), Weights(0.09, 0.0, 0.9)


@dataclass(frozen=True)
class Token:
    """One way to say one or two letters."""

    letters: tuple[int, ...]
    states: list[int]
    cost: float
    plain: bool = False  # The letter's usual name.


class Grammar:
    def __init__(self, model: AcousticModel, letters: LetterModels, language: Language) -> None:
        self.language, self.size = language, len(language.letters)
        self._model, self._letters, self._phrases = model, letters, load_phrases(language)
        self.noise = model.mixtures.states + letters.mixtures.states
        untied = parent_states(model.tying)
        self._phone_states = np.r_[untied, untied[letters.sources]]
        self._examples = [
            self.said(self._phrases.alphabet.get(own, [])) for own in language.letters
        ]
        self._as_in = self.said(self._phrases.as_in)
        self.tokens = list(self._tokens())

    def said(self, texts: Sequence[str]) -> list[list[int]]:
        """The states of every pronunciation of these texts."""
        sounds = {v.replace(PAUSE, "") for text in pronounce(texts, self.language) for v in text}
        contexts = (expand(self.language.encode(sound)) for sound in sorted(sounds))
        return [tied(rows, self._model.tying).tolist() for rows in contexts]

    def _tokens(self) -> Iterator[Token]:
        names, doubles = letter_names(self.language), self.said(self._phrases.double)
        ends = self._model.mixtures.states + POSITIONS * np.cumsum([0, *(len(n) for _, n in names)])
        seen = set()
        for (letter, _), span in zip(names, pairwise(ends), strict=True):
            states, usual = list(range(*span)), letter not in seen
            seen.add(letter)
            yield Token((letter,), states, 0.0 if usual else _OTHER_NAME, usual)
            if usual:
                yield from (Token((letter, letter), d + states, _DOUBLE) for d in doubles)
                yield from (Token((letter,), word, _CODE_WORD) for word in self._examples[letter])
        for group, texts in self._phrases.groups.items():
            letters = tuple(numbered(group, self.language).tolist())
            yield from (Token(letters, states, 0.0) for states in self.said(texts))

    def scores(self, heard: Observation) -> Matrix:
        """(frames, columns), with the best state of each frame at zero."""
        weights = NEURAL if self._model.network else CLASSIC
        models = self._model.mixtures, self._letters.mixtures
        scores = weights.mixtures * np.hstack(list(map(heard.scores, models)))
        if weights.network:
            # Not the net's tied states: they would hold a letter's neighbours against it.
            scores += weights.network * heard.phone_states[:, self._phone_states]
        scores -= scores.max(axis=1, keepdims=True)
        return np.hstack([scores, np.full((len(scores), 1), -weights.noise, np.float32)])

    def other_sound(self, network: Network, source: int, target: int, cost: float) -> None:
        network.chain(source, target, [self.noise] * _NOISE_FRAMES, -cost, ASIDE)

    def _example(self, network: Network, source: int, target: int, letter: int) -> None:
        """ "As in" and a word. A known word also tells which letter it was."""
        middle = network.junction()
        network.chain(middle, middle, [SILENCE], label=ASIDE)
        for states in self._as_in:
            network.chain(source, middle, states, -_EXAMPLE, ASIDE)
        for states in self._examples[letter]:
            network.chain(middle, target, states, label=ASIDE)
        self.other_sound(network, middle, target, _UNKNOWN_WORD)

    def _letter_ends(self, network: Network) -> list[int]:
        """For each letter, the junction after it, where pauses and an example may follow."""
        ends = [network.junction() for _ in range(self.size)]
        for letter, end in enumerate(ends):
            network.chain(end, end, [SILENCE])
            self._example(network, end, end, letter)
        return ends

    def _asides(self, network: Network, source: int, target: int) -> None:
        for states in self._fillers:
            network.chain(source, target, states, -_FILLER, ASIDE)
        self.other_sound(network, source, target, _NOISE)

    @cached_property
    def _fillers(self) -> list[list[int]]:
        return self.said(self._phrases.fillers)

    def loop(self, bigrams: NDArray[np.float64]) -> tuple[Graph, Indices]:
        """Any letters in any order, and the number of the token that each node belongs to."""
        network = Network()
        network.chain(0, 0, [SILENCE])
        ends, resumed = self._letter_ends(network), network.junction()
        starts, between = [network.junction() for _ in ends], network.junction()
        network.chain(resumed, resumed, [SILENCE])
        self._asides(network, between, resumed)
        following = np.vstack([bigrams, np.full(len(bigrams), -np.log(self.size))])
        for before, row in zip([*ends, 0, resumed], following.tolist(), strict=True):
            network.link(before, between)
            for start, weight in zip(starts, row, strict=False):
                network.link(before, start, weight)
        for number, token in enumerate(self.tokens):
            first, last = starts[token.letters[0]], ends[token.letters[-1]]
            network.chain(first, last, token.states, -token.cost, number)
        return network.compile([between]), np.array(network.labels)

    @cached_property
    def one_letter(self) -> Graph:
        """End k is letter k, said in any way; the last end is no letter."""
        network = Network()
        network.chain(0, 0, [SILENCE])
        ends, nothing = self._letter_ends(network), network.junction()
        for token in self.tokens:
            if len(token.letters) == 1:
                network.chain(0, ends[token.letters[0]], token.states, -token.cost)
        network.link(0, nothing)
        network.chain(nothing, nothing, [SILENCE])
        self._asides(network, 0, nothing)
        return network.compile([*ends, nothing])

    def strings(
        self, strings: Sequence[Symbols], names: Sequence[str], heard: Collection[int]
    ) -> Graph:
        """End k is string k, said with the usual letter names or with the `heard` tokens.

        Its name, or any other sound, may come before or after. The last end is no letters at all.
        """
        allowed: dict[tuple[int, ...], list[Token]] = {}
        for number, token in enumerate(self.tokens):
            if token.plain or number in heard:
                allowed.setdefault(token.letters, []).append(token)
        network, ends = Network(), []
        network.chain(0, 0, [SILENCE])
        self.other_sound(network, 0, 0, _NOISE)
        sounds = pronounce([name or "a" for name in names], self.language)
        for string, name, variants in zip(strings, names, sounds, strict=True):
            letters = string.tolist()
            places = [network.junction() for _ in range(len(letters) + 1)]
            network.link(0, places[0])
            for at, place in enumerate(places):
                network.chain(place, place, [SILENCE])
                for span in range(1, min(2, len(letters) - at) + 1):
                    for token in allowed.get(tuple(letters[at : at + span]), ()):
                        network.chain(place, places[at + span], token.states, -token.cost)
            if name:
                phones = self.language.encode(variants[0].replace(PAUSE, ""))
                states = tied(expand(phones), self._model.tying).tolist()
                network.chain(0, places[0], states, -_OWN_NAME)
                network.chain(places[-1], places[-1], states, -_OWN_NAME)
            self.other_sound(network, places[-1], places[-1], _NOISE)
            ends.append(places[-1])
        return network.compile([*ends, 0])
