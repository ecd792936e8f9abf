"""Strings of digits, such as extensions."""

import numpy as np
from scipy.special import softmax

from acoustic.audio import Matrix
from acoustic.graphs import Network, pieces
from acoustic.topology import SILENCE
from acoustic.viterbi import Graph
from lexicon.phrases import load_phrases
from spelling.grammar import Grammar

MOST_DIGITS = 20
_DIGIT, _DOUBLE = 4.0, 3.0  # Costs. The first keeps a breath from being heard as "oh".
_PAIR = 10  # Added to the label of a digit that was said as "double five".


class DigitReader:
    def __init__(self, grammar: Grammar) -> None:
        phrases = load_phrases(grammar.language)
        self._words = [grammar.said(words) for words in phrases.digits]
        self._doubles, self._grammar = grammar.said(phrases.double), grammar
        network = Network()
        network.chain(0, 0, [SILENCE])
        ends = [network.junction() for _ in range(len(self._words) + 1)]
        for end, variants in zip(ends, self._words, strict=False):
            for states in variants:
                network.chain(0, end, states)
            network.chain(end, end, [SILENCE])
        grammar.other_sound(network, 0, ends[-1], 0.0)
        network.chain(ends[-1], ends[-1], [SILENCE])
        self._one_digit = network.compile(ends)

    def _string(self, length: int | None) -> tuple[Graph, list[int]]:
        network = Network()
        places = [0, *(network.junction() for _ in range(length or 0))]
        for at, place in enumerate(places):
            network.chain(place, place, [SILENCE])
            one, two = [*places[at + 1 :], None, None][:2] if length else (0, 0)
            for digit, variants in enumerate(self._words):
                for states in variants if one is not None else ():
                    network.chain(place, one or 0, states, -_DIGIT, digit)
                    for double in self._doubles if two is not None else ():
                        network.chain(
                            place, two or 0, double + states, -_DIGIT - _DOUBLE, digit + _PAIR
                        )
        return network.compile(places[-1:]), network.labels

    def __call__(self, scores: Matrix, length: int | None = None) -> tuple[str, float]:
        """The digits, and the product of each one's probability on its own stretch of speech."""
        if length is not None and not 0 < length <= MOST_DIGITS:
            raise ValueError(f"a string of digits is 1 to {MOST_DIGITS} long, not {length}")
        graph, labels = self._string(length)
        nodes = graph.best_path(scores)[1]
        said, starts = pieces(nodes, np.array(labels))
        digits, confidence = "", float(len(starts) > 0)
        for start, end in zip(starts, [*starts[1:], len(said)], strict=False):
            pair, digit = divmod(int(said[start]), _PAIR)
            digits += str(digit) * (1 + pair)
            if not pair:
                confidence *= float(softmax(self._one_digit.end_scores(scores[start:end]))[digit])
        return digits, confidence
