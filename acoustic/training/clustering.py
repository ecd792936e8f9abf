"""Ties triphone states by agglomerative clustering under the information-loss distance."""

from dataclasses import dataclass

import numpy as np

from acoustic.mixtures import Indices
from acoustic.topology import POSITIONS, Tying
from acoustic.training.statistics import (
    Moments,
    information_loss,
    mean_and_variance,
    sums_by,
)

_SEEN = 25  # Frames that a context needs to speak for itself.
_SMALLEST_STATE = 150


def agglomerate(moments: Moments) -> list[tuple[float, int, int]]:
    """Merge the closest pair until one cluster is left. A step is (loss, kept, absorbed).

    Clusters under the smallest occupancy go first, and their steps show no loss.
    """
    moments = moments.copy()
    alive = np.ones(len(moments), bool)
    losses = np.array([information_loss(row, moments) for row in moments])
    np.fill_diagonal(losses, np.inf)
    steps = []
    for _ in range(len(moments) - 1):
        small = alive & (moments[:, 0] < _SMALLEST_STATE)
        rows = np.flatnonzero(small if small.any() else alive)
        absorbed = int(rows[losses[rows].min(axis=1).argmin()])
        kept = int(losses[absorbed].argmin())
        steps.append((0.0 if small.any() else float(losses[kept, absorbed]), kept, absorbed))
        moments[kept] += moments[absorbed]
        alive[absorbed] = False
        losses[absorbed] = losses[:, absorbed] = np.inf
        losses[kept, alive] = losses[alive, kept] = information_loss(moments[kept], moments[alive])
        losses[kept, kept] = np.inf
    return steps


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

    def table(self, merges: list[tuple[float, int, int]], units: int) -> Indices:
        """(left, right) -> cluster. An unseen triphone backs off to a biphone, then the phone."""
        members = np.arange(len(self.seen))
        for _, kept, absorbed in merges:
            members[members == absorbed] = kept
        names, members = np.unique(members, return_inverse=True)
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


def tie_states(contexts: Indices, moments: Moments, units: int, states: int) -> Tying:
    """A tying with at most `states` states, from the moments of each distinct row of `expand`."""
    families = []
    for phone in range(1, units):
        for position in range(POSITIONS):
            rows = (contexts[:, 1] == phone) & (contexts[:, 3] == position)
            left, right = contexts[rows, 0], contexts[rows, 2]
            families.append(_Family(phone, position, left, right, moments[rows]))
    steps = [agglomerate(f.moments[f.seen]) if len(f.seen) else [] for f in families]
    # Families do not affect each other, so one threshold gives what merging across all would.
    heights = [np.maximum.accumulate([0.0, *(loss for loss, _, _ in s)])[1:] for s in steps]
    ranked = np.r_[np.sort(np.concatenate(heights))[::-1], 0.0]
    threshold = ranked[np.clip(states - 1 - len(families), 0, len(ranked) - 1)]
    tying = np.zeros((units, units, units, POSITIONS), np.int16)
    for family, merges, height in zip(families, steps, heights, strict=True):
        table = family.table(merges[: int((height <= threshold).sum())], units)
        tying[:, family.phone, :, family.position] = table + tying.max() + 1
    return tying
