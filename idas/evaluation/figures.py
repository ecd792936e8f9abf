"""Accuracy with its interval, paired tests, calibration, acceptance and CPU time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest

from idas.evaluation.outcomes import Outcome

BINS = 10


def interval(hits: Sequence[bool]) -> tuple[float, float]:
    """The 95% Wilson interval of the share."""
    low, high = binomtest(int(sum(hits)), len(hits)).proportion_ci(method="wilson")
    return low, high


def share(hits: Sequence[bool]) -> str:
    """A percentage with its interval."""
    if not len(hits):
        return "-"
    return "{:.1f}% ({:.0f}-{:.0f})".format(*100 * np.r_[np.mean(hits), interval(hits)])


@dataclass(frozen=True)
class Paired:
    """Two systems on the same trials: McNemar's exact test, on those that only one got right."""

    gained: int
    lost: int
    p: float  # Two-sided.

    @classmethod
    def of(cls, before: Sequence[bool], after: Sequence[bool]) -> "Paired":
        changes = np.array(after, int) - np.array(before, int)
        gained, lost = int((changes > 0).sum()), int((changes < 0).sum())
        return cls(
            gained, lost, float(binomtest(gained, gained + lost).pvalue) if changes.any() else 1.0
        )

    @property
    def verdict(self) -> str:
        return (
            "no clear difference"
            if self.p >= 0.05
            else "better"
            if self.gained > self.lost
            else "worse"
        )

    def __str__(self) -> str:
        p = "p < 0.001" if self.p < 0.001 else f"p = {self.p:.3f}"
        return f"{self.verdict} (+{self.gained} -{self.lost}, {p})"


def within(ranks: Sequence[int | None], best: int) -> list[bool]:
    return [rank is not None and rank <= best for rank in ranks]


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
    DEPTHS: ClassVar = (1, 2, 5, 10, 20, 50, 100, 200)
    name: str
    trials: int
    accuracy: float
    interval: str
    top: dict[int, float]  # The share whose answer is among so many candidates.
    top_intervals: dict[int, str]
    inclusion: dict[int, float]  # The same, of the preselector's.
    calibration_error: float
    accepted: float
    accepted_right: float | None
    cpu_median: float
    cpu_95: float
    stages: dict[str, float]  # Mean CPU seconds.

    @classmethod
    def of(cls, name: str, outcomes: Sequence[Outcome], top: int = 10) -> "Figures":
        right, accepted = [o.right for o in outcomes], [o.right for o in outcomes if o.accepted]
        tops = {n: within([o.rank for o in outcomes], n) for n in (1, 2, top)}
        preselected = [o.preselected for o in outcomes]
        median, slowest = np.quantile([o.cpu_seconds for o in outcomes], [0.5, 0.95]).tolist()
        stages = dict.fromkeys(stage for o in outcomes for stage in o.stages)
        return cls(
            name,
            len(outcomes),
            float(np.mean(right)),
            share(right),
            {n: float(np.mean(hits)) for n, hits in tops.items()},
            {n: share(hits) for n, hits in tops.items()},
            {n: float(np.mean(within(preselected, n))) for n in cls.DEPTHS},
            calibration_error([o.confidence for o in outcomes], right),
            len(accepted) / len(outcomes),
            float(np.mean(accepted)) if accepted else None,
            median,
            slowest,
            {s: float(np.mean([o.stages.get(s, 0.0) for o in outcomes])) for s in stages},
        )

    def cells(self, title: str = "Set") -> dict[str, str]:
        shares = {
            "Shortlisted": self.inclusion[self.DEPTHS[-1]],
            "Calibration error": self.calibration_error,
            "Accepted": self.accepted,
            "Of those, right": self.accepted_right,
        }
        return {
            title: self.name,
            "Trials": str(self.trials),
            **{f"Top {n}": text for n, text in self.top_intervals.items()},
            **{key: "-" if x is None else f"{x:.1%}" for key, x in shares.items()},
            "CPU median": f"{self.cpu_median * 1000:.0f} ms",
            "95%": f"{self.cpu_95 * 1000:.0f} ms",
        }
