"""What a recogniser's usual errors cost, learned by aligning its output with the truth."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from lexicon.trie import Scores, Symbols

_UNSEEN = 0.3  # The count that is granted to every error.
_RIGHT = 30.0  # And to every symbol's being heard as itself.
_KNOWN = 60.0  # When adapting: how often the old costs count each symbol as heard right.


def count_edits(pairs: Iterable[tuple[Symbols, Symbols]], counts: NDArray[np.float64]) -> None:
    """Add to counts (said, heard), whose last row and column mean "nothing"."""
    nothing = np.array([len(counts) - 1])
    for said, heard in pairs:
        for kind, a, b, c, d in Levenshtein.opcodes(said.tobytes(), heard.tobytes()):
            rows = nothing if kind == "insert" else said[a:b]
            np.add.at(counts, (rows, nothing if kind == "delete" else heard[c:d]), 1)


@dataclass(frozen=True)
class EditCosts:
    """Minus the log of how often each error happens, relative to the symbol being heard right."""

    substitution: Scores  # (said, heard)
    deletion: Scores
    insertion: Scores

    @classmethod
    def learn(cls, pairs: Iterable[tuple[Symbols, Symbols]], size: int) -> "EditCosts":
        """From pairs of what was said and what was heard, over the symbols 0 to `size`."""
        counts = np.full((size + 1, size + 1), _UNSEEN)
        counts[np.diag_indices(size)] = _RIGHT
        return cls._counted(pairs, counts)

    def adapted(self, pairs: Iterable[tuple[Symbols, Symbols]]) -> "EditCosts":
        """These costs, moved by more pairs."""
        size = len(self.deletion)
        counts = np.zeros((size + 1, size + 1))
        counts[:size] = _KNOWN * np.exp(-np.c_[self.substitution, self.deletion])
        counts[size, :size] = counts.sum() * np.exp(-self.insertion)
        return self._counted(pairs, counts)

    @classmethod
    def _counted(
        cls, pairs: Iterable[tuple[Symbols, Symbols]], counts: NDArray[np.float64]
    ) -> "EditCosts":
        count_edits(pairs, counts)
        size = len(counts) - 1
        costs = np.log(counts[:size].max(axis=1, keepdims=True) / counts[:size]).astype(np.float32)
        costs[np.diag_indices(size)] = 0
        insertion = np.log(counts[:size].sum() / counts[size, :size]).astype(np.float32)
        return cls(costs[:, :size].copy(), costs[:, size].copy(), insertion)
