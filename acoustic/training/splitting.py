"""Re-estimates mixtures, and grows them by splitting Gaussians."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from acoustic.mixtures import Indices, Mixtures
from acoustic.training.accumulation import accumulate
from acoustic.training.parallel import summed
from acoustic.training.statistics import (
    Aligned,
    Batch,
    Moments,
    information_loss,
    mean_and_variance,
    moments_by,
    sums_by,
)

# From the halves (components, 2, 1 + 2 d) and each one's state: which to split first.
Priority = Callable[[Moments, Indices], Moments]
_SMALLEST_COMPONENT = 30
_MOST_IN_A_STATE = 64  # Or four times the mean, if that is more.
_PRIOR_FRAMES = 5.0  # Pulls the variance of a small component towards that of its state.
_GROWTH = 1.46  # At each split.


def entropy_reduction(halves: Moments, owners: Indices) -> Moments:
    """What a split gains is what merging its halves would lose."""
    return information_loss(halves[:, 0], halves[:, 1])


def _size_before(halves: Moments, owners: Indices) -> Indices:
    """How many Gaussians its state has by the time each one's turn comes, heaviest first."""
    sizes = np.bincount(owners)
    places = np.argsort(np.lexsort((-halves[:, :, 0].sum(axis=1), owners)))
    return sizes[owners] + places - (np.cumsum(sizes) - sizes)[owners]


def equal_numbers(halves: Moments, owners: Indices) -> Moments:
    return 1 / _size_before(halves, owners)


def in_proportion(halves: Moments, owners: Indices) -> Moments:
    """The state with the most frames for each Gaussian gets the next one."""
    return np.bincount(owners, halves[:, :, 0].sum(axis=1))[owners] / _size_before(halves, owners)


def _state_moments(batch: Batch, states: int) -> tuple[Moments]:
    return (np.sum([moments_by(s.states, s.frames, states) for s in batch], axis=0),)


def growth(start: int, components: int) -> list[int]:
    """The sizes that a model passes through, at a steady rate."""
    steps = max(1, int(np.ceil(np.log(components / start) / np.log(_GROWTH))))
    return [round(size) for size in np.geomspace(start, components, steps + 1)[1:]]


@dataclass
class MixtureEstimator:
    """Holds each component's moments and state; `mixtures` is the model that they give.

    The line between the means of a component's halves gives the plane of its next pass.
    """

    moments: Moments
    owners: Indices
    directions: Moments
    rng: np.random.Generator
    priority: Priority = entropy_reduction
    curve: list[tuple[int, float]] = field(default_factory=list)  # Gaussians, log-likelihood.

    @classmethod
    def single(
        cls, data: Aligned, states: int, seed: int = 0, priority: Priority = entropy_reduction
    ) -> "MixtureEstimator":
        """One Gaussian for each state. A state with no frames gets that of all the frames."""
        (moments,) = summed(_state_moments, data, states)
        moments = moments + moments.sum(axis=0) / moments[:, 0].sum()
        rng = np.random.default_rng(seed)
        directions = rng.normal(size=(states, moments.shape[1] // 2))
        return cls(moments, np.arange(states), directions, rng, priority)

    @property
    def by_state(self) -> list[Moments]:
        return np.split(self.moments, np.cumsum(np.bincount(self.owners))[:-1])

    def restart(self, states: Sequence[Moments]) -> None:
        """Go on from other states, such as those that clustering made of `by_state`."""
        self.moments = np.concatenate(states)
        self.owners = np.repeat(np.arange(len(states)), list(map(len, states)))
        self.directions = self.rng.normal(size=(len(self.owners), self.directions.shape[1]))

    @property
    def mixtures(self) -> Mixtures:
        counts = self.moments[:, :1]
        pooled = sums_by(self.owners, self.moments, self.owners[-1] + 1)
        means, variances = mean_and_variance(self.moments)
        variances = counts * variances + _PRIOR_FRAMES * mean_and_variance(pooled)[1][self.owners]
        variances /= counts + _PRIOR_FRAMES
        weights = counts[:, 0] / pooled[self.owners, 0]
        offsets = np.r_[0, np.cumsum(np.bincount(self.owners))]
        return Mixtures(means.astype("f"), variances.astype("f"), weights.astype("f"), offsets)

    def reestimate(self, data: Aligned, components: int = 0) -> float:
        """One EM pass, then splits up to `components`. Returns the log-likelihood a frame."""
        halves, likelihood = accumulate(data, self.mixtures, self.directions)
        self.curve.append((len(halves), likelihood))
        whole = halves.sum(axis=1)
        # A component that attracted no frames keeps its place, with the weight of a single one.
        starved = whole[:, 0] < 1
        whole[starved] = self.moments[starved] / self.moments[starved, :1]
        means = mean_and_variance(halves)[0]
        turned = (means[:, 1] - means[:, 0]) / mean_and_variance(whole)[1]
        self.moments, self.directions = whole, turned
        if components > len(whole):
            self._split(halves, components)
        return likelihood

    def _split(self, halves: Moments, components: int) -> None:
        sizes = np.bincount(self.owners)
        roomy = sizes[self.owners] < max(_MOST_IN_A_STATE, 4 * components / len(sizes))
        able = np.flatnonzero(roomy & (halves[:, :, 0].min(axis=1) >= _SMALLEST_COMPONENT))
        ranked = np.argsort(-self.priority(halves, self.owners)[able], kind="stable")
        chosen = able[ranked[: components - len(halves)]]
        fresh = self.rng.normal(size=(2, len(chosen), self.directions.shape[1]))
        self.moments[chosen], self.directions[chosen] = halves[chosen, 0], fresh[0]
        self.moments = np.insert(self.moments, chosen, halves[chosen, 1], axis=0)
        self.directions = np.insert(self.directions, chosen, fresh[1], axis=0)
        self.owners = np.insert(self.owners, chosen, self.owners[chosen])

    def grow(self, data: Aligned, sizes: Iterable[int]) -> None:
        """Split up to each size in turn, on every second pass so that the planes can settle."""
        for size in sizes:
            self.reestimate(data)
            self.reestimate(data, size)
        self.reestimate(data)
