"""A small model of the phones, from nothing but texts: enough to align a corpus."""

import heapq
from collections.abc import Collection, Iterator
from dataclasses import dataclass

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


def _realigned(clips: list[_Clip], model: Mixtures) -> Indices:
    return np.concatenate([transcript.states(frames, model) for transcript, frames in clips])


def _stretches(groups: list[list[_Clip]], labels: list[Indices]) -> list[list[Stretch]]:
    joined = (np.concatenate([frames for _, frames in group]) for group in groups)
    return [[Stretch(*pair)] for pair in zip(joined, labels, strict=True)]


def flat_start(corpus: Corpus, speakers: Collection[str], language: Language, seed: int) -> Aligner:
    """Viterbi training on those speakers, from equal shares of each recording."""
    sample = _sample(corpus, speakers, seed).items()
    if not (clips := [clip for own in spread(_clips, sample, language) for clip in own]):
        raise ValueError("no recording has a text that fits its length")
    raw = [clips[job::_JOBS] for job in range(min(_JOBS, len(clips)))]
    labels = [np.concatenate([t.evenly(features) for t, features in group]) for group in raw]
    deltas, states = delta_projection(), POSITIONS * len(language.units) - 1
    deltas /= np.concatenate([features @ deltas for _, features in clips]).std(axis=0) + 1e-6
    projection = Projection(deltas, np.zeros(deltas.shape[1], np.float32))
    with on_threads():
        for turn, size in enumerate(progress(_GAUSSIANS, "Flat start", len(_GAUSSIANS))):
            if turn == _DISCRIMINANT_FROM:
                projection = fit_projection(_stretches(raw, labels), states, 40)
            if turn in (0, _DISCRIMINANT_FROM):
                groups = [[(t, projection(features)) for t, features in group] for group in raw]
                estimator = MixtureEstimator.single(_stretches(groups, labels), states, seed)
            estimator.grow(_stretches(groups, labels), [round(size * states)])
            labels = list(spread(_realigned, groups, estimator.mixtures))
    return Aligner(projection, estimator.mixtures)
