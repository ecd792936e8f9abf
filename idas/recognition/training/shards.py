"""Excerpts' features and labels, cached in shards so that a stopped run loses little."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import delayed
from tqdm import tqdm

from acoustic.audio import Matrix, Samples
from acoustic.graphs import word_list
from acoustic.mixtures import Indices
from acoustic.projection import Features
from acoustic.topology import Phones, Tying, expand
from acoustic.training.parallel import in_threads
from acoustic.viterbi import Graph
from idas.cache import replacing
from idas.recognition.training.excerpts import Cutter

SHARD_SIZE = 500


@dataclass
class Shard:
    features: Features  # On disk; the clips lie end to end.
    contexts: Indices
    ends: Indices
    phones: list[Phones]
    texts: list[str]

    def clips(self) -> Iterator[tuple[slice, Phones, str]]:
        spans = map(slice, np.r_[0, self.ends[:-1]].tolist(), self.ends.tolist())
        return zip(spans, self.phones, self.texts, strict=True)

    def realign(self, tying: Tying, score: Callable[[slice, Graph], Matrix]) -> None:
        """Move the state boundaries to where a better model puts them."""
        for span, phones, _ in self.clips():
            if len(phones):
                graph = word_list([phones], tying)
                nodes = graph.best_path(score(span, graph))[1]
                if len(nodes):
                    self.contexts[span] = np.pad(expand(phones), ((2, 1), (0, 0)))[nodes]


def _shard(path: Path, cutter: Cutter, front_end: Callable[[Samples], Features]) -> Shard:
    labels = path.with_suffix(".npz")
    if not labels.exists():
        rng = np.random.default_rng(int(path.stem))
        excerpts = [cutter(rng) for _ in range(SHARD_SIZE)]
        features = np.concatenate([front_end(excerpt.samples) for excerpt in excerpts])
        np.save(path, features.astype(np.float16) if features.dtype == np.float32 else features)
        with replacing(labels) as file:
            np.savez(
                file,
                contexts=np.concatenate([excerpt.contexts for excerpt in excerpts]).astype("u1"),
                ends=np.cumsum([len(excerpt.contexts) for excerpt in excerpts]),
                phones=np.concatenate([excerpt.phones for excerpt in excerpts]),
                phone_ends=np.cumsum([len(excerpt.phones) for excerpt in excerpts]),
                texts=[excerpt.text for excerpt in excerpts],
            )
    with np.load(labels) as stored:
        phones = np.split(stored["phones"], stored["phone_ends"][:-1])
        on_disk = np.asarray(np.load(path, mmap_mode="r"))
        return Shard(on_disk, stored["contexts"], stored["ends"], phones, stored["texts"].tolist())


def make_shards(
    folder: Path, cutter: Cutter, front_end: Callable[[Samples], Features], excerpts: int
) -> list[Shard]:
    count = -(-excerpts // SHARD_SIZE)
    jobs = (delayed(_shard)(folder / f"{n:05}.npy", cutter, front_end) for n in range(count))
    shards = in_threads(jobs)
    return list(tqdm(shards, "Features", count, disable=None))
