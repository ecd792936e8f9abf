"""Where speech starts and stops, in a stream or a recording, on a quiet or a noisy line.

Each band is compared with its own recent floor, so steady noise of any level or colour is
ignored, and speech counts in whichever bands the noise leaves free.
"""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from acoustic.audio import RATE, Matrix, Samples
from acoustic.spectrum import FOURIER, HOP, WINDOW, mel_filters, power

_BANDS = 8
_FILTERS = np.ascontiguousarray(mel_filters(_BANDS, 150, 3700).T)
_SMOOTHING = 5  # Windows of 10 ms, like the next two.
_FLOOR_MEMORY = 150
_SHORTEST_SPEECH = 9  # Smoothing spreads a click over seven.
_START_DB, _CONTINUE_DB = 9.0, 6.5
_QUIETEST = 1e-6  # Band energy of about -80 dBFS: a digitally silent line has no floor of its own.
_TONE_SHARE = 0.985
_SPLASH = 6  # Windows at the two ends of a tone that do not look like one.
MARGIN = 0.25  # Seconds kept on each side, for the weak consonants that noise hides.
# The counters that turn each window's prominence into the span of the speech, in windows.
_START, _END, _SEEN, _RUN, _LOUD, _NOT_TONES = range(6)
_LAG = _SMOOTHING // 2 + 1
Spans = NDArray[np.int64]


def _no_speech_yet() -> Spans:
    return np.array([-1, 0, _LAG, 0, 0, 0])


@numba.njit(cache=True, nogil=True, fastmath=True)
def _describe(spectrum: Matrix, filters: Matrix, row: Matrix) -> None:
    """Each band's energy; and last, whether two lines, as in a key press, hold all of it."""
    for band in range(_BANDS):
        energy = np.float32(0)
        for k in range(len(spectrum)):
            energy += filters[band, k] * spectrum[k]
        row[band] = energy
    first = second = -9
    for turn in range(2):
        peak, top = 0, -1.0
        for k in range(len(spectrum)):
            if spectrum[k] > top and abs(k - first) > 2:
                peak, top = k, spectrum[k]
        first, second = (first, peak) if turn else (peak, second)
    total = rest = 0.0
    for k in range(len(spectrum)):
        total += spectrum[k]
        rest += spectrum[k] * (abs(k - first) > 2 and abs(k - second) > 2)
    row[_BANDS] = rest < (1 - _TONE_SHARE) * total


@numba.njit(cache=True, nogil=True)
def _add(spans: Spans, smoothed: Matrix, floor: Matrix) -> float:
    """Count one window in. Its prominence is the decibels above the floor, in three bands."""
    first = second = third = 0.0
    for band in range(_BANDS):
        above = (smoothed[band] + _QUIETEST) / (floor[band] + _QUIETEST)
        third = max(third, min(second, above))
        second, first = max(second, min(first, above)), max(first, above)
    prominence = 10 * np.log10(first * second * third) / 3
    spans[_SEEN] += 1
    if prominence < _CONTINUE_DB:
        spans[_RUN] = spans[_LOUD] = spans[_NOT_TONES] = 0
        return prominence
    spans[_RUN] += 1
    spans[_LOUD] += prominence >= _START_DB
    spans[_NOT_TONES] += smoothed[_BANDS] == 0  # The splash at either end of a tone counts as one.
    if spans[_LOUD] >= 3 and spans[_RUN] >= _SHORTEST_SPEECH and spans[_NOT_TONES] > _SPLASH:
        if spans[_START] < 0:
            spans[_START] = spans[_SEEN] - spans[_RUN]
        spans[_END] = spans[_SEEN]
    return prominence


@numba.njit(cache=True, nogil=True)
def _describe_all(spectra: Matrix, filters: Matrix, rows: Matrix) -> None:
    for t in range(len(spectra)):
        _describe(spectra[t], filters, rows[t])


@numba.njit(cache=True, nogil=True)
def _add_all(spans: Spans, smoothed: Matrix, floor: Matrix, active: NDArray[np.bool_]) -> None:
    for t in range(len(smoothed)):
        active[t] = _add(spans, smoothed[t], floor) >= _CONTINUE_DB


def _cut(spans: Spans, samples: NDArray[Any], seconds: float = MARGIN) -> NDArray[Any]:
    if spans[_START] < 0:
        return samples[:0]
    margin = round(seconds * RATE)
    return samples[max(0, spans[_START] * HOP - margin) : spans[_END] * HOP + margin]


