"""Short-time spectra and mel filters, shared by the endpointer and both front ends."""

import numpy as np
from numpy.typing import NDArray

from acoustic.audio import RATE, Matrix, Samples

HOP = 80
WINDOW = 200
FREQUENCIES = np.fft.rfftfreq(WINDOW, 1 / RATE)
_HANN = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
_ROWS = np.fft.rfft(np.diag(_HANN)).T
# The cosines, then the sines. For one window at a time, a product is quicker than calling the FFT.
FOURIER = np.ascontiguousarray(np.r_[_ROWS.real, _ROWS.imag], np.float32)


def power(samples: Samples) -> Matrix:
    """(windows, frequencies) for every whole 25 ms window, 10 ms apart."""
    windows = np.lib.stride_tricks.sliding_window_view(samples, WINDOW)[::HOP]
    spectra = np.fft.rfft(windows * _HANN)
    return spectra.real**2 + spectra.imag**2


def centred_power(samples: Samples) -> Matrix:
    """As `power`, with window t centred on sample t * HOP: two windows for each frame."""
    count = max(2, len(samples) // (2 * HOP) * 2)
    padded = np.zeros(max(len(samples), 2 * HOP) + WINDOW, np.float32)
    padded[WINDOW // 2 : WINDOW // 2 + len(samples)] = samples
    return power(padded)[:count]


def triangles(edges: NDArray[np.float64]) -> Matrix:
    """(frequencies, bands): band k rises from edges[k] to edges[k + 1], and falls to the next."""
    rising = (FREQUENCIES[:, None] - edges[:-2]) / np.diff(edges)[:-1]
    falling = (edges[2:] - FREQUENCIES[:, None]) / np.diff(edges)[1:]
    return np.maximum(0, np.minimum(rising, falling)).astype(np.float32)


def mel_filters(bands: int, low: float, high: float) -> Matrix:
    return triangles(np.geomspace(700 + low, 700 + high, bands + 2) - 700)
