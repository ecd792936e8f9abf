"""Fits the fusion weights, the model of "not listed", and the confidence that is accepted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit
from tqdm import tqdm

from idas.recognition.bundle import Calibration
from idas.recognition.evidence import Evidence
from idas.recognition.fusion import UNLISTED, Fusion, Probabilities, by_name
from idas.recognition.hearing import Heard
from idas.recognition.opinion import OPINION_FEATURES
from idas.recognition.pipeline import Pipeline, is_close
from idas.recognition.vocabulary import Vocabulary

_RIDGE = 0.5
_FALSELY_ACCEPTED = 0.035  # Of the names that are not listed.
_MOST_ACCEPTED = 0.6  # Of all answers. What is to spare is a margin for other speakers.
_PRECISION, _LOWEST_ACCEPT = 0.985, 0.9
_SMALL_LISTS = (2, 1000)
_NEAR_MISS_STEP = 3


@dataclass(frozen=True)
class Example:
    heard: Heard
    vocabulary: Vocabulary
    right: Sequence[int]  # The answer, then its homophones.
    speaker: str


@dataclass(frozen=True)
class Case:
    """An example against a part of its list, with the answer in that part or not."""

    example: Example
    size: int
    listed: bool
    evidence: Evidence

    @cached_property
    def rows(self) -> NDArray[np.bool_]:
        return np.isin(self.evidence.names, self.example.right)

    @property
    def is_whole(self) -> bool:
        return self.size >= len(self.example.vocabulary.names) / 2


def _small_size(rng: np.random.Generator) -> int:
    return round(np.exp(rng.uniform(*np.log(_SMALL_LISTS))))


def _cases(pipeline: Pipeline, example: Example, rng: np.random.Generator) -> Iterator[Case]:
    size, right = len(example.vocabulary.names), list(example.right)
    few = _small_size(rng)
    for counts in (np.ones(size), np.bincount(rng.permutation(size)[:few], minlength=size)):
        for listed in (True, False):
            counts[right] = listed * counts[right]
            counts[right[0]] = listed
            evidence = pipeline.evidence(example.heard, example.vocabulary.weighted(counts), {})
            if len(evidence.names):
                yield Case(example, int(counts.sum()), listed, evidence)


def gather(pipeline: Pipeline, examples: Sequence[Example]) -> list[Case]:
    """Each example on its whole list and on a small part of it, with the answer and without."""
    rng = np.random.default_rng(0)
    listed = tqdm(examples, "Shortlists", disable=None)
    cases = [case for example in listed for case in _cases(pipeline, example, rng)]
    if not any(case.rows.any() for case in cases) or all(case.listed for case in cases):
        raise ValueError("too few words were recognised to calibrate on")
    if pipeline.opinion:
        ranking = Fusion(fit_choice(cases, list(cases[0].evidence.features)), {})
        for case in tqdm(cases, "Second opinions", disable=None):
            heard, vocabulary = case.example.heard, case.example.vocabulary
            pipeline.opinion.add(heard, case.evidence, vocabulary, ranking.logits(case.evidence))
    return cases


def fit_choice(cases: Sequence[Case], features: Sequence[str]) -> dict[str, float]:
    """Maximise the probability of the right rows among each shortlist's."""
    usable = [case for case in cases if case.rows.any()]
    table = np.vstack([np.column_stack([c.evidence.features[f] for f in features]) for c in usable])
    priors = np.concatenate([case.evidence.log_priors for case in usable])
    right = np.concatenate([case.rows for case in usable])
    sizes = [len(case.evidence.names) for case in usable]
    starts, owners = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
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
        (every, shares), (good, wanted) = map(
            normalised, (logits, np.where(right, logits, -np.inf))
        )
        gradient = (shares - wanted) @ scaled + 2 * _RIDGE * weights
        return (every - good).sum() + _RIDGE * weights @ weights, gradient

    best = minimize(loss, np.zeros(len(features)), jac=True, method="L-BFGS-B").x / scales
    return dict(zip(features, best.tolist(), strict=True))


def fit_listed(cases: Sequence[Case], choice: dict[str, float]) -> dict[str, float]:
    """Logistic regression on whether the shortlist holds the answer, to which a prior is added.

    A listed answer that the shortlist lacks weighs so that the default prior comes out right.
    """
    signs = [Fusion(choice, {}).summary(case.evidence)[1] for case in cases]
    names, table = list(signs[0]), np.array([list(row.values()) for row in signs])
    found = np.array([case.rows.any() for case in cases])
    missed = np.array([case.listed for case in cases]) & ~found
    importance = np.where(missed, (1 - UNLISTED) / UNLISTED, 1.0)
    scales = np.maximum(table[found].std(axis=0), 0.2)
    scaled = table / scales

    def loss(weights: Probabilities) -> tuple[float, Probabilities]:
        odds = scaled @ weights
        total = importance @ (np.logaddexp(0, odds) - found * odds) + _RIDGE * weights @ weights
        return total, (importance * (expit(odds) - found)) @ scaled + 2 * _RIDGE * weights

    best = minimize(loss, np.zeros(len(names)), jac=True, method="BFGS").x / scales
    return dict(zip(names, best.tolist(), strict=True))


def _near_misses(cases: Sequence[Case], ranking: Fusion) -> Iterator[Case]:
    """Small lists that lack the answer but have its nearest rival, as random ones seldom do."""
    rng = np.random.default_rng(0)
    for case in [case for case in cases if case.is_whole and not case.listed][::_NEAR_MISS_STEP]:
        own, size = case.evidence, _small_size(rng)
        rows = np.flatnonzero(own.names == own.names[ranking.logits(own).argmax()])
        evidence = Evidence(
            own.names[rows],
            own.forms[rows],
            own.sounds[rows],
            [],
            np.full(len(rows), -np.log(size)),
            {name: values[rows] for name, values in own.features.items()},
            own.context,
        )
        yield Case(case.example, size, False, evidence)


def fit_fusion(cases: Sequence[Case], features: Sequence[str]) -> Fusion:
    choice = fit_choice(cases, features)
    return Fusion(choice, fit_listed([*cases, *_near_misses(cases, Fusion(choice, {}))], choice))


def probabilities(evidence: Evidence, verified: Fusion, second: Fusion | None) -> Probabilities:
    """As the pipeline gives them, for evidence that already holds the second opinion."""
    rows = verified(evidence)
    return second(evidence) if second and is_close(evidence, rows) else rows


def fit(cases: Sequence[Case]) -> Calibration:
    features = list(cases[0].evidence.features)
    verified = fit_fusion(cases, [name for name in features if name not in OPINION_FEATURES])
    second = fit_fusion(cases, features) if set(features) & set(OPINION_FEATURES) else None
    false, answers = [], []
    for case in (case for case in cases if case.is_whole):
        names, _, sure = by_name(case.evidence, probabilities(case.evidence, verified, second))
        if case.listed:
            answers.append((sure[0], names[0] in case.example.right))
        else:
            false.append(sure[0])
    confidences, hits = np.array(sorted(answers, reverse=True)).T
    precise = np.cumsum(hits) >= _PRECISION * np.arange(1, len(hits) + 1)
    floors = (
        np.quantile(false, 1 - _FALSELY_ACCEPTED),
        confidences[precise].min(initial=1),
        np.quantile(confidences, 1 - _MOST_ACCEPTED),
    )
    return Calibration(verified, second, float(max(*floors, _LOWEST_ACCEPT)))


def calibrate(pipeline: Pipeline, examples: Sequence[Example]) -> Calibration:
    return fit(gather(pipeline, examples))
