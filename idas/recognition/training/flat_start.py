"""A small model of the phones, from nothing but texts: enough to align a corpus."""

import heapq
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np

from acoustic.audio import FRAME, Matrix, Samples
from acoustic.cepstra import cepstra, delta_projection
from acoustic.mixtures import Indices, Mixtures
from acoustic.projection import Projection
from acoustic.topology import POSITIONS
from acoustic.training.discriminant import fit_projection
from acoustic.training.parallel import on_threads, spread
from acoustic.training.splitting import MixtureEstimator
from acoustic.training.statistics import Stretch
from acoustic.viterbi import Graph
from idas.progress import progress
from idas.recognition.training.corpus import Corpus, Part
from idas.recognition.training.transcripts import Transcript, transcripts
from lexicon.language import Language

_FRAMES, _MOST_RECORDINGS = 300_000, 20_000
_JOBS = 8
_GAUSSIANS = np.r_[np.geomspace(1, 8, 10), np.geomspace(2, 20, 6)]  # A state, in each round.
_DISCRIMINANT_FROM = 10  # The round at which there are alignments good enough for LDA.
_Clip = tuple[Transcript, Matrix]


@dataclass(frozen=True)
class Aligner:
    projection: Projection
    mixtures: Mixtures

    def __call__(self, samples: Samples) -> Matrix:
        return self.mixtures.score(self.projection(cepstra(samples)))


def _sample(corpus: Corpus, speakers: Collection[str], seed: int) -> dict[Part, list[int]]:
    """A sample that favours short recordings and many speakers."""

    def keyed() -> Iterator[tuple[float, int, int, int]]:
        rng = np.random.default_rng(seed)
        for number, part in enumerate(corpus.parts):
            for place, own in enumerate(r for r in part.recordings() if r.length):
                if own.entry.speaker in speakers:
                    scale = np.sqrt(own.length * corpus.speakers[own.entry.speaker])
                    yield rng.exponential(scale), own.length // FRAME, number, place

    chosen, frames = dict[Part, list[int]](), 0
    for _, size, number, place in heapq.nsmallest(_MOST_RECORDINGS, keyed()):
        if (frames := frames + size) <= _FRAMES:
            chosen.setdefault(corpus.parts[number], []).append(place)
    return chosen


def _clips(chosen: tuple[Part, list[int]], language: Language) -> list[_Clip]:
    utterances = chosen[0].utterances()
    wanted = [utterances[place] for place in chosen[1]]
    pairs = zip(transcripts(wanted, language), wanted, strict=True)
    return [(transcript, cepstra(u.samples())) for transcript, u in pairs if transcript]


@dataclass(frozen=True)
class _Group:
    """One job's clips. Their frames are one array, which is quick to send."""

    graphs: list[Graph]
    ends: Indices
    frames: Matrix

    @classmethod
    def of(cls, clips: list[_Clip]) -> "_Group":
        ends = np.cumsum([len(features) for _, features in clips])
        return cls([t.graph for t, _ in clips], ends, np.concatenate([f for _, f in clips]))

    def realigned(self, model: Mixtures) -> Indices:
        clips = zip(self.graphs, np.split(self.frames, self.ends[:-1]), strict=True)
        paths = ((g, g.best_path(model.score(frames, g.used_states))[1]) for g, frames in clips)
        return np.concatenate([graph.states[nodes] for graph, nodes in paths])


def _stretches(groups: list[_Group], labels: list[Indices]) -> list[list[Stretch]]:
    return [[Stretch(group.frames, own)] for group, own in zip(groups, labels, strict=True)]


def flat_start(corpus: Corpus, speakers: Collection[str], language: Language, seed: int) -> Aligner:
    """Viterbi training on those speakers, from equal shares of each recording."""
    sample = _sample(corpus, speakers, seed).items()
    if not (clips := [clip for own in spread(_clips, sample, language) for clip in own]):
        raise ValueError("no recording has a text that fits its length")
    shares = [clips[job::_JOBS] for job in range(min(_JOBS, len(clips)))]
    labels = [np.concatenate([t.evenly(features) for t, features in own]) for own in shares]
    raw, states = list(map(_Group.of, shares)), POSITIONS * len(language.units) - 1
    del clips, shares
    deltas = delta_projection()
    deltas /= np.concatenate([group.frames @ deltas for group in raw]).std(axis=0) + 1e-6
    projection = Projection(deltas, np.zeros(deltas.shape[1], np.float32))
    for turn, size in enumerate(progress(_GAUSSIANS, "Flat start", len(_GAUSSIANS))):
        with on_threads(even_on_a_cluster=True):
            if turn == _DISCRIMINANT_FROM:
                projection = fit_projection(_stretches(raw, labels), states, 40)
            if turn in (0, _DISCRIMINANT_FROM):
                groups = [replace(group, frames=projection(group.frames)) for group in raw]
                estimator = MixtureEstimator.single(_stretches(groups, labels), states, seed)
            estimator.grow(_stretches(groups, labels), [round(size * states)])
        if turn + 1 < len(_GAUSSIANS):
            labels = list(spread(_Group.realigned, groups, estimator.mixtures))
    return Aligner(projection, estimator.mixtures)
