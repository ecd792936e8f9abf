"""Phone n-gram models, compiled to tables so that rescoring takes one look-up a phone."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from acoustic.audio import Matrix
from acoustic.topology import Phones

ORDER = 6


@dataclass(frozen=True)
class PhoneModel:
    """Interpolated, with a discount of one whole count.

    So a string that was decoded only once gets no support from itself when it is decoded again,
    and iterating moves the strings towards what they have in common.
    """

    phones: Phones  # The strings that it is estimated from, with a 0 around each.
    units: int

    @classmethod
    def of(cls, strings: Iterable[bytes], units: int) -> "PhoneModel":
        return cls(np.frombuffer(b"\0".join([b"", *strings, b""]), np.uint8), units)

    @staticmethod
    @cache
    def flat(units: int) -> "PhoneModel":
        return PhoneModel.of([], units)

    @cached_property
    def tables(self) -> tuple[Matrix, NDArray[np.int32]]:
        """(histories, units): each phone's probability, and the history that follows it.

        History 0 is the empty one. The others are those that occur at least twice.
        """
        phones, units = self.phones.astype(np.int64), int(self.units)
        alone = np.bincount(phones, minlength=units) + 1
        chances, following = (alone / alone.sum())[None], np.zeros((1, units), np.int32)
        at, history = np.arange(len(phones)), np.zeros(len(phones), np.int64)
        for length in range(1, ORDER):
            at = at[at >= length]
            longer = history[at] * units + phones[at - length]
            keys, members, seen = np.unique(longer, return_inverse=True, return_counts=True)
            at, members = at[seen[members] > 1], members[seen[members] > 1]
            rows, shorter = (np.cumsum(seen > 1) - 1)[members], keys[seen > 1] // units
            counts = np.zeros((len(shorter), units))
            np.add.at(counts, (rows, phones[at]), 1)
            lent = (counts > 0).sum(axis=1, keepdims=True) * chances[shorter]
            own = (np.maximum(counts - 1, 0) + lent) / counts.sum(axis=1, keepdims=True)
            following[history[at - 1], phones[at - 1]] = len(chances) + rows
            history[at] = len(chances) + rows
            chances = np.vstack([chances, own])
            following = np.vstack([following, following[shorter]])
        return chances.astype(np.float32), following
