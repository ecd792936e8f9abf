"""Tells a caller's voice from noise and from the echo of our own prompt."""

from collections import deque

import numpy as np

from acoustic.audio import FRAME, Samples
from acoustic.voicing import is_voiced

_ECHO_FRAMES = 25  # An echo may come this late.
_UNKNOWN_ECHO = 0.25  # Its power as a share of ours, until the line has shown its own: 6 dB down.
_USUAL_DELAY, _LATE_ECHO = 14, 0.03  # Frames; and the share that may yet come after those.
_HEADROOM = 3.0
_QUIET_FRAMES, _FLOOR_DOUBLING = 10, 40
_ABOVE_NOISE, _FAINTEST = 6.0, 1e-5
_VOICED_FRAMES = 3


class EchoGuard:
    """Give it every frame in each direction, as it passes."""

    def __init__(self) -> None:
        self._sent = deque([0.0], _ECHO_FRAMES)
        self._powers = deque([0.0], _ECHO_FRAMES)
        self._ratios: deque[float] = deque(maxlen=150)
        self._recent: deque[Samples] = deque([np.zeros(FRAME, np.float32)], _QUIET_FRAMES)
        self.quiet, self._floor, self._floor_age = list(self._recent), np.inf, 0
        self._voiced = self._filled = 0

    def sent(self, frame: Samples) -> None:
        self._sent.append(float(frame @ frame) / FRAME)

    @property
    def is_speaking(self) -> bool:
        return self._voiced >= _VOICED_FRAMES

    def filler(self) -> Samples:
        """A frame of the line's own background."""
        self._filled += 1
        return self.quiet[self._filled % len(self.quiet)]

    def _follow_noise(self) -> None:
        self._floor_age += not any(self._sent)  # Echo must not pass for a rising background.
        power = float(np.mean(list(self._powers)[-_QUIET_FRAMES:]))
        ceiling = self._floor * 2 ** (self._floor_age / _FLOOR_DOUBLING)
        if len(self._powers) > _QUIET_FRAMES and power <= ceiling:
            self.quiet, self._floor, self._floor_age = list(self._recent), max(power, 1e-9), 0

    def _echo_share(self) -> float:
        if not self._ratios:
            return _UNKNOWN_ECHO
        measured = min(_HEADROOM * sorted(self._ratios)[len(self._ratios) // 2], 1.0)
        return measured if len(self._ratios) >= _ECHO_FRAMES else max(measured, _LATE_ECHO)

    def received(self, frame: Samples) -> Samples:
        """The frame, or background in its place if it is only echo."""
        power, ours = float(frame.var()), max(self._sent)
        self._powers.append(power)
        self._recent.append(frame)
        self._follow_noise()
        if max(list(self._sent)[:-_USUAL_DELAY], default=0) > 1e-3:
            self._ratios.append(max(self._powers) / ours)
        echo = ours * self._echo_share()
        loud = power > max(echo, _ABOVE_NOISE * self._floor, _FAINTEST)
        voiced = loud and is_voiced(np.concatenate(list(self._recent)[-2:]))
        self._voiced = self._voiced + 1 if voiced else 0
        return self.filler() if 2 * self._floor < power <= echo else frame
