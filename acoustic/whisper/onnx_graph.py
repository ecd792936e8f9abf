"""Whisper's layers as ONNX graphs with 8-bit matrix products.

Stock exports will not do: ours give inner layers, attend to remembered padding, and score a whole
tree of token sequences in one pass.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from acoustic.whisper.shape import HEAD, HEADS, LAYERS, TAPPED_LAYERS

Weights = Callable[[str], NDArray[np.float32]]
# Seven bits: with eight, products saturate on processors that lack VNNI, and results would differ.
_LARGEST_WEIGHT = 63
_ROWS = 64  # Converted at a time, so that they stay in the processor's cache.


class Builder:
    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.model = helper.make_model(
            helper.make_graph([], "whisper", [], []),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
            ir_version=9,
        )
        self.graph = self.model.graph

    def op(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        name = f"n{len(self.graph.node)}"
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constant = f"c{len(self.graph.initializer)}"
                self.graph.initializer.append(numpy_helper.from_array(value, constant))
                value = constant
            names.append(value)
        self.graph.node.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def input(self, name: str, kind: int = onnx.TensorProto.FLOAT, rank: int = 2) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, kind, [None] * rank))
        return name

    def output(self, name: str, value: str) -> None:
        self.graph.node.append(helper.make_node("Identity", [value], [name]))
        self.graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.weights(f"{name}.weight"), self.weights(f"{name}.bias")
        return self.op("LayerNormalization", x, gain, bias)

    def level(self, x: str) -> tuple[str, str]:
        """Rows scaled to one peak, since the runtime quantises a whole matrix with one step."""
        peak = self.op("ReduceMax", self.op("Abs", x), np.array([-1]))
        peak = self.op("Max", peak, np.array(1e-6, np.float32))
        return self.op("Div", x, peak), peak

    def product(self, levelled: tuple[str, str], matrix: NDArray[np.float32]) -> str:
        steps, whole = np.empty(len(matrix), np.float32), np.empty(matrix.shape[::-1], np.int8)
        for rows in (slice(at, at + _ROWS) for at in range(0, len(matrix), _ROWS)):
            peaks = np.maximum(np.abs(matrix[rows]).max(axis=1), 1e-8)
            steps[rows] = peaks / np.float32(_LARGEST_WEIGHT)
            whole[:, rows] = np.rint(matrix[rows] / steps[rows, None]).astype(np.int8).T
        y = self.op("DynamicQuantizeMatMul", levelled[0], whole, steps, domain="com.microsoft")
        return self.op("Mul", y, levelled[1])

    def linear(self, levelled: tuple[str, str], name: str) -> str:
        y = self.product(levelled, self.weights(f"{name}.weight"))
        return y if name.endswith("k_proj") else self.op("Add", y, self.weights(f"{name}.bias"))

    def keys_and_values(self, levelled: tuple[str, str], name: str) -> tuple[str, str]:
        return self.linear(levelled, f"{name}.k_proj"), self.linear(levelled, f"{name}.v_proj")

    def attend(
        self, x: str, levelled: tuple[str, str], name: str, keys: str, values: str, bias: str
    ) -> str:
        def heads(rows: str, order: Sequence[int]) -> str:
            split = self.op("Reshape", rows, np.array([-1, HEADS, HEAD]))
            return self.op("Transpose", split, perm=order)

        queries = self.op("Mul", self.linear(levelled, f"{name}.q_proj"), np.array(HEAD**-0.5, "f"))
        logits = self.op("MatMul", heads(queries, (1, 0, 2)), heads(keys, (1, 2, 0)))
        shares = self.op("Softmax", self.op("Add", logits, bias))
        mixed = self.op("MatMul", shares, heads(values, (1, 0, 2)))
        joined = self.op("Transpose", mixed, perm=(1, 0, 2))
        rows = self.op("Reshape", joined, np.array([-1, HEADS * HEAD]))
        return self.op("Add", x, self.linear(self.level(rows), f"{name}.out_proj"))

    def feed_forward(self, x: str, name: str) -> str:
        y = self.linear(self.level(self.norm(x, f"{name}.final_layer_norm")), f"{name}.fc1")
        return self.op("Add", x, self.linear(self.level(self.op("Gelu", y)), f"{name}.fc2"))


def write_encoder(weights: Weights, path: Path) -> None:
    """Inputs: mel (1, 80, 2 T), bias (1, T + M), and M remembered keys and values for each layer.

    Outputs: `taps` (T, layers * width), `last` (T, width), and each layer's own keys and values.
    """
    b = Builder(lambda name: weights(f"model.encoder.{name}"))
    x, bias = b.input("mel", rank=3), b.input("bias")
    for name, stride in (("conv1", 1), ("conv2", 2)):
        kernel = b.weights(f"{name}.weight"), b.weights(f"{name}.bias")
        x = b.op("Gelu", b.op("Conv", x, *kernel, pads=(1, 1), strides=(stride,)))
    x = b.op("Transpose", b.op("Squeeze", x, np.array([0])))
    length = b.op("Shape", x, end=1)
    x = b.op("Add", x, b.op("Slice", b.weights("embed_positions.weight"), np.array([0]), length))
    taps = []
    for layer in range(LAYERS):
        name = f"layers.{layer}"
        levelled = b.level(b.norm(x, f"{name}.self_attn_layer_norm"))
        attended = []
        for kind, own in zip("kv", b.keys_and_values(levelled, f"{name}.self_attn"), strict=True):
            b.output(f"own_{kind}{layer}", own)
            attended.append(b.op("Concat", own, b.input(f"{kind}{layer}"), axis=0))
        x = b.attend(x, levelled, f"{name}.self_attn", attended[0], attended[1], bias)
        x = b.feed_forward(x, name)
        if layer + 1 in TAPPED_LAYERS:
            taps.append(b.op("LayerNormalization", x, np.ones(HEADS * HEAD, np.float32)))
    b.output("taps", b.op("Concat", *taps, axis=1))
    b.output("last", b.norm(x, "layer_norm"))
    onnx.save(b.model, path)


def write_decoder(weights: Weights, path: Path) -> None:
    """Inputs: embedded `tokens` (N, width), who sees whom in `tree` (N, N), `audio` (T, width),
    `bias` (N, T) on attention to it, and `asked` (Q, 2) pairs of a row and a next token.

    Output: the log-probability of each pair.
    """
    b = Builder(lambda name: weights(f"model.decoder.{name}"))
    x, tree, bias = b.input("tokens"), b.input("tree"), b.input("bias")
    audio = b.level(b.input("audio"))
    for layer in range(LAYERS):
        for kind, mask in (("self_attn", tree), ("encoder_attn", bias)):
            name = f"layers.{layer}.{kind}"
            levelled = b.level(b.norm(x, f"{name}_layer_norm"))
            keys, values = b.keys_and_values(levelled if kind == "self_attn" else audio, name)
            x = b.attend(x, levelled, name, keys, values, mask)
        x = b.feed_forward(x, f"layers.{layer}")
    logits = b.product(b.level(b.norm(x, "layer_norm")), b.weights("embed_tokens.weight"))
    asked = b.input("asked", onnx.TensorProto.INT64)
    b.output("log_probabilities", b.op("GatherND", b.op("LogSoftmax", logits), asked))
    onnx.save(b.model, path)
