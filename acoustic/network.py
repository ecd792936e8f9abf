"""The small net on top of the encoder: residual convolutions in time, and three outputs."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from acoustic.audio import Matrix
from acoustic.mixtures import Indices
from acoustic.projection import Features

PRIOR_POWER = 0.5  # Dividing by the whole prior overrates the rare states.


def dilation(block: int) -> int:
    return 1 + block % 3


def _normalised(rows: Matrix) -> Matrix:
    return rows / np.sqrt((rows * rows).mean(axis=1, keepdims=True) + np.float32(1e-5))


@dataclass(frozen=True)
class Network:
    mean: Matrix
    deviation: Matrix
    entry: Matrix  # (features, width)
    blocks: Matrix  # (blocks, 3 * width, width)
    biases: Matrix  # (1 + blocks, width)
    output: Matrix  # (width, all outputs)
    output_bias: Matrix
    log_priors: Matrix
    boundaries: Indices  # Where the second and third outputs start.

    def __call__(self, features: Features) -> list[Matrix]:
        """Scaled log-likelihoods of the phone states and of the tied states; CTC log-posteriors."""
        hidden = ((features - self.mean) / self.deviation) @ self.entry + self.biases[0]
        for block, (weights, bias) in enumerate(zip(self.blocks, self.biases[1:], strict=True)):
            step = dilation(block)
            padded = np.zeros((len(hidden) + 2 * step, hidden.shape[1]), np.float32)
            padded[step:-step] = _normalised(hidden)
            taps = np.hstack([padded[: -2 * step], padded[step:-step], padded[2 * step :]])
            hidden += np.maximum(taps @ weights + bias, 0)
        logits = np.split(_normalised(hidden) @ self.output + self.output_bias, self.boundaries, 1)
        priors = np.split(PRIOR_POWER * self.log_priors, self.boundaries)
        return [log_softmax(z, axis=1) - prior for z, prior in zip(logits, priors, strict=True)]
