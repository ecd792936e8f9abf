"""The three passes: a letter loop, alignment with the whole list, and a constrained decoding."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import logsumexp, softmax

from acoustic.audio import Matrix
from acoustic.graphs import pieces
from acoustic.mixtures import Indices
from acoustic.model import AcousticModel, Observation
from acoustic.topology import SILENCE
from acoustic.viterbi import Graph
from lexicon.language import Language
from lexicon.trie import Symbols
from spelling.alignment import Columns, best_names, mistake_costs
from spelling.grammar import ASIDE, Grammar
from spelling.letters import LetterModels
from spelling.names import SpelledList, SpelledNames, as_text

SHORTLIST = 50
_NEAR_MISSES = 15  # Strings that differ from the first pass's in one doubtful letter.
_EDGE = 2.0  # A name said before or after its spelling is often heard as a few more letters.
_MARGIN = 2  # Frames on each side of a letter.
_ASIDE = 0.25  # A frame. It spreads what the first pass paid for a filler or an example.


@dataclass(frozen=True)
class FirstPass:
    letters: Symbols
    posteriors: Matrix  # (letters, alphabet + 1): the last column is no letter at all.
    tokens: list[int]
    path: Indices  # The column at each frame.
    asides: Indices  # The frames of fillers, examples and other sounds.


@dataclass(frozen=True)
class Spelled:
    """The shortlist, in the order of the second pass."""

    letters: str
    names: Indices
    probabilities: Matrix
    exact: Matrix  # That it is the name, and was spelled in full with no mistake.


class Speller:
    def __init__(self, model: AcousticModel, letters: LetterModels, language: Language) -> None:
        self.grammar, self._errors = Grammar(model, letters, language), letters.errors
        self._loops: WeakKeyDictionary[SpelledNames, tuple[Graph, Indices]] = WeakKeyDictionary()

    def first_pass(self, scores: Matrix, names: SpelledNames) -> FirstPass:
        if names not in self._loops:
            self._loops[names] = self.grammar.loop(names.bigrams)
        graph, labels = self._loops[names]
        nodes = graph.best_path(scores)[1]
        said, starts = pieces(nodes, labels)
        letters: list[int] = []
        posteriors = np.zeros((2 * len(starts), self.grammar.size + 1), np.float32)
        for start, end in zip(starts, [*starts[1:], len(said)], strict=False):
            token = self.grammar.tokens[said[start]]
            if len(token.letters) == 1:
                span = scores[max(0, start - _MARGIN) : end].copy()
                # The margins belong to the neighbours, so silence may take them at no cost.
                span[: min(start, _MARGIN), SILENCE] = 0
                posteriors[len(letters)] = softmax(self.grammar.one_letter.end_scores(span))
            else:
                posteriors[len(letters) + np.arange(2), token.letters] = 1
            letters += token.letters
        return FirstPass(
            np.array(letters, np.uint8),
            posteriors[: len(letters)],
            said[starts].tolist(),
            graph.states[nodes],
            np.flatnonzero(said == ASIDE),
        )

    def __call__(self, heard: Observation, listed: SpelledList, unlisted: float) -> Spelled:
        """`unlisted` is the prior that the name is not in the list."""
        language, scores = self.grammar.language, self.grammar.scores(heard)
        first = self.first_pass(scores, listed.names)
        columns = Columns.heard(first.posteriors, self._errors, language)
        names = best_names(columns, listed, SHORTLIST, _EDGE)
        if not len(names) or not len(first.letters):
            return Spelled(
                as_text(first.letters, language), names[:0], scores[:0, 0], scores[:0, 0]
            )

        spellings = [listed.names[name] for name in names]
        owners = dict.fromkeys((string.tobytes() for string in _near_misses(first)), "")
        owners |= {
            s.tobytes(): listed.names.names[n] for s, n in zip(spellings, names, strict=True)
        }
        strings = [np.frombuffer(key, np.uint8) for key in owners]
        # Silence stands in for whatever the first pass set aside.
        aside = scores[first.asides, first.path[first.asides]] - _ASIDE
        scores[first.asides, SILENCE] = np.maximum(scores[first.asides, SILENCE], aside)
        graph = self.grammar.strings(strings, list(owners.values()), set(first.tokens))
        *_, no_letters = totals = graph.end_scores(scores).astype(np.float64)

        # Rows are what may have been said. Columns are the names that may have been meant.
        mistakes = mistake_costs(strings, spellings, language)
        strangers = [np.log(unlisted) + listed.names.log_probability(s) for s in strings]
        priors = np.c_[np.log1p(-unlisted) + listed.log_priors[names] - mistakes, strangers]
        joint = priors + totals[:-1, None]
        rival = no_letters + np.log(unlisted)
        shares = np.exp(joint - np.logaddexp(logsumexp(joint), rival))
        meant = shares[:, :-1].astype(np.float32)
        text = as_text(first.letters, language)
        return Spelled(text, names, meant.sum(axis=0), (meant * (mistakes == 0)).sum(axis=0))


def _near_misses(first: FirstPass) -> list[Symbols]:
    """The first pass's string, and the likeliest ones with one letter changed or dropped."""
    chances = first.posteriors.copy()
    chances[np.arange(len(chances)), first.letters] = -1
    strings = [first.letters]
    for flat in np.argsort(-chances, axis=None)[:_NEAR_MISSES]:
        place, letter = divmod(int(flat), chances.shape[1])
        middle = [letter] if letter < chances.shape[1] - 1 else []
        strings.append(
            np.r_[first.letters[:place], middle, first.letters[place + 1 :]].astype(np.uint8)
        )
    return [string for string in strings if len(string)]
