"""Graph builders: word lists, phone loops, and networks put together piece by piece."""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from acoustic.mixtures import Indices
from acoustic.topology import SILENCE, Phones, Tying, expand, phone_states, tied
from acoustic.viterbi import JUNCTION, Graph

_CLOSING = np.array([SILENCE], np.uint8)


def _joined(words: Sequence[Phones]) -> tuple[Phones, Indices]:
    """All the words, each followed by a silence, and where those silences are."""
    phones = np.concatenate([part for word in words for part in (word, _CLOSING)])
    return phones, np.cumsum([len(word) + 1 for word in words]) - 1


def _parallel_chains(states: Indices, closing: Indices, optional: Indices) -> Graph:
    """Chains that end at the `closing` steps, after one shared and optional silence.

    The steps in `optional` may be skipped, and so may the closing ones.
    """
    nodes = np.arange(len(states)) + 2
    openings = np.r_[0, closing[:-1] + 1]
    previous = nodes - 1
    previous[openings] = 1
    ends = np.arange(len(closing)) + len(states) + 2
    arcs = [
        ([0], [1]),
        (previous, nodes),
        (np.zeros_like(openings), nodes[openings]),
        (nodes[optional] - 1, nodes[optional] + 1),
        (nodes[closing], ends),
        (nodes[closing] - 1, ends),
    ]
    sources, targets = (np.concatenate(side) for side in zip(*arcs, strict=True))
    all_states = np.r_[JUNCTION, SILENCE, states, np.full(len(ends), JUNCTION)]
    return Graph.from_arcs(all_states, sources, targets, ends)


def word_list(words: Sequence[Phones], tying: Tying) -> Graph:
    """Each word alone, with optional silence around it. End k belongs to word k."""
    phones, closing = _joined(words)
    contexts = expand(phones)
    first_steps = np.flatnonzero(contexts[:, 3] == 0)
    return _parallel_chains(tied(contexts, tying), first_steps[closing], np.zeros(0, np.int64))


def spike_list(words: Sequence[Phones]) -> Graph:
    """Each word for CTC scores: one state a phone, with the blank, state 0, optional between."""
    phones, closing = _joined([word[word != SILENCE] for word in words])
    spoken = np.delete(phones, closing)
    states = np.column_stack([spoken, np.zeros_like(spoken)]).ravel().astype(np.int64)
    last_blanks = 2 * (closing - np.arange(len(closing))) - 1
    between = np.setdiff1d(np.arange(1, len(states), 2), last_blanks, assume_unique=True)
    return _parallel_chains(
        states, last_blanks, between[states[between - 1] != states[between + 1]]
    )


class Network:
    """A graph under construction. `labels` says which piece each node came from."""

    def __init__(self) -> None:
        self.states: list[int] = [JUNCTION]
        self.labels: list[int] = [-1]
        self._arcs: list[tuple[int, int, float]] = []

    def junction(self) -> int:
        self.states.append(JUNCTION)
        self.labels.append(-1)
        return len(self.states) - 1

    def link(self, source: int, target: int, weight: float = 0.0) -> None:
        self._arcs.append((source, target, weight))

    def chain(
        self, source: int, target: int, states: Iterable[int], weight: float = 0.0, label: int = -1
    ) -> int:
        """Add a path through `states` from one node to another; return its first node."""
        first = len(self.states)
        self.states.extend(states)
        last = len(self.states) - 1
        self.labels.extend([label] * (last + 1 - first))
        self.link(source, first, weight)
        self._arcs.extend((node, node + 1, 0.0) for node in range(first, last))
        self.link(last, target)
        return first

    def compile(self, ends: Sequence[int]) -> Graph:
        sources, targets, weights = zip(*self._arcs, strict=True)
        return Graph.from_arcs(self.states, sources, targets, ends, weights)


@cache
def phone_loop(units: int, penalty: float) -> Graph:
    """Any phones in any order, on context-independent states, at `penalty` each."""
    network = Network()
    network.chain(0, 0, [SILENCE])
    for states in phone_states(units)[1:]:
        network.chain(0, 0, states.tolist(), -penalty)
    return network.compile([0])


def phones_on(path_states: Indices) -> Phones:
    """The phones of a path through context-independent states, without the silences."""
    entered = path_states[np.diff(path_states, prepend=-1) != 0]
    return ((entered[entered % 2 == 1] + 1) // 2).astype(np.uint8)


def pieces(nodes: Indices, labels: Indices) -> tuple[Indices, Indices]:
    """A path's label at each frame, and the frames at which a piece labelled 0 or more starts."""
    said = labels[nodes]
    entered = (np.diff(said, prepend=-1) != 0) | (np.diff(nodes, prepend=0) < 0)
    return said, np.flatnonzero(entered & (said >= 0))
