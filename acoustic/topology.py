"""Which HMM states a sequence of phones passes through.

Phone 0 is silence, with the one state 0. Every other phone has two states, of 20 ms or more each.
A *tying* is an array (left phone, phone, right phone, position) of state numbers.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from acoustic.mixtures import Indices

SILENCE = 0
POSITIONS = 2
Tying = NDArray[np.int16]
Phones = NDArray[np.uint8]


def phone_states(units: int) -> Indices:
    """(phones, positions): the context-independent states."""
    return np.maximum(0, POSITIONS * np.arange(units)[:, None] + np.arange(1 - POSITIONS, 1))


@cache
def independent_tying(units: int) -> Tying:
    shape = units, units, units, POSITIONS
    return np.broadcast_to(phone_states(units)[None, :, None], shape).astype(np.int16)


def parent_states(tying: Tying) -> Indices:
    """The context-independent state that each tied one belongs to."""
    parents = np.zeros(int(tying.max()) + 1, np.int64)
    parents[tying] = independent_tying(len(tying))
    return parents


def expand(phones: Phones) -> Indices:
    """(steps, 4): left phone, phone, right phone and position of each state, between silences."""
    padded = np.concatenate([[SILENCE], phones, [SILENCE]]).astype(np.int64)
    counts = np.where(phones == SILENCE, 1, POSITIONS)
    at = np.repeat(np.arange(len(phones)), counts)
    position = np.arange(len(at)) - np.repeat(np.cumsum(counts) - counts, counts)
    return np.column_stack([padded[at], padded[at + 1], padded[at + 2], position])


def tied(contexts: NDArray[np.integer], tying: Tying) -> Indices:
    """The state of each row of `expand`."""
    return tying[tuple(contexts.T)].astype(np.int64)
