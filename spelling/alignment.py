"""The second pass: heard letters aligned with every name, allowing for two kinds of error.

The recogniser's errors have learned costs. The caller's mistakes have the costs below, which are
minus the log of how likely one particular mistake is, at one place in a name.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numba
import numpy as np

from lexicon.costs import EditCosts
from lexicon.language import Language
from lexicon.phrases import load_phrases
from lexicon.trie import Indices, Scores, Symbols
from spelling.names import SpelledList, numbered

_MISSPELLED, _WRONG = 4.0, 9.0
_LEFT_OUT, _DOUBLED, _ADDED, _SWAPPED = 5.0, 5.0, 9.0, 5.5
_STOPPED_EARLY = 5.0
_FEWEST_FIRST_LETTERS = 3


@cache
def caller_costs(language: Language) -> EditCosts:
    phrases, size = load_phrases(language), len(language.letters)
    substitution = np.full((size, size), _WRONG, np.float32)
    for pair in phrases.misspelled:
        a, b = numbered(pair, language)
        substitution[a, b] = substitution[b, a] = _MISSPELLED
    np.fill_diagonal(substitution, 0)
    deletion, insertion = np.full(size, _LEFT_OUT, np.float32), np.full(size, _ADDED, np.float32)
    silent = numbered(phrases.silent, language)
    deletion[silent], insertion[silent] = _MISSPELLED, _DOUBLED
    return EditCosts(substitution, deletion, insertion)


@dataclass(frozen=True)
class Columns:
    """What it costs to explain each heard letter."""

    substitution: Scores  # (listed letter, heard positions)
    deletion: Scores  # (listed letter,)
    insertion: Scores  # (heard positions,)

    @classmethod
    def heard(cls, posteriors: Scores, errors: EditCosts, language: Language) -> "Columns":
        """From (positions, letters + 1) probabilities, the last being that of no letter at all."""
        mistakes = caller_costs(language)
        chances = np.exp(-np.minimum(errors.substitution, mistakes.substitution))
        inserted = np.r_[np.exp(-np.minimum(errors.insertion, _DOUBLED)), 1]
        return cls(
            -np.log(chances @ posteriors[:, :-1].T + 1e-6).astype(np.float32),
            np.minimum(errors.deletion, mistakes.deletion),
            -np.log(posteriors @ inserted).astype(np.float32),
        )

    @classmethod
    def said(cls, letters: Symbols, language: Language) -> "Columns":
        """From letters that are known for certain."""
        mistakes = caller_costs(language)
        insertion = mistakes.insertion[letters]
        insertion[1:][letters[1:] == letters[:-1]] = _DOUBLED
        return cls(mistakes.substitution[:, letters].copy(), mistakes.deletion, insertion)


@numba.njit(cache=True, nogil=True)
def _align(
    letters: Symbols,
    offsets: Indices,
    starts: Scores,
    substitution: Scores,
    deletion: Scores,
    insertion: Scores,
    edge: float,
    wanted: int,
) -> Scores:
    """Each name's start plus its cost; infinity once it cannot be among the `wanted` cheapest.

    Heard letters before and after the name cost at most `edge` each.
    """
    heard = len(insertion)
    totals, leaders = np.full(len(starts), np.inf, np.float32), np.full(wanted, np.inf, np.float32)
    rows = np.empty((3, heard + 1), np.float32)
    worst = 0
    for name in range(len(starts)):
        first, length = offsets[name], offsets[name + 1] - offsets[name]
        rows[0, 0] = lowest = starts[name]
        for j in range(heard):
            rows[0, j + 1] = rows[0, j] + min(insertion[j], edge)
        total = np.inf
        for i in range(1, length + 1):
            older, old, new = rows[(i + 1) % 3], rows[(i + 2) % 3], rows[i % 3]
            letter, bound = letters[first + i - 1], lowest + _SWAPPED
            new[0] = lowest = old[0] + deletion[letter]
            for j in range(heard):
                extra = min(insertion[j], edge) if i == length else insertion[j]
                cost = min(old[j] + substitution[letter, j], old[j + 1] + deletion[letter])
                cost = min(cost, new[j] + extra)
                if i > 1 and j > 0:
                    crossed = substitution[letter, j - 1] + substitution[letters[first + i - 2], j]
                    cost = min(cost, older[j - 1] + crossed + _SWAPPED)
                new[j + 1], lowest = cost, min(lowest, cost)
            if i == length:
                total = min(total, new[heard])
            elif i >= _FEWEST_FIRST_LETTERS:
                total = min(total, new[heard] + _STOPPED_EARLY)
            if min(lowest, bound) >= leaders[worst]:
                break
        if total < leaders[worst]:
            totals[name] = leaders[worst] = total
            worst = int(leaders.argmax())
    return totals


def best_names(columns: Columns, listed: SpelledList, count: int, edge: float = np.inf) -> Indices:
    """The names that best explain the letters, best first, with their priors counted."""
    names, costs = listed.names, (columns.substitution, columns.deletion, columns.insertion)
    totals = _align(names.letters, names.offsets, -listed.log_priors, *costs, edge, count)
    found = np.flatnonzero(np.isfinite(totals))
    return found[np.argsort(totals[found], kind="stable")[:count]]


def mistake_costs(said: Sequence[Symbols], names: Sequence[Symbols], language: Language) -> Scores:
    """(said, names): minus the log-probability that a caller who meant the name said that."""
    letters, offsets = np.concatenate(names), np.r_[0, np.cumsum([len(name) for name in names])]
    letters.flags.writeable = False  # As in a list, so that one compiled kernel serves both.
    starts, rows = np.zeros(len(names), np.float32), []
    for string in said:
        columns = Columns.said(string, language)
        costs = columns.substitution, columns.deletion, columns.insertion
        rows.append(_align(letters, offsets, starts, *costs, np.inf, len(names)))
    return np.array(rows)
