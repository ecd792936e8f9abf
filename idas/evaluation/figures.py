"""Accuracy with its interval, calibration, acceptance and CPU time."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest
from tqdm import tqdm

from idas.evaluation.trials import TrialSet
from idas.recognition.recognizer import Recognizer

BINS = 10


@dataclass(frozen=True)
class Outcome:
    right: bool
    confidence: float
    accepted: bool
    cpu_seconds: float = 0.0


def share(hits: Sequence[bool]) -> str:
    """A percentage with its 95% Wilson interval."""
    if not len(hits):
        return "-"
    low, high = binomtest(int(sum(hits)), len(hits)).proportion_ci(method="wilson")
    return f"{100 * np.mean(hits):.1f}% ({100 * low:.0f}-{100 * high:.0f})"


def calibration_error(confidences: ArrayLike, right: ArrayLike, weights: ArrayLike = 1.0) -> float:
    """The mean gap between confidence and accuracy, over ten equal bins of confidence."""
    sure = np.asarray(confidences, float)
    counts, bins = (
        np.broadcast_to(weights, sure.shape),
        np.minimum((sure * BINS).astype(int), BINS - 1),
    )
    return float(
        np.abs(np.bincount(bins, counts * (sure - np.asarray(right)))).sum() / counts.sum()
    )


@dataclass(frozen=True)
class Figures:
    HEADER: ClassVar = (
        "Set",
        "Trials",
        "First candidate",
        "Calibration error",
        "Accepted",
        "Of those, right",
        "CPU median",
        "95%",
    )
    name: str
    trials: int
    accuracy: float
    interval: str
    calibration_error: float
    accepted: float
    accepted_right: float | None
    cpu_median: float
    cpu_95: float

    @classmethod
    def of(cls, name: str, outcomes: Sequence[Outcome]) -> "Figures":
        right, accepted = [o.right for o in outcomes], [o.right for o in outcomes if o.accepted]
        return cls(
            name,
            len(outcomes),
            float(np.mean(right)),
            share(right),
            calibration_error([o.confidence for o in outcomes], right),
            len(accepted) / len(outcomes),
            float(np.mean(accepted)) if accepted else None,
            *np.quantile([o.cpu_seconds for o in outcomes], [0.5, 0.95]).tolist(),
        )

    def row(self) -> tuple[str, ...]:
        shares = (
            "-" if x is None else f"{x:.1%}"
            for x in (self.calibration_error, self.accepted, self.accepted_right)
        )
        return (
            self.name,
            str(self.trials),
            self.interval,
            *shares,
            *(f"{x * 1000:.0f} ms" for x in (self.cpu_median, self.cpu_95)),
        )


def outcomes(recognizer: Recognizer, trials: TrialSet, spelled: bool = False) -> list[Outcome]:
    recognizer.warm_up(trials.vocabulary, spelled)
    results = []
    for trial in tqdm(trials.trials, trials.name, disable=None, leave=False):
        started = time.process_time()
        result = (recognizer.spell if spelled else recognizer.recognize)(
            trial.path, trials.vocabulary
        )
        results.append(
            Outcome(
                trial.is_right(result.best),
                result.confidence,
                result.accepted,
                time.process_time() - started,
            )
        )
    return results


def measure(recognizer: Recognizer, trials: TrialSet, spelled: bool = False) -> Figures:
    return Figures.of(trials.name, outcomes(recognizer, trials, spelled))
