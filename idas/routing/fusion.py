"""Joins the methods' scores into probabilities, and decides when no route is given."""

from collections.abc import Mapping

import msgspec
import numpy as np
from numpy.typing import NDArray

from acoustic.audio import Matrix
from acoustic.mixtures import Indices
from idas.routing.method import NO_GARBAGE

Scores = Mapping[str, Matrix]
_OUT_OF_SCOPE = 0.05  # The least share of such requests assumed, where there are examples of them.
_UNFORESEEN = 0.02  # The share assumed where there are none.
_SACRIFICED = 0.001  # Then, the share of right answers that may be refused.
_LEAST_ENOUGH, _SPOILED = 0.98, 0.0005  # The second is the share that haste may cost.
_FEWEST_FOR_HASTE = 200  # Held-out examples.
_FARTHEST = 4.0  # Of the threshold from even odds, in logits.
_TRUST = 4.0  # In the weights that are given at first, against the held-out examples.
_NEGLIGIBLE = 0.02  # Of that first weight.


class Fusion(msgspec.Struct, frozen=True):
    weights: dict[str, float]
    none: float  # The logit of "no route fits", to which any garbage class's scores are added.
    least_margin: float  # A route whose logit is not this far above that one is not given.

    def logits(self, scores: Scores, garbage: int) -> Matrix:
        """(requests, routes + 1). The last column is for none, and takes over the garbage's."""
        fused = sum(weight * _arranged(scores[n], garbage) for n, weight in self.weights.items())
        logits = np.asarray(fused, np.float64)
        logits[:, -1] += self.none
        if garbage != NO_GARBAGE:
            logits[:, garbage] = -np.inf
        return logits

    def decide(self, logits: Matrix) -> tuple[Indices, NDArray[np.bool_]]:
        """Each request's best route, and whether it is given."""
        return logits[:, :-1].argmax(axis=1), _margins(logits) >= self.least_margin

    def answers(self, scores: Scores, garbage: int) -> Indices:
        """Each request's route, or `garbage` if none is given."""
        best, given = self.decide(self.logits(scores, garbage))
        return np.where(given, best, garbage)


class Plan(msgspec.Struct, frozen=True):
    """Most requests are easy, so the quick methods go first, and may spare the others."""

    full: Fusion
    quick: Fusion | None = None
    enough: float = 1.0  # The confidence above which the quick fusion's answer stands.

    @property
    def methods(self) -> set[str]:
        return {*self.full.weights, *(self.quick.weights if self.quick else ())}


def _margins(logits: Matrix) -> Matrix:
    return logits[:, :-1].max(axis=1) - logits[:, -1]


def _arranged(scores: Matrix, garbage: int) -> Matrix:
    """With no garbage class, none scores what the average route does."""
    none = scores.mean(axis=1) if garbage == NO_GARBAGE else scores[:, garbage]
    return np.column_stack([scores, none])


def chances(logits: Matrix) -> Matrix:
    shares = np.exp(logits - logits.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


def _least_margin(logits: Matrix, labels: Indices, garbage: int, shares: Matrix) -> float:
    """Refusing loses the right answers below it, and saves the garbage below it."""
    margins, right = _margins(logits), logits[:, :-1].argmax(axis=1) == labels
    if not right.any():
        return 0.0
    if not (outside := labels == garbage).any():
        return min(0.0, float(np.quantile(margins[right], _SACRIFICED)))
    tried = np.linspace(-_FARTHEST, _FARTHEST, 81)
    # A soft step, so that the choice does not hang on one example. Ties go to the middle.
    refused = (1 + np.tanh(tried[:, None] - margins)) / 2
    return float(tried[(refused @ (shares * outside - right) - 0.01 * np.abs(tried)).argmax()])


def fit_fusion(
    scores: Scores, labels: Indices, garbage: int, first: Mapping[str, float]
) -> tuple[Fusion, float]:
    """From held-out scores, of which there may be none. Also gives their mean log loss.

    With no garbage class, a request whose own route is hidden stands in for one that fits none.
    """
    from scipy.optimize import minimize

    names, count, rows = list(first), len(labels), np.arange(len(labels))
    features = np.stack([_arranged(scores[name], garbage) for name in names], axis=2)
    last = features.shape[1] - 1
    hidden = np.zeros(features.shape[:2])
    if garbage == NO_GARBAGE:
        features, hidden = np.vstack([features] * 2), np.vstack([hidden] * 2)
        hidden[count + rows, labels] = -np.inf
        targets = np.r_[labels, np.full(count, last)]
        shares = np.repeat([1 - _UNFORESEEN, _UNFORESEEN], count)
    else:
        hidden[:, garbage], outside = -np.inf, labels == garbage
        targets = np.where(outside, last, labels)
        odds = _OUT_OF_SCOPE / (1 - _OUT_OF_SCOPE) * (count - outside.sum())
        shares = np.where(outside, max(1, odds / max(1, outside.sum())), 1)
    start, rows = np.r_[list(first.values()), 0.0], np.arange(len(targets))
    spread = np.r_[start[:-1], 4.0] / np.sqrt(_TRUST)

    def loss(values: Matrix, prior: bool = True) -> tuple[float, Matrix]:
        logits = features @ values[:-1] + hidden
        logits[:, -1] += values[-1]
        errors, strayed = chances(logits), (values - start) / spread * prior
        total = strayed @ strayed / 2 - shares @ np.log(errors[rows, targets] + 1e-300)
        errors[rows, targets] -= 1
        errors *= shares[:, None]
        slopes = np.r_[np.tensordot(errors, features, 2), errors[:, -1].sum()]
        return total, slopes + strayed / spread

    bounds = [*((0, None) for _ in names), (None, None)]
    values = minimize(loss, start, jac=True, bounds=bounds).x
    weights = dict(zip(names, values.tolist(), strict=False))
    useful = {name: w for name, w in weights.items() if w > _NEGLIGIBLE * first[name]}
    fusion = Fusion(useful or weights, float(values[-1]), 0.0)
    least = _least_margin(fusion.logits(scores, garbage), labels, garbage, shares[:count])
    fusion = msgspec.structs.replace(fusion, least_margin=least)
    return fusion, loss(values, prior=False)[0] / max(1, shares.sum())


def fit_plan(full: Fusion, quick: Fusion, scores: Scores, labels: Indices, garbage: int) -> Plan:
    if len(labels) < _FEWEST_FOR_HASTE or quick.weights.keys() >= full.weights.keys():
        return Plan(full)
    logits = quick.logits(scores, garbage)
    spoiled = (full.answers(scores, garbage) == labels) & (quick.decide(logits)[0] != labels)
    sure = np.sort(chances(logits)[spoiled, :-1].max(axis=1))[::-1]
    return Plan(full, quick, float(sure[int(_SPOILED * len(labels)) :].max(initial=_LEAST_ENOUGH)))
