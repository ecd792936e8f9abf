"""Excerpts' features and labels, kept on disk in shards so that a stopped run loses little."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from acoustic.audio import Matrix, Samples
from acoustic.cepstra import cepstra
from acoustic.graphs import word_list
from acoustic.mixtures import Indices, Mixtures
from acoustic.projection import Features, Projection
from acoustic.topology import SILENCE, Phones, Tying, expand, tied
from acoustic.training.baum_welch import soft_alignment
from acoustic.training.parallel import spread
from acoustic.training.statistics import Stretch
from acoustic.whisper.encoder import Encoder
from idas.cache import replacing
from idas.progress import progress
from idas.recognition.arrays import load_arrays, save_arrays
from idas.recognition.training.speech import Speech

SHARD_SIZE = 500
_loaded = cache(Encoder)  # Once in each worker.


@dataclass(frozen=True)
class FrontEnd:
    """Cepstra, or the encoder's features if there is a `whisper` folder."""

    whisper: Path | None = None
    padding: Matrix | None = None

    def __call__(self, samples: Samples) -> Features:
        if self.whisper and self.padding is not None:
            encoder = copy(_loaded(self.whisper))
            encoder.padding = self.padding
            return encoder(samples).features
        return cepstra(samples)


@dataclass(frozen=True)
class _Labels:
    ends: Indices
    phones: Phones
    phone_ends: Indices
    texts: np.ndarray


@dataclass(frozen=True)
class Clip:
    span: slice
    phones: Phones
    text: str  # Empty unless it holds whole words.


def _save(array: np.ndarray, path: Path) -> None:
    with replacing(path) as file:
        np.save(file, array)


@dataclass(frozen=True)
class Shard:
    """Three files. The clips lie end to end, and each frame has its row of `expand`."""

    labels_path: Path
    features_path: Path
    contexts_path: Path

    @property
    def features(self) -> Matrix:
        return np.asarray(np.load(self.features_path, mmap_mode="r"))

    @property
    def contexts(self) -> Indices:
        return np.asarray(np.load(self.contexts_path))

    def clips(self) -> list[Clip]:
        labels = load_arrays(_Labels, self.labels_path)
        spans = map(slice, [0, *labels.ends[:-1].tolist()], labels.ends.tolist())
        phones = np.split(labels.phones, labels.phone_ends[:-1])
        return list(map(Clip, spans, phones, labels.texts.tolist()))

    def projected(self, projection: Projection, folder: Path) -> "Shard":
        if not (path := folder / self.features_path.name).exists():
            _save(projection(self.features), path)
        return replace(self, features_path=path)

    def realigned(
        self, projection: Projection, tying: Tying, model: Mixtures, folder: Path
    ) -> "Shard":
        """With the state boundaries where a better model puts them."""
        if not (path := folder / self.contexts_path.name).exists():
            frames, contexts = projection(self.features), self.contexts
            for clip in (clip for clip in self.clips() if len(clip.phones)):
                graph = word_list([clip.phones], tying)
                nodes = graph.best_path(model.score(frames[clip.span], graph.used_states))[1]
                if len(nodes):
                    contexts[clip.span] = np.pad(expand(clip.phones), ((2, 1), (0, 0)))[nodes]
            _save(contexts, path)
        return replace(self, contexts_path=path)


@dataclass(frozen=True)
class Batch:
    """Shards as stretches for one job. With a `model`, its soft alignment replaces their own."""

    shards: Sequence[Shard]
    tying: Tying
    model: Mixtures | None = None

    def __iter__(self) -> Iterator[Stretch]:
        for shard in self.shards:
            frames = shard.features
            if self.model is None:
                yield Stretch(frames, tied(shard.contexts, self.tying))
                continue
            only_silence = np.array([SILENCE], np.uint8)
            soft = []
            for clip in shard.clips():
                graph = word_list([clip.phones if len(clip.phones) else only_silence], self.tying)
                soft.append(soft_alignment(graph, frames[clip.span], self.model)[1])
            yield Stretch(*map(np.concatenate, zip(*soft, strict=True)))


def batches(shards: Sequence[Shard], tying: Tying, model: Mixtures | None = None) -> list[Batch]:
    """Few enough that sending their accumulators costs little, and an even number if possible."""
    count = min(len(shards), 2 * int(np.ceil(np.sqrt(len(shards)) / 2)))
    return [Batch(shards[job::count], tying, model) for job in range(count)]


def _shard(
    first: int, total: int, folder: Path, speech: Speech, front_end: FrontEnd, seed: int
) -> Shard:
    count = min(SHARD_SIZE, total - first)
    names = "labels.npz", "features.npy", "contexts.npy"
    shard = Shard(*(folder / f"{first}-{count}-{name}" for name in names))
    if not shard.labels_path.exists():
        excerpts = list(speech.excerpts(first, count, seed))
        features = np.concatenate([front_end(excerpt.samples) for excerpt in excerpts])
        _save(features if front_end.whisper else features.astype(np.float16), shard.features_path)
        _save(np.concatenate([e.contexts for e in excerpts]).astype("u1"), shard.contexts_path)
        labels = _Labels(
            np.cumsum([len(excerpt.contexts) for excerpt in excerpts]),
            np.concatenate([excerpt.phones for excerpt in excerpts]),
            np.cumsum([len(excerpt.phones) for excerpt in excerpts]),
            np.array([excerpt.text for excerpt in excerpts]),
        )
        save_arrays(labels, shard.labels_path)
    return shard


def make_shards(
    folder: Path, speech: Speech, front_end: FrontEnd, excerpts: int, seed: int
) -> list[Shard]:
    firsts = range(0, excerpts, SHARD_SIZE)
    jobs = spread(_shard, firsts, excerpts, folder, speech, front_end, seed)
    return list(progress(jobs, "Features", len(firsts)))
