"""Salient phone sequences: found by mutual information, clustered, refined by re-segmenting."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel

from acoustic.audio import Matrix
from acoustic.mixtures import Indices

SHORTEST, LONGEST = 3, 9
_FEWEST_OCCURRENCES, _LEAST_INFORMATION = 4, 0.8  # The paper's thresholds; the second in bits.
_MOST_A_ROUTE, _MOST = 60, 3000
_IN_A_CLUSTER = 2
_FILLER = -3.0  # The log-probability of a phone outside any sequence.
_REFINEMENTS = 4
Found = tuple[int, int, int]  # A cluster, and the slice of the phones in which it was found.


def _pieces(phones: bytes) -> Iterator[bytes]:
    for length in range(SHORTEST, LONGEST + 1):
        yield from (phones[at : at + length] for at in range(len(phones) + 1 - length))


def information(counts: Indices, priors: Matrix) -> Matrix:
    """For counts (sequences, routes): the bits that seeing each sequence tells of the route."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    return (shares * np.log2(np.maximum(shares, 1e-12) / priors)).sum(axis=1)


def _salient(occurrences: Iterable[Iterable[bytes]], labels: Indices) -> list[bytes]:
    """The sequences that are both common and telling. Each route keeps its best."""
    seen = defaultdict(list)
    for sequences, label in zip(occurrences, labels.tolist(), strict=True):
        for sequence in dict.fromkeys(sequences):
            seen[sequence].append(label)
    sizes = np.bincount(labels)
    fewest = min(_FEWEST_OCCURRENCES, max(1, int(np.median(sizes)) // 3))
    if not (common := [sequence for sequence in seen if len(seen[sequence]) >= fewest]):
        return []
    counts = np.array([np.bincount(seen[sequence], minlength=len(sizes)) for sequence in common])
    bits = information(counts, sizes / sizes.sum())
    # With two routes no sequence can tell more than one bit.
    telling = bits >= min(_LEAST_INFORMATION, np.log2(len(sizes)) / 4)
    merits = counts * (bits * telling)[:, None]
    best = np.argsort(-merits, axis=0, kind="stable")[: min(_MOST_A_ROUTE, _MOST // len(sizes))]
    return [common[n] for n in np.unique(best[np.take_along_axis(merits, best, 0) > 0])]


def cluster(sequences: Sequence[bytes], count: int) -> Indices:
    """Each sequence's centre, by k-means on the matching phones of every pair, then minimax."""
    from sklearn.cluster import KMeans

    alike = process.cdist(sequences, sequences, scorer=Indel.normalized_similarity)
    with warnings.catch_warnings(action="ignore"):  # Fewer clusters than asked for will do.
        groups = KMeans(count, init="random", n_init=1, random_state=0).fit_predict(alike)
    centres = np.empty(len(sequences), np.int64)
    for group in np.unique(groups):
        members = np.flatnonzero(groups == group)
        centres[members] = members[alike[np.ix_(members, members)].min(axis=1).argmax()]
    return centres


@dataclass(frozen=True)
class Salient:
    sequences: NDArray[np.bytes_]
    clusters: Indices  # Of each sequence.
    centres: Indices  # Of each cluster: the sequence that stands for it.
    bigram: Matrix  # (clusters + 1, clusters) log-probabilities; the last row starts a string.

    @classmethod
    def _clustered(cls, sequences: list[bytes]) -> "Salient":
        count = -(-len(sequences) // _IN_A_CLUSTER)
        nearest = cluster(sequences, count) if count else np.zeros(0, np.int64)
        centres, clusters = np.unique(nearest, return_inverse=True)
        flat = np.full((len(centres) + 1, len(centres)), -np.log(len(centres) + 1), np.float32)
        return cls(np.array(sequences, np.bytes_), clusters, centres, flat)

    def _reestimated(self, segmented: Sequence[list[Found]]) -> "Salient":
        counts = np.zeros_like(self.bigram)
        for found in segmented:
            for pair in pairwise([-1, *(one[0] for one in found)]):
                counts[pair] += 1
        unigram = (counts.sum(axis=0) + 0.5) / (counts.sum() + 0.5 * counts.shape[1] + 1e-9)
        lent = (counts > 0).sum(axis=1, keepdims=True) + 5
        bigram = (counts + lent * unigram) / (counts.sum(axis=1, keepdims=True) + lent)
        return Salient(self.sequences, self.clusters, self.centres, np.log(bigram).astype("f"))

    @classmethod
    def fit(
        cls, strings: Sequence[bytes], labels: Indices, refinements: int = _REFINEMENTS
    ) -> "Salient":
        """Clusters that their own bigram never uses are dropped, until none is left to drop.

        The paper applies its threshold on occurrences again here. But a word's occurrences are
        by then shared among many overlapping sequences, and few of them would pass.
        """
        model = cls._clustered(_salient(map(_pieces, strings), labels))
        for _ in range(refinements):
            model = model._reestimated([model.segment(string) for string in strings])
            used = [found[0] for string in strings for found in model.segment(string)]
            if (kept := np.isin(model.clusters, used)).all():
                break
            model = model._only(kept)
        return model

    def _only(self, kept: NDArray[np.bool_]) -> "Salient":
        left, clusters = np.unique(self.clusters[kept], return_inverse=True)
        centres = (np.cumsum(kept) - 1)[self.centres[left]]
        return Salient(self.sequences[kept], clusters, centres, self.bigram[[*left, -1]][:, left])

    @cached_property
    def _clusters(self) -> dict[bytes, int]:
        return dict(zip(self.sequences.tolist(), self.clusters.tolist(), strict=True))

    @cached_property
    def _bigram(self) -> list[list[float]]:
        return self.bigram.tolist()

    def find(self, phones: bytes) -> list[Found]:
        """Every occurrence, overlapping or not, so that one wrong phone hides only a few."""
        return [
            (cluster, first, after)
            for first in range(len(phones))
            for after in range(first + SHORTEST, min(first + LONGEST, len(phones)) + 1)
            if (cluster := self._clusters.get(phones[first:after])) is not None
        ]

    def segment(self, phones: bytes) -> list[Found]:
        """The likeliest division into sequences and single phones."""
        # At each place: for each latest cluster, the best total and what it found.
        best: list[dict[int, tuple[float, list[Found]]]] = [{-1: (0.0, [])}]
        for after in range(1, len(phones) + 1):
            here = {last: (total + _FILLER, found) for last, (total, found) in best[-1].items()}
            for first in range(max(0, after - LONGEST), after - SHORTEST + 1):
                if (own := self._clusters.get(phones[first:after])) is not None:
                    total, found = max(
                        (total + self._bigram[last][own], found)
                        for last, (total, found) in best[first].items()
                    )
                    if own not in here or total > here[own][0]:
                        here[own] = total, [*found, (own, first, after)]
            best.append(here)
        return max(best[-1].values())[1]

    def counts(self, segmented: Sequence[Iterable[Found]]) -> Matrix:
        """(strings, clusters)."""
        counts = np.zeros((len(segmented), len(self.centres)), np.float32)
        for row, found in zip(counts, segmented, strict=True):
            np.add.at(row, [one[0] for one in found], 1)
        return counts
