"""The one Viterbi search. Word lists, loops and transcripts are all graphs for it."""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

from acoustic.audio import Matrix
from acoustic.mixtures import Indices

JUNCTION = -1  # The state of a node that takes no time.
IMPOSSIBLE = np.float32(-1e30)


@dataclass(frozen=True)
class Graph:
    """Nodes that each emit one state, and may repeat, joined by weighted arcs.

    Node 0 is the junction where paths start. An arc between two junctions leads to the later one.
    The arcs into node n are numbers first_arc[n] to first_arc[n + 1].
    """

    states: Indices
    first_arc: Indices
    sources: Indices
    weights: Matrix
    ends: Indices

    @classmethod
    def from_arcs(
        cls,
        states: ArrayLike,
        sources: ArrayLike,
        targets: ArrayLike,
        ends: ArrayLike,
        weights: ArrayLike | None = None,
    ) -> "Graph":
        nodes, into = np.asarray(states, np.int64), np.asarray(targets, np.int64)
        order = np.argsort(into, kind="stable")
        logs = np.zeros(len(into)) if weights is None else np.asarray(weights)
        return cls(
            nodes,
            np.r_[0, np.cumsum(np.bincount(into, minlength=len(nodes)))],
            np.asarray(sources, np.int64)[order],
            logs[order].astype(np.float32),
            np.asarray(ends, np.int64),
        )

    @cached_property
    def used_states(self) -> Indices:
        return np.flatnonzero(np.bincount(self.states + 1)[1:])

    @cached_property
    def _order(self) -> Indices:
        return np.argsort(self.states == JUNCTION, kind="stable")

    def _run(self, scores: Matrix, traced_frames: int) -> tuple[Matrix, NDArray[np.int32]]:
        came_from = np.empty((traced_frames + 1, len(self.states)), np.int32)
        # Unsigned indices need no check for a negative one.
        order, first, sources = (a.view("u8") for a in (self._order, self.first_arc, self.sources))
        arrays = self.states, order, first, sources, self.weights
        return _forward(np.ascontiguousarray(scores, np.float32), *arrays, came_from), came_from

    def end_scores(self, scores: Matrix) -> Matrix:
        """For each end node, the best path's total of scores (frames, states) and weights."""
        return self._run(scores, 0)[0][self.ends]

    def best_path(self, scores: Matrix) -> tuple[float, Indices]:
        """The best total at any end, and its node at each frame; no nodes if no path fits."""
        totals, came_from = self._run(scores, len(scores))
        node = int(self.ends[totals[self.ends].argmax()])
        if totals[node] < IMPOSSIBLE / 2:
            return -np.inf, np.zeros(0, np.int64)
        return float(totals[node]), _trace(came_from, self.states, node)


@numba.njit(cache=True, nogil=True)
def _forward(
    scores: Matrix,
    states: Indices,
    order: NDArray[np.uint64],
    first_arc: NDArray[np.uint64],
    sources: NDArray[np.uint64],
    weights: Matrix,
    came_from: NDArray[np.int32],
) -> Matrix:
    """The best total at each node after the last frame. `order` has emitting nodes first.

    came_from is (frames + 1, nodes), or a single row that is overwritten when no path is wanted.
    """
    before, now = np.empty(len(states), np.float32), np.empty(len(states), np.float32)
    for t in range(len(scores) + 1):
        trace = came_from[min(t, len(came_from) - 1)]
        for node in order:
            state, origin, best = states[node], node, IMPOSSIBLE
            arcs = range(first_arc[node], first_arc[node + np.uint64(1)])
            if state == JUNCTION:
                for arc in arcs:
                    if now[sources[arc]] + weights[arc] > best:
                        origin, best = sources[arc], now[sources[arc]] + weights[arc]
                if node == 0 and t == 0:
                    best = np.float32(0)
            elif t > 0:
                best = before[node]
                for arc in arcs:
                    total = before[sources[arc]] + weights[arc]
                    origin = sources[arc] if total > best else origin
                    best = total if total > best else best
                best += scores[np.uint64(t - 1), np.uint64(state)]
            now[node], trace[node] = best, origin
        before, now = now, before
    return before


@numba.njit(cache=True, nogil=True)
def _trace(came_from: NDArray[np.int32], states: Indices, node: int) -> Indices:
    path = np.empty(len(came_from) - 1, np.int64)
    for t in range(len(path), 0, -1):
        while states[node] == JUNCTION:
            node = came_from[t, node]
        path[t - 1] = node
        node = came_from[t, node]
    return path
