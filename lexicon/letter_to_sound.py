"""A small net that reads unknown words, from the last letter to the first.

Each letter gives a chunk of up to two phones. The net sees the letters around it and the chunks
that it has already chosen; reading backwards lets a name's ending decide its vowels and stress.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ALPHABET = " 'ABCDEFGHIJKLMNOPQRSTUVWXYZ"
REACH = 5  # Letters seen on each side.
HISTORY = 4  # Chunks remembered.
BEAM = 2
SECOND_READING = 1.5  # The runner-up is kept when its log-probability is within this of the best.
_BATCH = 2048


def letter_windows(words: Sequence[str]) -> NDArray[np.intp]:
    """Rows of the first layer for each letter of equally long words: (words, letters, window)."""
    margin = " " * REACH
    numbers = np.array([[ALPHABET.index(c) for c in margin + word + margin] for word in words])
    windows = np.lib.stride_tricks.sliding_window_view(numbers, 2 * REACH + 1, axis=1)
    return windows + len(ALPHABET) * np.arange(2 * REACH + 1)


@dataclass(frozen=True)
class LetterToSound:
    chunks: NDArray[np.str_]  # The last one stands for "past the end of the word".
    letters: NDArray[np.float32]  # (window * alphabet, hidden)
    history: NDArray[np.float32]  # (HISTORY, chunks, hidden)
    hidden: NDArray[np.float32]
    hidden_bias: NDArray[np.float32]
    output: NDArray[np.float32]
    output_bias: NDArray[np.float32]

    def predict(self, words: Sequence[str]) -> list[list[str]]:
        """One or two transcriptions of each word, the likelier first."""
        by_length = defaultdict(list)
        for word in words:
            by_length[len(word)].append(word)
        found: dict[str, list[str]] = {}
        for group in by_length.values():
            for start in range(0, len(group), _BATCH):
                batch = group[start : start + _BATCH]
                found.update(zip(batch, self._search(batch), strict=True))
        return [found[word] for word in words]

    def _log_probabilities(self, first_layer: NDArray[np.float32]) -> NDArray[np.float32]:
        hidden = np.maximum(first_layer, 0) @ self.hidden + self.hidden_bias
        logits = np.maximum(hidden, 0) @ self.output + self.output_bias
        logits -= logits.max(axis=1, keepdims=True)
        return logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))

    def _search(self, words: Sequence[str]) -> list[list[str]]:
        windows = letter_windows(words)
        count, length, size = len(words), len(words[0]), len(self.output_bias)
        paths = np.full((count, BEAM, length + HISTORY), len(self.chunks) - 1)
        scores = np.full((count, BEAM), -np.inf, np.float32)
        scores[:, 0] = 0
        rows = np.arange(count)
        for at in reversed(range(length)):
            first = sum(self.history[k][paths[:, :, at + 1 + k]] for k in range(HISTORY))
            first = first + self.letters[windows[:, at]].sum(axis=1)[:, None]
            steps = self._log_probabilities(first.reshape(count * BEAM, -1))
            totals = (scores[:, :, None] + steps.reshape(count, BEAM, size)).reshape(count, -1)
            before = paths.copy()
            for rank in range(BEAM):
                best = totals.argmax(axis=1)
                scores[:, rank], totals[rows, best] = totals[rows, best], -np.inf
                paths[:, rank] = before[rows, best // size]
                paths[:, rank, at] = best % size
        kept = (scores >= scores[:, :1] - SECOND_READING).sum(axis=1)
        readings = self.chunks[paths[:, :, :length]].tolist()
        return [["".join(r) for r in both[:n]] for both, n in zip(readings, kept, strict=True)]


@cache
def load_model(path: Path) -> LetterToSound:
    with np.load(path) as stored:
        weights = {key: stored[key].astype(np.float32) for key in stored if key != "chunks"}
        return LetterToSound(stored["chunks"], **weights)
