"""The E step for mixtures: each component's moments, from frames whose states are known.

A component's frames are gathered in two halves, either side of a plane through its mean. The
halves tell exactly what a split would gain.
"""

import numba
import numpy as np

from acoustic.audio import Matrix
from acoustic.mixtures import Indices, Mixtures
from acoustic.training.parallel import summed
from acoustic.training.statistics import Aligned, Batch, Moments


@numba.njit(cache=True, nogil=True, fastmath=True)
def _gather(
    frames: Matrix,
    states: Indices,
    portions: Matrix,
    order: Indices,
    offsets: Indices,
    coefficients: Matrix,
    planes: Matrix,
    halves: Moments,
) -> float:
    """Adds to halves (components, 2, 1 + 2 d), and returns the frames' total log-likelihood."""
    size = frames.shape[1]
    shares, total = np.empty(len(coefficients), np.float32), 0.0
    powers = np.empty(2 * size, np.float32)
    for t in order:
        first, last = offsets[states[t]], offsets[states[t] + 1]
        for d in range(size):
            powers[d], powers[size + d] = frames[t, d], frames[t, d] * frames[t, d]
        best, mass = np.float32(-1e30), np.float32(0)
        for g in range(first, last):
            density = coefficients[g, 2 * size]
            for d in range(2 * size):
                density += coefficients[g, d] * powers[d]
            shares[g] = density
            best = max(best, density)
        for g in range(first, last):
            shares[g] = np.exp(shares[g] - best) if shares[g] > best - 7 else 0
            mass += shares[g]
        total += portions[t] * (best + np.log(mass))
        for g in range(first, last):
            if shares[g] > 0:
                side = planes[g, size]
                for d in range(size):
                    side += planes[g, d] * powers[d]
                share, half = portions[t] * shares[g] / mass, int(side > 0)
                halves[g, half, 0] += share
                for d in range(2 * size):
                    halves[g, half, 1 + d] += share * powers[d]
    return total


def _gather_batch(
    batch: Batch, offsets: Indices, coefficients: Matrix, planes: Matrix
) -> tuple[Moments, float]:
    halves, total = np.zeros((len(coefficients), 2, coefficients.shape[1])), 0.0
    for frames, states, shares in batch:
        shares = np.ones(len(frames), np.float32) if shares is None else shares
        # One state's frames in a row keep its Gaussians in the processor's cache.
        order = np.argsort(states.astype(np.int16), kind="stable")
        total += _gather(frames, states, shares, order, offsets, coefficients, planes, halves)
    return halves, total


def accumulate(
    data: Aligned, model: Mixtures, directions: Moments | None = None
) -> tuple[Moments, float]:
    """Moments (components, 2 halves, 1 + 2 d), and the log-likelihood a frame.

    `directions` are the normals of the planes. With none, every frame is in the first half.
    """
    normals = np.zeros_like(model.means) if directions is None else directions
    planes = np.c_[normals, -(normals * model.means).sum(axis=1)].astype(np.float32)
    halves, total = summed(_gather_batch, data, model.offsets, model.coefficients, planes)
    return halves, float(total / halves[:, :, 0].sum())
