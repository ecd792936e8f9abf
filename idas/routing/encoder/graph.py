"""A BERT-like sentence encoder as an ONNX graph with 8-bit matrix products.

Stock exports will not do: they give only the last layer, and quantise a whole batch with one
step, so that a sentence's route could depend on its neighbours in a file.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from acoustic.whisper.onnx_graph import Builder, Weights

_LARGEST_WEIGHT = 63  # As in Whisper's graphs: eight bits saturate on older processors.
_STEP, _ZERO = np.array(1 / 127, np.float32), np.array(128, np.uint8)
# The names of the query, key, value and output products, and of the norm that follows.
_BERT = "self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"
_MPNET = "attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"


class _Layers(Builder):
    def __init__(self, weights: Weights, heads: int, epsilon: float) -> None:
        super().__init__(weights)
        self._heads, self._epsilon = heads, epsilon

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.weights(f"{name}.weight"), self.weights(f"{name}.bias")
        return self.op("LayerNormalization", x, gain, bias, epsilon=self._epsilon)

    def level(self, x: str) -> tuple[str, str]:
        rows, peak = super().level(x)
        return self.op("QuantizeLinear", rows, _STEP, _ZERO), peak

    def product(self, levelled: tuple[str, str], matrix: NDArray[np.float32]) -> str:
        steps = np.maximum(np.abs(matrix).max(axis=1), 1e-8) / np.float32(_LARGEST_WEIGHT)
        whole = np.rint(matrix / steps[:, None]).astype(np.int8).T
        inputs = levelled[0], whole, _STEP, steps, _ZERO
        y = self.op("MatMulIntegerToFloat", *inputs, domain="com.microsoft")
        return self.op("Mul", y, levelled[1])

    def attention(self, x: str, names: Sequence[str], bias: str) -> str:
        def heads(name: str, order: Sequence[int]) -> str:
            rows = self.linear(levelled, name)
            split = self.op("Reshape", rows, np.array([0, 0, self._heads, -1]))
            return self.op("Transpose", split, perm=order)

        levelled, width = self.level(x), len(self.weights(f"{names[0]}.bias"))
        logits = self.op("MatMul", heads(names[0], (0, 2, 1, 3)), heads(names[1], (0, 2, 3, 1)))
        logits = self.op("Mul", logits, np.array((width / self._heads) ** -0.5, np.float32))
        shares = self.op("Softmax", self.op("Add", logits, bias))
        mixed = self.op("MatMul", shares, heads(names[2], (0, 2, 1, 3)))
        joined = self.op("Transpose", mixed, perm=(0, 2, 1, 3))
        rows = self.op("Reshape", joined, np.array([0, 0, -1]))
        return self.norm(self.op("Add", x, self.linear(self.level(rows), names[3])), names[4])

    def feed_forward(self, x: str, name: str) -> str:
        y = self.op("Gelu", self.linear(self.level(x), f"{name}.intermediate.dense"))
        y = self.linear(self.level(y), f"{name}.output.dense")
        return self.norm(self.op("Add", x, y), f"{name}.output.LayerNorm")


def write_graph(
    weights: Weights, kind: str, layers: Sequence[int], heads: int, epsilon: float, path: Path
) -> None:
    """Inputs: embedded `tokens` (B, T, width) and a `bias` (heads, T, T) on attention.

    Output: `means` (B, layers, width), each of those layers averaged over the tokens.
    """
    b = _Layers(weights, heads, epsilon)
    x, bias = b.norm(b.input("tokens", rank=3), "embeddings.LayerNorm"), b.input("bias", rank=3)
    means = []
    for layer in range(max(layers)):
        name = f"encoder.layer.{layer}"
        parts = [f"{name}.attention.{part}" for part in (_MPNET if kind == "mpnet" else _BERT)]
        x = b.feed_forward(b.attention(x, parts, bias), name)
        if layer + 1 in layers:
            means.append(b.op("ReduceMean", x, np.array([1])))
    b.output("means", b.op("Concat", *means, axis=1))
    onnx.save(b.model, path)
