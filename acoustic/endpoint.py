"""Where speech starts and stops, in a stream or a recording, on a quiet or a noisy line.

Each band is compared with its own recent floor, so steady noise of any level or colour is
ignored, and speech counts in whichever bands the noise leaves free.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acoustic.audio import RATE, Matrix, Samples
from acoustic.spectrum import HOP, WINDOW, mel_filters, power

_FILTERS = mel_filters(8, 150, 3700)
_SMOOTHING = 5  # Windows of 10 ms, like the next two.
_FLOOR_MEMORY = 150
_SHORTEST_SPEECH = 9  # Smoothing spreads a click over seven.
_START_DB, _CONTINUE_DB = 9.0, 6.5
_QUIETEST = 1e-6  # Band energy of about -80 dBFS: a digitally silent line has no floor of its own.
_TONE_SHARE = 0.985
_SPLASH = 6  # Windows at the two ends of a tone that do not look like one.
MARGIN = 0.25  # Seconds kept on each side, for the weak consonants that noise hides.


def _is_tone(spectra: Matrix) -> NDArray[np.bool_]:
    """Whether two spectral lines, as in a key press or a busy signal, hold all the energy."""
    rest = spectra.copy()
    for _ in range(2):
        around = rest.argmax(axis=1)[:, None] + np.arange(-2, 3)
        np.put_along_axis(rest, np.clip(around, 0, rest.shape[1] - 1), 0, axis=1)
    return rest.sum(axis=1) < (1 - _TONE_SHARE) * spectra.sum(axis=1)


def _smooth(bands: Matrix) -> Matrix:
    return np.lib.stride_tricks.sliding_window_view(bands, _SMOOTHING, axis=0).mean(axis=2)


def _prominence(bands: Matrix, floor: Matrix) -> Matrix:
    """Decibels above the floor, in the three bands that stand out most."""
    above = 10 * np.log10((bands + _QUIETEST) / (floor + _QUIETEST))
    return np.sort(above, axis=1)[:, -3:].mean(axis=1)


@dataclass
class _Spans:
    """Turns each window's prominence into the span of the speech, in windows."""

    start: int | None = None
    end: int = 0
    seen: int = 0
    _run: int = 0
    _loud: int = 0
    _not_tones: int = 0

    def add(self, prominence: float, tone: bool) -> None:
        self.seen += 1
        if prominence < _CONTINUE_DB:
            self._run = self._loud = self._not_tones = 0
            return
        self._run += 1
        self._loud += prominence >= _START_DB
        self._not_tones += not tone
        if self._loud >= 3 and self._run >= _SHORTEST_SPEECH and self._not_tones > _SPLASH:
            self.start = self.seen - self._run if self.start is None else self.start
            self.end = self.seen

    def cut(self, samples: NDArray[Any]) -> NDArray[Any]:
        if self.start is None:
            return samples[:0]
        margin = round(MARGIN * RATE)
        return samples[max(0, self.start * HOP - margin) : self.end * HOP + margin]


def _steady_tones(spectra: Matrix) -> NDArray[np.bool_]:
    """For each smoothed window: whether it is a tone, or the splash at either end of one."""
    return np.convolve(_is_tone(spectra), np.ones(_SMOOTHING), "valid") > 0


def trim(samples: Samples) -> Samples:
    """A recording's speech, with long pauses cut short and a margin; empty if it has none."""
    if len(samples) < WINDOW + _SHORTEST_SPEECH * HOP:
        return samples[:0]
    spectra = power(samples - samples.mean())
    bands = _smooth(spectra @ _FILTERS)
    spans = _Spans(seen=_SMOOTHING // 2 + 1)
    floor = np.partition(bands, len(bands) // 20, axis=0)[len(bands) // 20]
    prominence = _prominence(bands, floor)
    for step in zip(prominence.tolist(), _steady_tones(spectra), strict=True):
        spans.add(*step)
    active = np.pad(prominence >= _CONTINUE_DB, (_SMOOTHING // 2 + 1, _SMOOTHING))
    margin = round(MARGIN * RATE / HOP)
    near = np.convolve(active, np.ones(2 * margin + 1))[margin:] > 0
    return spans.cut(samples)[spans.cut(np.repeat(near, HOP)[: len(samples)])]


@dataclass
class Endpointer:
    """Listens to one answer on a live line. Call `process` until it returns True, then `speech`.

    `pause` is the silence that ends the answer. It grows by up to half when the speech barely
    stands out, because the noise then hides soft syllables.
    """

    pause: float = 0.5
    longest: float = 20.0
    _chunks: list[Samples] = field(default_factory=list, init=False)
    _pending: Samples = field(default_factory=lambda: np.zeros(0, np.float32), init=False)
    _history: Matrix = field(default_factory=lambda: np.zeros((0, 8), np.float32), init=False)
    _spans: _Spans = field(default_factory=lambda: _Spans(seen=_SMOOTHING // 2 + 1), init=False)
    _peak: float = field(default=0.0, init=False)
    ended: bool = field(default=False, init=False)

    @property
    def started(self) -> bool:
        return self._spans.start is not None

    @property
    def end(self) -> int:
        """Where the speech so far ends. It changes whenever there is more."""
        return self._spans.end

    @property
    def silence(self) -> float:
        """Seconds since the speech stopped; none before it starts."""
        return self.started * (self._spans.seen - self.end) * HOP / RATE

    def process(self, chunk: Samples) -> bool:
        """Take the next samples, of any length, and say whether the answer is over."""
        if self.ended:
            return True
        self._chunks.append(chunk)
        self._pending = np.concatenate([self._pending, chunk])
        if len(self._pending) < WINDOW + (_SMOOTHING - 1) * HOP:
            return False
        spectra = power(self._pending)
        smoothed = _smooth(spectra @ _FILTERS)
        self._pending = self._pending[len(smoothed) * HOP :]
        for bands, tone in zip(smoothed[:, None], _steady_tones(spectra), strict=True):
            self._history = np.vstack([self._history[-_FLOOR_MEMORY:], bands])
            # The minimum of fluctuating noise lies about 1.5 dB under the level that `trim` takes.
            prominence = float(_prominence(bands, 1.4 * self._history.min(axis=0))[0])
            self._spans.add(prominence, tone)
            self._peak = max(self._peak, prominence)
            if self._is_over():
                self.ended = True
                break
        return self.ended

    def _is_over(self) -> bool:
        if self._spans.seen * HOP >= self.longest * RATE:
            return True
        patience = self.pause * float(np.interp(self._peak, [15, 30], [1.5, 1.0]))
        return self.silence >= patience

    def speech(self, longest: float = np.inf) -> Samples:
        """The answer so far, with a margin; empty if nothing was said."""
        speech = self._spans.cut(np.concatenate([np.zeros(0, np.float32), *self._chunks]))
        return speech[: int(min(len(speech), longest * RATE))]
