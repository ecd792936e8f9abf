"""Fits the fusion weights, the model of "not listed", and the confidence that is accepted."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from idas.recognition.bundle import Calibration
from idas.recognition.evidence import Evidence
from idas.recognition.fusion import Fusion, Probabilities, by_name
from idas.recognition.hearing import Heard
from idas.recognition.pipeline import Pipeline, is_close
from idas.recognition.vocabulary import Vocabulary

_RIDGE = 0.5
_FALSELY_ACCEPTED = 0.035  # Of the names that are not listed.
_LOWEST_ACCEPT = 0.9
_SMALL_LISTS = (2, 1000)


@dataclass(frozen=True)
class Case:
    """One utterance against one list."""

    heard: Heard
    vocabulary: Vocabulary
    right: Collection[int]  # The answer and its homophones; empty if they are not listed.
    evidence: Evidence
    speaker: str
    weight: float

    @property
    def rows(self) -> NDArray[np.bool_]:
        return np.isin(self.evidence.names, list(self.right))


def cases(
    pipeline: Pipeline,
    heard: Heard,
    vocabulary: Vocabulary,
    right: Sequence[int],
    speaker: str,
    rng: np.random.Generator,
    weight: float = 1.0,
) -> Iterator[Case]:
    """The whole list and a small random part of it, each with the answer and without."""
    size = len(vocabulary.names)
    few = round(np.exp(rng.uniform(*np.log(_SMALL_LISTS))))
    part = np.bincount(rng.permutation(size)[:few], minlength=size)
    for counts in (np.ones(size), part):
        for listed in (True, False):
            counts[right] = 0
            counts[right[0]] = listed
            narrowed = vocabulary.weighted(counts)
            evidence = pipeline.evidence(heard, narrowed, {})
            if len(evidence.names):
                # The weighted copy's search tables are large, and only its forms are needed later.
                yield Case(heard, vocabulary, right if listed else (), evidence, speaker, weight)


def fit_choice(examples: Sequence[Case], features: Sequence[str]) -> dict[str, float]:
    """Maximise the probability of the right rows among each shortlist's."""
    usable = [case for case in examples if case.rows.any()]
    table = np.vstack([np.column_stack([c.evidence.features[f] for f in features]) for c in usable])
    priors = np.concatenate([case.evidence.log_priors for case in usable])
    right = np.concatenate([case.rows for case in usable])
    sizes = [len(case.evidence.names) for case in usable]
    starts, owners = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    importance = np.array([case.weight for case in usable])
    near = np.abs(table - table[starts][owners])[np.arange(len(table)) - starts[owners] < 10]
    scales = np.maximum(np.minimum(near.mean(axis=0), np.quantile(near, 0.9, axis=0)), 0.1)
    scaled = (table / scales).astype(np.float64)

    def normalised(logits: Probabilities) -> tuple[Probabilities, Probabilities]:
        best = np.maximum.reduceat(logits, starts)
        shares = np.exp(logits - best[owners])
        totals = np.add.reduceat(shares, starts)
        return best + np.log(totals), shares / totals[owners]

    def loss(weights: Probabilities) -> tuple[float, Probabilities]:
        logits = scaled @ weights + priors
        (every, shares), (good, wanted) = map(normalised, (logits, np.where(right, logits, -np.inf)))
        gradient = (importance[owners] * (shares - wanted)) @ scaled + 2 * _RIDGE * weights
        return importance @ (every - good) + _RIDGE * weights @ weights, gradient

    best = minimize(loss, np.zeros(len(features)), jac=True, method="L-BFGS-B").x / scales
    return dict(zip(features, best.tolist(), strict=True))


def fit_listed(examples: Sequence[Case], choice: dict[str, float]) -> dict[str, float]:
    """Logistic regression with both classes weighing the same, so that any prior can be added."""
    usable = [case for case in examples if case.rows.any() or not case.right]
    signs = [Fusion(choice, {}).summary(case.evidence)[1] for case in usable]
    names, table = list(signs[0]), np.array([list(row.values()) for row in signs])
    listed = np.array([bool(case.right) for case in usable])
    importance = np.array([case.weight for case in usable])
    importance *= importance.sum() / 2 / np.bincount(listed, importance)[listed.astype(int)]
    scales = np.maximum(table[listed].std(axis=0), 0.2)
    scaled = table / scales

    def loss(weights: Probabilities) -> tuple[float, Probabilities]:
        odds = scaled @ weights
        total = importance @ (np.logaddexp(0, odds) - listed * odds) + _RIDGE * weights @ weights
        return total, (importance * (expit(odds) - listed)) @ scaled + 2 * _RIDGE * weights

    best = minimize(loss, np.zeros(len(names)), jac=True, method="BFGS").x / scales
    return dict(zip(names, best.tolist(), strict=True))


def fit_fusion(examples: Sequence[Case], features: Sequence[str]) -> Fusion:
    choice = fit_choice(examples, features)
    return Fusion(choice, fit_listed(examples, choice))


def probabilities(evidence: Evidence, verified: Fusion, second: Fusion | None) -> Probabilities:
    """As the pipeline gives them, for evidence that already holds the second opinion."""
    rows = verified(evidence)
    return second(evidence) if second and is_close(evidence, rows) else rows


def ask_second_opinion(pipeline: Pipeline, examples: Sequence[Case], verified: Fusion) -> None:
    assert pipeline.opinion
    for case in examples:
        ranks = verified.logits(case.evidence)
        pipeline.opinion.add(case.heard, case.evidence, case.vocabulary, ranks)


def fit(examples: Sequence[Case], opinion: Collection[str]) -> Calibration:
    """`opinion` names the features that only the second fusion may use."""
    features = list(examples[0].evidence.features)
    verified = fit_fusion(examples, [name for name in features if name not in opinion])
    second = fit_fusion(examples, features) if set(features) & set(opinion) else None
    false = [
        by_name(case.evidence, probabilities(case.evidence, verified, second))[2][0]
        for case in examples
        if not case.right and case.evidence.log_priors[0] < -np.log(_SMALL_LISTS[1])
    ]
    accept = float(np.quantile(false, 1 - _FALSELY_ACCEPTED)) if false else 0.99
    return Calibration(verified, second, max(accept, _LOWEST_ACCEPT))
