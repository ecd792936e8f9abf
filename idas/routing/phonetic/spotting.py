"""An HMM for each salient sequence, to tell where it was said from where a model forced it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from acoustic.audio import Matrix
from acoustic.graphs import Network
from acoustic.mixtures import Indices, Mixtures
from acoustic.training.statistics import Stretch
from acoustic.viterbi import Graph

STATES, _GAUSSIANS = 5, 3  # The paper's.
_ALIGNMENTS = 3


@cache
def _left_to_right() -> Graph:
    network = Network()
    network.chain(0, end := network.junction(), range(STATES))
    return network.compile([end])


def _own(mixtures: Mixtures, frames: Matrix, model: int) -> Matrix:
    states = np.arange(model * STATES, (model + 1) * STATES)
    return mixtures.score(frames, states)[:, states]


@dataclass(frozen=True)
class Spotter:
    mixtures: Mixtures  # Model m has the states from m * STATES on.
    clusters: Indices  # What each model is of, in order.

    @classmethod
    def fit(cls, spoken: Mapping[int, Sequence[Matrix]]) -> "Spotter":
        """From each cluster's stretches of frames, which are at least `STATES` long."""
        from acoustic.training.splitting import MixtureEstimator

        clusters, graph = sorted(spoken), _left_to_right()
        pieces = [(model, piece) for model, c in enumerate(clusters) for piece in spoken[c]]
        frames = np.vstack([piece for _, piece in pieces])
        firsts = np.concatenate([np.full(len(piece), m * STATES) for m, piece in pieces])
        steps = [np.arange(len(piece)) * STATES // len(piece) for _, piece in pieces]
        for _ in range(_ALIGNMENTS):
            data = [[Stretch(frames, firsts + np.concatenate(steps))]]
            mixtures = (estimator := MixtureEstimator.single(data, STATES * len(clusters))).mixtures
            steps = [graph.states[graph.best_path(_own(mixtures, p, m))[1]] for m, p in pieces]
        estimator.grow(data, [n * STATES * len(clusters) for n in range(2, _GAUSSIANS + 1)])
        return cls(estimator.mixtures, np.array(clusters))

    def ratios(self, frames: Matrix) -> Matrix:
        """(frames, states): each state's log-likelihood against that of all states together."""
        scores = self.mixtures.score(frames)
        return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)

    def match(self, ratios: Matrix, cluster: int) -> float | None:
        """A frame's mean ratio on the best path through the cluster's HMM, if it has one."""
        model = int(np.searchsorted(self.clusters, cluster))
        if model == len(self.clusters) or self.clusters[model] != cluster:
            return None
        own = ratios[:, model * STATES : (model + 1) * STATES]
        return float(_left_to_right().end_scores(own)[0]) / len(own)
