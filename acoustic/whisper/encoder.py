"""The neural front end: Whisper's encoder, run on an utterance's own length.

Whisper expects 30 s, and without that padding its upper layers drift from what they learned. But
the padding's keys and values hardly depend on the speech. So a sample of them is computed once,
and every utterance attends to that sample, each member standing for the frames around it.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from acoustic.audio import Matrix, Samples
from acoustic.runtime import session
from acoustic.spectrum import centred_power, triangles
from acoustic.whisper.shape import LAYERS, POSITIONS, WIDTH

_STRIDE = 40
_REMEMBERED = np.arange(150, POSITIONS, _STRIDE)
_TAIL = 8  # Frames of real padding, which show the encoder where the audio ends.
_PEAK, _RANGE = 1.2, 8.0  # Log10 mel energy: every utterance is set to the same level.
_MEMORY_INPUTS = [f"{kind}{layer}" for layer in range(LAYERS) for kind in "kv"]


def _slaney_filters() -> Matrix:
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(8) / step, 82)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))
    return (triangles(edges) * 2 / (edges[2:] - edges[:-2])).astype(np.float32)


_FILTERS = _slaney_filters()


def log_mel(samples: Samples, frames: int) -> Matrix:
    """Whisper's input (1, 80, 2 * frames). Bands above 4 kHz are empty, as on any telephone."""
    logs = np.log10(centred_power(samples)[: 2 * frames] @ _FILTERS + np.float32(1e-20))
    padded = np.full((2 * frames, logs.shape[1]), -_RANGE, np.float32)
    padded[: len(logs)] = np.maximum(logs - logs.max(), -_RANGE)
    return np.ascontiguousarray((padded.T[None] + _PEAK + 4) / 4)


@dataclass(frozen=True)
class Encoded:
    features: NDArray[np.int8]  # (frames, tapped layers * width), companded.
    audio: Matrix  # (rows, width) for the decoder: the utterance, then the remembered padding.
    bias: Matrix  # (rows,) log of the frames that each row stands for.


class Encoder:
    """`padding` comes from `remember_padding`, and is stored with the net trained on it."""

    def __init__(self, folder: Path, padding: Matrix | None = None) -> None:
        self._session = session(folder / "encoder.onnx")
        self.padding = np.zeros((len(_MEMORY_INPUTS) + 1, 0, WIDTH), np.float32)
        if padding is not None:
            self.padding = padding

    def _run(self, mel: Matrix, memory: Matrix, outputs: list[str]) -> tuple[list[Matrix], Matrix]:
        bias = np.zeros(mel.shape[2] // 2 + memory.shape[1], np.float32)
        bias[mel.shape[2] // 2 :] = np.log(_STRIDE)
        inputs = {"mel": mel, "bias": bias[None], **dict(zip(_MEMORY_INPUTS, memory, strict=False))}
        return self._session.run(outputs, inputs), bias

    def remember_padding(self, utterances: list[Samples]) -> Matrix:
        """(2 * layers + 1, rows, width): the padding's mean keys, values and output."""
        outputs = [*(f"own_{name}" for name in _MEMORY_INPUTS), "last"]
        runs = (self._run(log_mel(u, POSITIONS), self.padding[:, :0], outputs) for u in utterances)
        mean = np.mean([np.stack(values)[:, _REMEMBERED] for values, _ in runs], axis=0)
        return mean.astype(np.float16).astype(np.float32)

    def __call__(self, samples: Samples) -> Encoded:
        spoken = min(max(1, len(samples) // 160), POSITIONS)
        frames = min(spoken + _TAIL, POSITIONS)
        memory = self.padding[:, np.searchsorted(_REMEMBERED, frames) :]
        (taps, last), bias = self._run(log_mel(samples, frames), memory, ["taps", "last"])
        # A few channels are far larger than the rest; companding fits them all in a byte.
        features = np.rint(26 * np.arcsinh(2 * taps[:spoken])).astype(np.int8)
        return Encoded(features, np.vstack([last, memory[-1]]), bias)
