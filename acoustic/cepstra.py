"""The classic front end: mel cepstra that withstand other microphones and noise."""

import numpy as np

from acoustic.audio import Matrix, Samples
from acoustic.spectrum import centred_power, mel_filters

BANDS = 22
CEPSTRA = 13
REACH = 5  # 10 ms windows stacked on each side of a frame.
_FLOOR = 10 ** (-35 / 10)
_FILTERS = mel_filters(BANDS, 200, 3600)
_FILTERS *= np.linspace(1, 8, BANDS, dtype=np.float32)  # Pre-emphasis.
_COSINES = np.cos(np.outer(np.arange(BANDS) + 0.5, np.arange(CEPSTRA)) * np.pi / BANDS)
_COSINES = (_COSINES * np.sqrt(2 / BANDS)).astype(np.float32)


def cepstra(samples: Samples) -> Matrix:
    """(frames, features): the stacked cepstra, then the mean of the speech and of the noise.

    Subtracting the mean of one short word would remove its vowel along with the microphone, so
    the means are appended, and the discriminant projection learns how much of them to subtract.
    """
    energy = centred_power(samples) @ _FILTERS + np.float32(1e-10)
    order = np.argsort(energy.sum(axis=1))
    noise = energy[order[: len(order) // 4 + 1]].mean(axis=0)
    energy = np.maximum(energy - noise, 0.2 * energy)
    loud = order[-(len(order) // 3 + 1) :]
    # A floor tied to the speech makes a quiet studio and a hissing line look alike.
    values = np.log(energy / energy[loud].mean() + np.float32(_FLOOR)) @ _COSINES
    rows = np.arange(1, len(values), 2)[:, None] + np.arange(-REACH, REACH + 1)
    stacked = values[np.clip(rows, 0, len(values) - 1)].reshape(len(rows), -1)
    means = np.r_[values[loud].mean(axis=0), values[order[: len(order) // 4 + 1]].mean(axis=0)]
    return np.hstack([stacked, np.broadcast_to(means, (len(stacked), len(means)))])


def delta_projection() -> Matrix:
    """Turns `cepstra` into mean-free cepstra with deltas, for use before any alignment exists."""
    taps = np.zeros((2 * REACH + 3, 3), np.float32)
    taps[REACH, 0], taps[-2, 0] = 1, -1
    taps[REACH - 2 : REACH + 3, 1] = np.array([-2, -1, 0, 1, 2]) / 10
    taps[REACH - 4 : REACH + 5, 2] = np.array([4, 4, 1, -4, -10, -4, 1, 4, 4]) / 100
    return np.kron(taps, np.eye(CEPSTRA, dtype=np.float32))
