"""A recording's phone lattice. It is decoded once, and each language model only rescores it."""

from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from acoustic.audio import Matrix
from acoustic.mixtures import Indices
from acoustic.topology import SILENCE
from idas.routing.phonetic.ngram import PhoneModel

PHONE_COST = 1.0
_BEAM = 5.0
_HYPOTHESES = 10  # Kept at each frame while rescoring.
_WEIGHT, _BONUS = 0.6, 2.0  # Of the language model, and what offsets its cost for each phone.
_IMPOSSIBLE = -1e30
Small = NDArray[np.int16]


@dataclass(frozen=True)
class Decoding:
    phones: bytes  # Without silences.
    starts: Small
    ends: Small

    def span(self, first: int, after: int) -> tuple[int, int]:
        """The frames of phones[first:after]."""
        return int(self.starts[first]), int(self.ends[after - 1])


@numba.njit(cache=True, nogil=True)
def _phone_ends(scores: Matrix) -> tuple[Matrix, Small, Matrix]:
    """For scores (frames, 2 states, units): the best total with which each phone can end at each
    frame, where it then starts, and the best total (frames + 1,) between any two phones.
    """
    frames, _, units = scores.shape
    totals, starts = np.empty((frames, units)), np.empty((frames, units), np.int16)
    between = np.zeros(frames + 1)
    states, entered = np.full((2, units), _IMPOSSIBLE), np.zeros((2, units), np.int16)
    for t in range(frames):
        for p in range(units):
            if states[0, p] > states[1, p]:
                states[1, p], entered[1, p] = states[0, p], entered[0, p]
            if between[t] - PHONE_COST > states[0, p]:
                states[0, p], entered[0, p] = between[t] - PHONE_COST, t
            states[0, p] += scores[t, 0, p]
            states[1, p] += scores[t, 1, p]
            totals[t, p], starts[t, p] = states[1, p], entered[1, p]
        totals[t, SILENCE], starts[t, SILENCE] = between[t] + scores[t, 0, SILENCE], t
        between[t + 1] = totals[t].max()
    return totals, starts, between


@numba.njit(cache=True, nogil=True)
def _rescore(
    arcs: Small,
    acoustic: Matrix,
    general: tuple[Matrix, NDArray[np.int32]],
    own: tuple[Matrix, NDArray[np.int32]],
    share: float,
    weight: float,
    room: int,
) -> Indices:
    """The arcs of the best path, last first. Each model is (chances, following), both
    (histories, units), and a hypothesis is a pair of histories.
    """
    nodes = arcs[-1, 2] + 1
    totals, count = np.empty((nodes, room)), np.zeros(nodes, np.int64)
    kept = np.empty((nodes, room, 4), np.int64)  # Both histories, the arc, the hypothesis before.
    totals[0, 0], count[0] = 0.0, 1
    kept[0, 0, 0], kept[0, 0, 1] = general[1][0, SILENCE], own[1][0, SILENCE]
    for arc in range(len(arcs)):
        phone, start, end = arcs[arc]
        for before in range(count[start]):
            total = totals[start, before] + acoustic[arc]
            g, r = kept[start, before, 0], kept[start, before, 1]
            if phone != SILENCE:
                chance = share * own[0][r, phone] + (1 - share) * general[0][g, phone]
                total += weight * (np.log(chance) + _BONUS)
                g, r = general[1][g, phone], own[1][r, phone]
            place, worst = -1, 0
            for k in range(count[end]):
                if kept[end, k, 0] == g and kept[end, k, 1] == r:
                    place = k
                if totals[end, k] < totals[end, worst]:
                    worst = k
            if place < 0 and count[end] < room:
                place, totals[end, count[end]] = count[end], -np.inf
                count[end] += 1
            place = worst if place < 0 else place
            if total > totals[end, place]:
                totals[end, place] = total
                kept[end, place, 0], kept[end, place, 1] = g, r
                kept[end, place, 2], kept[end, place, 3] = arc, before
    path, node = [], nodes - 1
    place = int(totals[node, : count[node]].argmax())
    while node > 0:
        arc, place = kept[node, place, 2], kept[node, place, 3]
        path.append(arc)
        node = arcs[arc, 1]
    return np.array(path)


@dataclass(frozen=True)
class Lattice:
    arcs: Small  # (arcs, 3): the phone, its first frame, and the frame after; in order of that.
    acoustic: Matrix
    units: int

    @classmethod
    def of(cls, scores: Matrix, beam: float = _BEAM) -> "Lattice":
        """Every phone that lies on a path within `beam` of the best."""
        totals, starts, before = _phone_ends(scores)
        after = _phone_ends(np.ascontiguousarray(scores[::-1, ::-1]))[2][::-1]
        last, phones = np.nonzero(totals + after[1:, None] >= before[-1] - beam)
        first = starts[last, phones]
        arcs = np.column_stack([phones, first, last + 1]).astype(np.int16)
        return cls(arcs, (totals[last, phones] - before[first]).astype("f"), scores.shape[2])

    def decode(
        self,
        general: PhoneModel | None = None,
        own: PhoneModel | None = None,
        share: float = 0.0,
        room: int = _HYPOTHESES,
    ) -> Decoding:
        """The best path under `share` of a route's `own` model and the rest of the `general`."""
        weight, general = (_WEIGHT, general) if general else (0.0, PhoneModel.flat(self.units))
        tables = general.tables, (own or general).tables
        path = self.arcs[_rescore(self.arcs, self.acoustic, *tables, share, weight, room)[::-1]]
        phones, starts, ends = path[path[:, 0] != SILENCE].T
        return Decoding(phones.astype(np.uint8).tobytes(), starts, ends)
