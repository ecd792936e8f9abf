"""Tells a voice from noise and tones, by its pitch."""

import numpy as np

from acoustic.audio import FRAME, RATE, Samples

_CLEAR, _FAINT = 0.55, 0.35  # Correlations one period apart.
_LAGS = slice(RATE // 400, RATE // 70)
_WINDOW = 2 * FRAME
_HANN = np.hanning(_WINDOW)
_HANN_CORRELATION = np.correlate(_HANN, _HANN, "full")[_WINDOW - 1 :]


def is_voiced(samples: Samples, least: float = _CLEAR) -> bool:
    """Whether two frames repeat at a voice's pitch, and are more than one or two pure tones."""
    spectrum = np.abs(np.fft.rfft((samples - samples.mean()) * _HANN, 2 * _WINDOW)) ** 2
    # Flattening the spectrum keeps a rumble from passing for a pitch.
    envelope = np.convolve(spectrum, np.ones(49) / 49, "same") + 1e-3 * spectrum.mean() + 1e-12
    correlation = np.fft.irfft(spectrum / envelope**0.6)[:_WINDOW]
    correlation /= np.maximum(_HANN_CORRELATION, 1e-3)
    lines = np.sort(spectrum)[-12:].sum() / (spectrum.sum() + 1e-12)
    return bool(correlation[_LAGS].max() > least * correlation[0] and lines < 0.995)


def has_voice(samples: Samples) -> bool:
    """Whether any two frames running are faintly voiced. It looks at the loudest first."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    starts = np.argsort(-frames[1:-1].var(axis=1)) * FRAME
    return any(
        all(is_voiced(samples[at : at + _WINDOW], _FAINT) for at in (start, start + FRAME))
        for start in starts
    )
