"""The forward-backward algorithm: every path through a graph has a share of each frame."""

import numba
import numpy as np

from acoustic.audio import Matrix
from acoustic.mixtures import Indices, Mixtures
from acoustic.training.statistics import Moments, Stretch
from acoustic.viterbi import IMPOSSIBLE, JUNCTION, Graph

_NEGLIGIBLE = 1e-4  # Of a frame.


@numba.njit(cache=True, nogil=True, inline="always")
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high + np.log1p(np.exp(low - high)) if IMPOSSIBLE / 2 < low > high - 20 else high


@numba.njit(cache=True, nogil=True)
def _occupancies(
    scores: Matrix,
    states: Indices,
    order: Indices,
    first_arc: Indices,
    sources: Indices,
    weights: Matrix,
    ends: Indices,
) -> tuple[float, Moments]:
    """The log-likelihood over all paths, and (frames, nodes) log-probabilities of being there."""
    frames = len(scores)
    alpha = np.full((frames + 1, len(states)), np.float64(IMPOSSIBLE))
    beta = alpha.copy()
    alpha[0, 0] = 0
    for t in range(frames + 1):
        for node in order:
            emits = int(states[node] != JUNCTION)
            if t >= emits:
                total = alpha[t - emits, node]
                for arc in range(first_arc[node], first_arc[node + 1]):
                    total = _log_add(total, alpha[t - emits, sources[arc]] + weights[arc])
                alpha[t, node] = total + (scores[t - 1, states[node]] if emits else 0)
    likelihood = float(IMPOSSIBLE)
    for node in ends:
        likelihood, beta[frames, node] = _log_add(likelihood, alpha[frames, node]), 0
    for t in range(frames, 0, -1):
        for node in order[::-1]:
            emits, onward = int(states[node] != JUNCTION), beta[t, node]
            if emits:
                onward += scores[t - 1, states[node]]
                beta[t - 1, node] = _log_add(beta[t - 1, node], onward)
            for arc in range(first_arc[node], first_arc[node + 1]):
                before = beta[t - emits, sources[arc]]
                beta[t - emits, sources[arc]] = _log_add(before, onward + weights[arc])
    return likelihood, alpha[1:] + beta[1:] - likelihood


def soft_alignment(graph: Graph, frames: Matrix, model: Mixtures) -> tuple[float, Stretch]:
    """The log-likelihood of the frames, and each state's share of each; none if no path fits."""
    order = np.argsort(graph.states == JUNCTION, kind="stable")
    arrays = graph.states, order, graph.first_arc, graph.sources, graph.weights, graph.ends
    likelihood, logs = _occupancies(model.score(frames, graph.used_states), *arrays)
    possible = (graph.states != JUNCTION) & (likelihood > IMPOSSIBLE / 2)
    times, nodes = np.nonzero((logs > np.log(_NEGLIGIBLE)) & possible)
    shares = np.exp(logs[times, nodes]).astype(np.float32)
    return likelihood, Stretch(frames[times], graph.states[nodes], shares)
