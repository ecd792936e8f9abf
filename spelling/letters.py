"""A continuous HMM for each letter's name: cloned from the phone models, then adapted."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from acoustic.audio import Matrix
from acoustic.mixtures import Indices, Mixtures
from acoustic.model import AcousticModel
from acoustic.topology import expand, tied
from lexicon.costs import EditCosts
from lexicon.language import PAUSE, Language

_PRIOR_FRAMES = 10.0  # How much speech it takes to move a mean half way to its own.


def letter_names(language: Language) -> list[tuple[int, str]]:
    """Every name of every letter, in phones, with the letter's place in the alphabet."""
    return [
        (letter, language.plain(name).replace(PAUSE, ""))
        for letter, names in enumerate(language.letters.values())
        for name in names
    ]


@dataclass(frozen=True)
class LetterModels:
    """The states of `letter_names`, end to end."""

    sources: Indices  # The tied state that each was cloned from.
    mixtures: Mixtures
    errors: EditCosts  # Of the first pass.

    @classmethod
    def cloned(cls, model: AcousticModel, language: Language) -> "LetterModels":
        contexts = [expand(language.encode(name)) for _, name in letter_names(language)]
        sources, own = tied(np.concatenate(contexts), model.tying), model.mixtures
        rows, counts = own.components(sources)
        offsets = np.r_[0, np.cumsum(counts)]
        mixtures = Mixtures(own.means[rows], own.variances[rows], own.weights[rows], offsets)
        return cls(sources, mixtures, EditCosts.learn([], len(language.letters)))

    def adapted(self, aligned: Sequence[tuple[Matrix, Indices]]) -> "LetterModels":
        """Maximum a posteriori means and weights, from frames and their letter states."""
        frames, states = (np.concatenate(side) for side in zip(*aligned, strict=True))
        old = self.mixtures
        means, weights = old.means.copy(), old.weights.copy()
        for state in np.unique(states):
            own, rows = frames[states == state], slice(*old.offsets[state : state + 2])
            shares = softmax(
                np.c_[own, own**2, np.ones(len(own))] @ old.coefficients[rows].T, axis=1
            )
            counts = shares.sum(axis=0)
            means[rows] = (shares.T @ own + _PRIOR_FRAMES * means[rows]) / (counts + _PRIOR_FRAMES)[
                :, None
            ]
            prior = _PRIOR_FRAMES * len(counts)
            weights[rows] = (counts + prior * weights[rows]) / (len(own) + prior)
        return LetterModels(
            self.sources, Mixtures(means, old.variances, weights, old.offsets), self.errors
        )