def trim(samples: Samples, margin: float = MARGIN) -> Samples:
    """A recording's speech, with long pauses cut short and a margin; empty if it has none."""
    if len(samples) < WINDOW + _SHORTEST_SPEECH * HOP:
        return samples[:0]
    spectra = power(samples - samples.mean()).astype(np.float32, copy=False)
    rows, spans = np.empty((len(spectra), _BANDS + 1), np.float32), _no_speech_yet()
    _describe_all(spectra, _FILTERS, rows)
    smoothed = np.lib.stride_tricks.sliding_window_view(rows, _SMOOTHING, axis=0).mean(axis=2)
    floor = np.partition(smoothed, len(smoothed) // 20, axis=0)[len(smoothed) // 20]
    _add_all(spans, smoothed, floor, active := np.empty(len(smoothed), np.bool_))
    reach = round(margin * RATE / HOP)
    near = np.convolve(np.pad(active, (_LAG, _SMOOTHING)), np.ones(2 * reach + 1))[reach:] > 0
    return _cut(spans, samples, margin)[_cut(spans, np.repeat(near, HOP)[: len(samples)], margin)]


# What a live answer needs to remember. The rings are indexed by the count of windows.
_LIVE = np.dtype(
    [
        ("window", "f4", WINDOW),
        ("filled", "i8"),
        ("windows", "i8"),
        ("rows", "f4", (_SMOOTHING, _BANDS + 1)),
        ("history", "f4", (_BANDS, _FLOOR_MEMORY + 1)),
        ("peak", "f8"),
        ("silence", "f8"),
        ("pause", "f8"),
        ("longest", "f8"),
    ]
)


@numba.njit(cache=True, fastmath=True)
def _follow(
    chunk: Samples, states: NDArray[np.void], spans: Spans, filters: Matrix, fourier: Matrix
) -> tuple[bool, int, int, float]:
    """Take the samples window by window, until the answer is over.

    It says whether it is, where the speech starts and ends, and the seconds of silence since.
    """
    state, bins, over = states[0], len(fourier) // 2, False
    spectrum = np.empty(bins, np.float32)
    smoothed, floor = np.empty(_BANDS + 1, np.float32), np.empty(_BANDS, np.float32)
    window = state.window
    for sample in chunk:
        window[state.filled] = sample
        state.filled += 1
        if state.filled < WINDOW:
            continue
        for k in range(bins):
            real = imaginary = np.float32(0)
            for n in range(WINDOW):
                real += fourier[k, n] * window[n]
                imaginary += fourier[bins + k, n] * window[n]
            spectrum[k] = real * real + imaginary * imaginary
        _describe(spectrum, filters, state.rows[state.windows % _SMOOTHING])
        for n in range(WINDOW - HOP):
            window[n] = window[n + HOP]
        state.filled, state.windows = WINDOW - HOP, state.windows + 1
        if state.windows < _SMOOTHING:
            continue
        for band in range(_BANDS + 1):
            smoothed[band] = state.rows[:, band].sum() / _SMOOTHING
        for band in range(_BANDS):
            state.history[band, state.windows % (_FLOOR_MEMORY + 1)] = lowest = smoothed[band]
            for earlier in state.history[band]:
                lowest = min(lowest, earlier)
            # The minimum of fluctuating noise lies about 1.5 dB under the level that `trim` takes.
            floor[band] = 1.4 * lowest
        state.peak = max(state.peak, _add(spans, smoothed, floor))
        patience = state.pause * min(1.5, max(1.0, 2 - state.peak / 30))
        state.silence = (spans[_START] >= 0) * (spans[_SEEN] - spans[_END]) * HOP / RATE
        over = state.silence >= patience or spans[_SEEN] * HOP >= state.longest * RATE
        if over:
            break
    return over, spans[_START], spans[_END], state.silence


class Endpointer:
    """Listens to one answer on a live line. Call `process` until it returns True, then `speech`.

    `pause` is the silence that ends the answer. It grows by up to half when the speech barely
    stands out, because the noise then hides soft syllables.
    """

    def __init__(self, pause: float = 0.5, longest: float = 20.0) -> None:
        self._state, self._spans, self._chunks = (
            np.zeros(1, _LIVE),
            _no_speech_yet(),
            list[Samples](),
        )
        self._state[["pause", "longest"]] = pause, longest
        self._state["history"] = 1e30
        self.started = self.ended = False
        self.end = 0  # Where the speech so far ends. It changes whenever there is more.
        self.silence = 0.0  # Seconds since the speech stopped; none before it starts.

    def process(self, chunk: Samples) -> bool:
        """Take the next samples, of any length, and say whether the answer is over."""
        if not self.ended:
            self._chunks.append(chunk)
            so_far = _follow(chunk, self._state, self._spans, _FILTERS, FOURIER)
            self.ended, start, self.end, self.silence = so_far
            self.started = start >= 0
        return self.ended

    def speech(self, longest: float = np.inf) -> Samples:
        """The answer so far, with a margin; empty if nothing was said."""
        speech = _cut(self._spans, np.concatenate([np.zeros(0, np.float32), *self._chunks]))
        return speech[: int(min(len(speech), longest * RATE))]
