"""A turn's recording in a page: its waveform, and the audio itself."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import soundfile
from flask import Response, abort, send_file

_BARS, _MIDDLE = 80, 16  # The drawing is 3 units a bar wide, and twice the middle high.


def _drawn(flac: bytes) -> dict[str, Any]:
    samples, rate = soundfile.read(io.BytesIO(flac), dtype="float32")
    padded = np.pad(np.abs(samples), (0, -len(samples) % _BARS))
    peaks = padded.reshape(_BARS, -1).max(axis=1)
    heights = np.maximum(0.4, (_MIDDLE - 1) * (peaks / max(peaks.max(), 0.02)) ** 0.7)
    path = "".join(f"M{3 * n + 1} {_MIDDLE - h:.1f}v{2 * h:.1f}" for n, h in enumerate(heights))
    return {"waveform": path, "seconds": len(samples) / rate}


def with_waveforms(turns: Sequence[Any], audio: Mapping[int, bytes]) -> list[dict[str, Any]]:
    return [
        turn | {"number": number} | (_drawn(audio[number]) if number in audio else {})
        for number, turn in enumerate(turns, 1)
    ]


def audio_reply(flac: bytes | None) -> Response:
    return send_file(io.BytesIO(flac), "audio/flac") if flac else abort(404)
