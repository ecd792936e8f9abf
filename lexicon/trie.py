"""A prefix tree over strings of small numbers, such as phones or letters, held in arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Symbols = NDArray[np.uint8]
Indices = NDArray[np.int64]
Scores = NDArray[np.floating]


@dataclass(frozen=True)
class Trie:
    """Nodes are numbered level by level, so a parent comes before its children. The root is 0."""

    symbols: Symbols
    parents: Indices
    levels: Indices  # Level d is the nodes levels[d] to levels[d + 1].
    terminals: Indices  # The node at which each string ends.

    @classmethod
    def build(cls, symbols: Symbols, lengths: Indices) -> "Trie":
        """From strings that lie end to end in `symbols`."""
        starts, nodes = np.cumsum(lengths) - lengths, np.zeros(len(lengths), np.int64)
        alive, keys, levels = np.arange(len(lengths)), [np.zeros(1, np.int64)], [0, 1]
        for depth in range(lengths.max(initial=0)):
            alive = alive[lengths[alive] > depth]
            steps = nodes[alive] * 256 + symbols[starts[alive] + depth]
            distinct, which = np.unique(steps, return_inverse=True)
            nodes[alive] = levels[-1] + which
            keys.append(distinct)
            levels.append(levels[-1] + len(distinct))
        parents, last = np.divmod(np.concatenate(keys), 256)
        return cls(last.astype(np.uint8), parents, np.array(levels), nodes)

    @cached_property
    def first_child(self) -> Indices:
        """The children of n are the nodes first_child[n] to first_child[n + 1]."""
        return 1 + np.r_[0, np.cumsum(np.bincount(self.parents[1:], minlength=len(self.parents)))]

    @cached_property
    def _by_terminal(self) -> tuple[Indices, Indices]:
        order = np.argsort(self.terminals, kind="stable")
        return order, self.terminals[order]

    def find(self, string: Symbols) -> int:
        """The node that this string leads to; the root if there is none."""
        node = 0
        for symbol in string.tolist():
            first, last = self.first_child[node : node + 2]
            if (place := self.symbols[first:last].tobytes().find(symbol)) < 0:
                return 0
            node = int(first + place)
        return node

    def strings_at(self, nodes: Indices) -> tuple[Indices, Indices]:
        """The strings that end at these nodes, and for each one its place in `nodes`."""
        order, ends = self._by_terminal
        first = np.searchsorted(ends, nodes)
        counts = np.searchsorted(ends, nodes, side="right") - first
        places = np.repeat(np.arange(len(nodes)), counts)
        return order[(first - np.cumsum(counts) + counts)[places] + np.arange(len(places))], places

    def weighted(self, log_priors: Scores) -> "WeightedTrie":
        """With a prior for each string. A string at minus infinity is never found."""
        ending = np.full(len(self.parents), -np.inf, np.float32)
        np.maximum.at(ending, self.terminals, log_priors)
        ahead = ending.copy()
        for start, stop in zip(self.levels[-2:0:-1], self.levels[:1:-1], strict=True):
            np.maximum.at(ahead, self.parents[start:stop], ahead[start:stop].copy())
        return WeightedTrie(self, ending, ahead)


@dataclass(frozen=True)
class WeightedTrie:
    trie: Trie
    ending: Scores  # The best log prior of the strings that end at each node.
    ahead: Scores  # And of those that end at or below it.
