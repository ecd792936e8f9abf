"""Turns the models' scores and the list's priors into probabilities, "not listed" included."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from idas.recognition.evidence import Evidence

UNLISTED = 0.05  # The share of requests that are assumed to be for a name outside the list.
_SQUASHED = "spikes", "decoder"
Probabilities = NDArray[np.floating]


@dataclass(frozen=True)
class Fusion:
    """A log-linear choice among the rows, and a logistic model of whether any of them is right."""

    choice: dict[str, float]
    listed: dict[str, float]

    def logits(self, evidence: Evidence) -> Probabilities:
        start = evidence.log_priors.astype(np.float64)
        return sum(
            (weight * evidence.features[name] for name, weight in self.choice.items()), start
        )

    def summary(self, evidence: Evidence) -> tuple[Probabilities, dict[str, float]]:
        """Each row's probability if one is right, and the signs of whether one is."""
        logits = self.logits(evidence)
        total = float(np.logaddexp.reduce(logits))
        shares = np.exp(logits - total)
        signs = {name: float(shares @ evidence.features[name]) for name in self.choice}
        # The first few points that a score loses tell more than the next hundred.
        signs |= {f"{n}_squashed": float(np.arcsinh(signs[n])) for n in _SQUASHED if n in signs}
        by_sound = np.bincount(evidence.sounds, shares)
        signs |= {"bias": 1.0, "total": total, "agreement": float(by_sound @ by_sound)}
        return shares, signs | evidence.context

    def __call__(self, evidence: Evidence, unlisted: float = UNLISTED) -> Probabilities:
        """Each row's probability. What they leave is the probability of "not listed"."""
        shares, signs = self.summary(evidence)
        odds = sum(weight * signs[name] for name, weight in self.listed.items())
        return shares * float(expit(odds + np.log((1 - unlisted) / unlisted)))


def by_name(evidence: Evidence, rows: Probabilities) -> tuple[list[int], list[float], list[float]]:
    """The names, best first, with the probability that each was meant, and that it sounds so.

    A name shares the second figure with the likeliest name that has one of its pronunciations.
    """
    names, which = np.unique(evidence.names, return_inverse=True)
    meant = np.bincount(which, rows)
    ranks = np.argsort(np.argsort(-meant, kind="stable"))
    of_sound, leaders = np.full(evidence.sounds.max() + 1, len(names)), ranks.copy()
    np.minimum.at(of_sound, evidence.sounds, ranks[which])
    np.minimum.at(leaders, which, of_sound[evidence.sounds])
    sounding = np.minimum(np.bincount(leaders, meant)[leaders], 1)
    ranked = np.lexsort((-meant, -sounding))
    return names[ranked].tolist(), meant[ranked].tolist(), sounding[ranked].tolist()
