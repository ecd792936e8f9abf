"""Finds where a leading yes or no ends, in a reply that goes on: "no, Martínez"."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from acoustic.audio import FRAME, RATE, Samples
from acoustic.graphs import Network
from acoustic.mixtures import Indices
from acoustic.topology import POSITIONS, SILENCE
from acoustic.viterbi import Graph
from idas.recognition.hearing import Heard
from lexicon.language import PAUSE, Language
from lexicon.phrases import load_phrases
from lexicon.pronunciation import pronounce

_WORD, _GAP, _REST = 0, 1, 2
_PHONE_COST = 1.0
_PAUSE_FRAMES, _SHORTEST_REST = 4, 12
_QUIET = np.zeros(RATE // 5, np.float32)


@dataclass(frozen=True)
class Parts:
    head: Samples
    rest: Samples
    paused: bool


@cache
def _graph(language: Language) -> tuple[Graph, Indices]:
    """Over the preselector's scores, flattened to columns (position, unit)."""
    phrases, units, network = load_phrases(language), len(language.units), Network()
    said, rest = network.junction(), network.junction()
    network.chain(0, 0, [SILENCE])
    for variants in pronounce([*phrases.yes, *phrases.no], language):
        phones = language.encode(variants[0].replace(PAUSE, "")).tolist()
        network.chain(
            0, said, [k * units + p for p in phones for k in range(POSITIONS)], label=_WORD
        )
    network.chain(said, said, [SILENCE], label=_GAP)
    for source in (said, rest):
        for phone in range(1, units):
            network.chain(source, rest, [phone, units + phone], -_PHONE_COST, _REST)
    network.chain(rest, rest, [SILENCE])
    return network.compile([said, rest]), np.array(network.labels)


def split(heard: Heard, language: Language) -> Parts | None:
    """None if nothing long enough to be a name follows the reply."""
    graph, labels = _graph(language)
    said = labels[graph.best_path(heard.preselector.reshape(len(heard.preselector), -1))[1]]
    if (said == _REST).sum() < _SHORTEST_REST:
        return None
    gap = int((said == _GAP).sum())
    cut = (int(np.argmax(said == _REST)) - gap // 2) * FRAME
    head, rest = np.r_[heard.samples[:cut], _QUIET], np.r_[_QUIET, heard.samples[cut:]]
    return Parts(head, rest, gap >= _PAUSE_FRAMES)
