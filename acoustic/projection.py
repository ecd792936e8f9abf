"""The linear map from a front end's features to the frames that Gaussians model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acoustic.audio import Matrix

Features = NDArray[np.number]


@dataclass(frozen=True)
class Projection:
    matrix: Matrix
    offset: Matrix

    def __call__(self, features: Features) -> Matrix:
        return np.asarray(features, np.float32) @ self.matrix + self.offset
