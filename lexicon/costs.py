"""What a recogniser's usual errors cost, learned by aligning its output with the truth."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein

from lexicon.trie import Scores, Symbols

_UNSEEN = 0.3  # The count that is granted to every error.
_RIGHT = 30.0  # And to every symbol's being heard as itself.


@dataclass(frozen=True)
class EditCosts:
    """Minus the log of how often each error happens, relative to the symbol being heard right."""

    substitution: Scores  # (said, heard)
    deletion: Scores
    insertion: Scores

    @classmethod
    def learn(cls, pairs: Iterable[tuple[Symbols, Symbols]], size: int) -> "EditCosts":
        """From pairs of what was said and what was heard, over the symbols 0 to `size`."""
        counts = np.full((size + 1, size + 1), _UNSEEN)  # The last row and column mean "nothing".
        counts[np.diag_indices(size)] = _RIGHT
        for said, heard in pairs:
            for kind, a, b, c, d in Levenshtein.opcodes(said.tobytes(), heard.tobytes()):
                rows = np.array([size]) if kind == "insert" else said[a:b]
                np.add.at(counts, (rows, np.array([size]) if kind == "delete" else heard[c:d]), 1)
        costs = np.log(counts[:size].max(axis=1, keepdims=True) / counts[:size]).astype(np.float32)
        costs[np.diag_indices(size)] = 0
        insertion = np.log(counts[:size].sum() / counts[size, :size]).astype(np.float32)
        return cls(costs[:, :size].copy(), costs[:, size].copy(), insertion)
