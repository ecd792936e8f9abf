"""Ties triphone states by agglomerative clustering, within one phone and position."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from acoustic.mixtures import Indices
from acoustic.topology import POSITIONS, Tying
from acoustic.training.parallel import spread
from acoustic.training.statistics import Moments, information_loss, mean_and_variance, sums_by

Distance = Callable[[Moments, Moments], Moments]
Step = tuple[float, int, int]  # The distance, the state that is kept, and the one it absorbs.
_SEEN = 25  # Frames that a context needs to speak for itself.
_SMALLEST_STATE = 150


def _distances(own: Moments, others: Sequence[Moments], distance: Distance) -> Moments:
    """From one state to others. A state is the moments of its Gaussians, one in a row.

    Each Gaussian counts its distance to the nearest in the other state, and both sides weigh half.
    """
    starts = np.cumsum([0, *map(len, others[:-1])])
    table = distance(own[:, None], np.concatenate(others))
    outward = np.minimum.reduceat(table, starts, axis=1).sum(axis=0)
    return (outward + np.add.reduceat(table.min(axis=0), starts)) / 2


def _pooled(a: Moments, b: Moments, distance: Distance) -> Moments:
    """One state for two: each Gaussian of the one with fewer joins its nearest in the other."""
    more, fewer = (a, b) if len(a) >= len(b) else (b, a)
    pooled = more.copy()
    np.add.at(pooled, distance(fewer[:, None], more).argmin(axis=1), fewer)
    return pooled


def agglomerate(states: Sequence[Moments], distance: Distance) -> list[Step]:
    """Merge the closest pair until one state is left.

    States under the smallest occupancy go first, and their steps show no distance.
    """
    if len(states) < 2:
        return []
    states, table = list(states), np.full((len(states), len(states)), np.inf)
    for row in range(1, len(states)):
        table[row, :row] = table[:row, row] = _distances(states[row], states[:row], distance)
    frames = np.array([state[:, 0].sum() for state in states])
    alive, nearest, steps = np.ones(len(states), bool), table.argmin(axis=1), list[Step]()
    while True:
        small = alive & (frames < _SMALLEST_STATE)
        rows = np.flatnonzero(small if small.any() else alive)
        absorbed = int(rows[table[rows, nearest[rows]].argmin()])
        kept = int(nearest[absorbed])
        steps.append((0.0 if small.any() else float(table[kept, absorbed]), kept, absorbed))
        states[kept] = _pooled(states[kept], states[absorbed], distance)
        frames[kept] += frames[absorbed]
        alive[absorbed], table[absorbed], table[:, absorbed] = False, np.inf, np.inf
        if not (others := [row for row in np.flatnonzero(alive).tolist() if row != kept]):
            return steps
        moved = _distances(states[kept], [states[row] for row in others], distance)
        table[kept, others] = table[others, kept] = moved
        closer = table[:, kept] < table[np.arange(len(table)), nearest]
        stale = alive & (closer | (nearest == kept) | (nearest == absorbed))
        stale[kept] = True
        nearest[stale] = table[stale].argmin(axis=1)


def _merges(families: list[list[Moments]], distance: Distance, states: int) -> list[list[Step]]:
    """The first steps of each family, which leave at most `states`, or one in each family."""
    steps = list(spread(agglomerate, families, distance))
    # Families do not affect each other, so one threshold gives what merging across all would.
    heights = [np.maximum.accumulate([0.0, *(height for height, _, _ in s)])[1:] for s in steps]
    ranked = np.r_[np.sort(np.concatenate(heights))[::-1], 0.0]
    threshold = ranked[np.clip(states - len(families), 0, len(ranked) - 1)]
    return [own[: int((h <= threshold).sum())] for own, h in zip(steps, heights, strict=True)]


def _members(count: int, merges: list[Step]) -> tuple[Indices, Indices]:
    """The states that are kept, and the place among those that each of `count` ends up in."""
    members = np.arange(count)
    for _, kept, absorbed in merges:
        members[members == absorbed] = kept
    return np.unique(members, return_inverse=True)


def _likeliest(moments: Moments, clusters: Moments) -> Indices:
    """For each row of moments, the cluster under which its frames are most probable."""
    means, variances = mean_and_variance(clusters)
    constant = -(np.log(variances) + means**2 / variances).sum(axis=1)
    return (moments @ np.c_[constant, 2 * means / variances, -1 / variances].T).argmax(axis=1)


@dataclass(frozen=True)
class _Family:
    """The contexts of one phone and position. States are never tied across families."""

    phone: int
    position: int
    left: Indices
    right: Indices
    moments: Moments

    @property
    def seen(self) -> Indices:
        return np.flatnonzero(self.moments[:, 0] >= _SEEN)

    def table(self, merges: list[Step], units: int) -> Indices:
        """(left, right) -> cluster. An unseen triphone backs off to a biphone, then the phone."""
        names, members = _members(len(self.seen), merges)
        if len(names) < 2:
            return np.zeros((units, units), np.int64)
        clusters = sums_by(members, self.moments[self.seen], len(names))
        table = np.full((units, units), _likeliest(self.moments.sum(axis=0)[None], clusters)[0])
        sides = [(self.right, table.T), (self.left, table)]
        # The nearer neighbour is applied last: the left one for a phone's first state.
        for neighbours, view in sides if self.position == 0 else reversed(sides):
            biphones = sums_by(neighbours, self.moments, units)
            known = biphones[:, 0] >= _SEEN
            view[known] = _likeliest(biphones[known], clusters)[:, None]
        table[self.left[self.seen], self.right[self.seen]] = members
        return table


def tie_states(
    contexts: Indices,
    moments: Moments,
    units: int,
    states: int,
    distance: Distance = information_loss,
) -> Tying:
    """A tying with at most `states` states, from the moments of each distinct row of `expand`."""
    families = []
    for phone in range(1, units):
        for position in range(POSITIONS):
            rows = (contexts[:, 1] == phone) & (contexts[:, 3] == position)
            left, right = contexts[rows, 0], contexts[rows, 2]
            families.append(_Family(phone, position, left, right, moments[rows]))
    merges = _merges([list(f.moments[f.seen, None]) for f in families], distance, states - 1)
    tying = np.zeros((units, units, units, POSITIONS), np.int16)
    for family, own in zip(families, merges, strict=True):
        tying[:, family.phone, :, family.position] = family.table(own, units) + tying.max() + 1
    return tying


def tie_further(
    tying: Tying, mixtures: Sequence[Moments], states: int, distance: Distance
) -> tuple[Tying, list[Moments]]:
    """Merge states that have several Gaussians each, until at most `states` are left."""
    places = np.ndindex(len(tying), POSITIONS)
    numbers = [np.array([0]), *(np.unique(tying[:, p, :, n]) for p, n in places if p)]
    families = [[mixtures[state] for state in own] for own in numbers]
    renamed, merged = np.zeros(len(mixtures), np.int16), list[Moments]()
    merges = _merges(families, distance, states)
    for own, family, steps in zip(numbers, families, merges, strict=True):
        for _, kept, absorbed in steps:
            family[kept] = _pooled(family[kept], family[absorbed], distance)
        names, members = _members(len(own), steps)
        renamed[own] = members + len(merged)
        merged += [family[name] for name in names]
    return renamed[tying], merged
