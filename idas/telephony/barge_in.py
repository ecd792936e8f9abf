"""Tells a caller's voice from noise and from the echo of our own prompt."""

from collections import deque

import numba
import numpy as np
from numpy.typing import NDArray

from acoustic.audio import FRAME, Samples
from acoustic.voicing import is_voiced

_ECHO_FRAMES = 25  # An echo may come this late.
_UNKNOWN_ECHO = 0.25  # Its power as a share of ours, until the line has shown its own: 6 dB down.
_USUAL_DELAY, _LATE_ECHO = 14, 0.03  # Frames; and the share that may yet come after those.
_HEADROOM, _RATIOS = 3.0, 150
_QUIET_FRAMES, _FLOOR_DOUBLING = 10, 40
_ABOVE_NOISE, _FAINTEST = 6.0, 1e-5
_VOICED_FRAMES = 3
_LOUD, _ONLY_ECHO, _NEW_FLOOR = 1, 2, 4
# The rings are indexed by how many values they have had, modulo their length.
_STATE = np.dtype(
    [
        ("sent", "f8", _ECHO_FRAMES),
        ("powers", "f8", _ECHO_FRAMES),
        ("ratios", "f8", _RATIOS),
        ("measured", "i8"),
        ("heard", "i8"),
        ("floor", "f8"),
        ("floor_age", "i8"),
    ]
)


@numba.njit(cache=True)
def _echo_share(ratios: NDArray[np.float64]) -> float:
    """Three times the median ratio of what came back to what we sent."""
    if not len(ratios):
        return _UNKNOWN_ECHO
    below, median = -1.0, np.inf
    for value in ratios:
        if below < value < median:
            count = 0
            for other in ratios:
                count += other <= value
            below, median = (below, value) if count > len(ratios) // 2 else (value, median)
    measured = min(_HEADROOM * median, 1.0)
    return measured if len(ratios) >= _ECHO_FRAMES else max(measured, _LATE_ECHO)


@numba.njit(cache=True)
def _judge(frame: Samples, states: NDArray[np.void], sends: int) -> int:
    """What the frame is, as flags."""
    state, power = states[0], frame.var()
    state.powers[state.heard % _ECHO_FRAMES] = power
    state.heard += 1
    ours, early, lately, flags = state.sent.max(), 0.0, 0.0, 0
    for age in range(_USUAL_DELAY, _ECHO_FRAMES):
        early = max(early, state.sent[(sends - 1 - age) % _ECHO_FRAMES])
    for age in range(_QUIET_FRAMES):
        lately += state.powers[(state.heard - 1 - age) % _ECHO_FRAMES] / _QUIET_FRAMES
    state.floor_age += ours == 0  # Echo must not pass for a rising background.
    ceiling = state.floor * 2 ** (state.floor_age / _FLOOR_DOUBLING)
    if state.heard >= _QUIET_FRAMES and lately <= ceiling:
        state.floor, state.floor_age, flags = max(lately, 1e-9), 0, _NEW_FLOOR
    if early > 1e-3:
        state.ratios[state.measured % _RATIOS] = state.powers.max() / ours
        state.measured += 1
    if power <= 2 * state.floor:
        return flags
    echo = ours * _echo_share(state.ratios[: state.measured]) if ours else 0.0
    loud = power > max(echo, _ABOVE_NOISE * state.floor, _FAINTEST)
    return flags | _LOUD * loud | _ONLY_ECHO * (power <= echo)


class EchoGuard:
    """Give it every frame in each direction, as it passes."""

    def __init__(self) -> None:
        self._state = np.zeros(1, _STATE)
        self._state["floor"], self._sent = np.inf, self._state["sent"][0]
        self._recent: deque[Samples] = deque([np.zeros(FRAME, np.float32)], _QUIET_FRAMES)
        self.quiet = list(self._recent)
        self._sends = self._loud = self._filled = 0
        self._voiced: deque[bool | None] = deque(maxlen=_VOICED_FRAMES)  # None until it is asked.

    def sent(self, power: float) -> None:
        self._sent[self._sends % _ECHO_FRAMES] = power
        self._sends += 1

    @property
    def is_speaking(self) -> bool:
        if self._loud < _VOICED_FRAMES:
            return False
        for back in range(-1, -1 - _VOICED_FRAMES, -1):
            if self._voiced[back] is None:
                pair = self._recent[back - 1], self._recent[back]
                self._voiced[back] = is_voiced(np.concatenate(pair))
            if not self._voiced[back]:
                return False
        return True

    def filler(self) -> Samples:
        """A frame of the line's own background."""
        self._filled += 1
        return self.quiet[self._filled % len(self.quiet)]

    def received(self, frame: Samples) -> Samples:
        """The frame, or background in its place if it is only echo."""
        self._recent.append(frame)
        self._voiced.append(None)
        flags = _judge(frame, self._state, self._sends)
        if flags & _NEW_FLOOR:
            self.quiet = list(self._recent)
        self._loud = self._loud + 1 if flags & _LOUD else 0
        return self.filler() if flags & _ONLY_ECHO else frame
