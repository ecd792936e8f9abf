"""Whisper's decoder as two ONNX graphs, for writing a transcript one token at a time."""

from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from acoustic.whisper.onnx_graph import Builder, Weights
from acoustic.whisper.shape import HEAD, HEADS, LAYERS

_BLOCK = 64  # Weights that share a step.


class _FourBits(Builder):
    """A step reads every weight for one token, so its time goes by their size."""

    def level(self, x: str) -> tuple[str, str]:
        return x, ""

    def product(self, levelled: tuple[str, str], matrix: NDArray[np.float32]) -> str:
        blocks = matrix.reshape(len(matrix), -1, _BLOCK)
        peaks = np.take_along_axis(blocks, np.abs(blocks).argmax(axis=2, keepdims=True), axis=2)
        steps = np.where(peaks == 0, np.float32(1), peaks / -8)
        whole = np.clip(np.rint(blocks / steps) + 8, 0, 15).astype(np.uint8)
        inputs = levelled[0], whole[..., ::2] | whole[..., 1::2] << 4, steps.ravel()
        sizes = {"N": matrix.shape[0], "K": matrix.shape[1], "bits": 4, "block_size": _BLOCK}
        return self.op("MatMulNBits", *inputs, domain="com.microsoft", accuracy_level=4, **sizes)


def _heads(b: Builder, rows: str, order: tuple[int, int, int]) -> str:
    return b.op("Transpose", b.op("Reshape", rows, np.array([-1, HEADS, HEAD])), perm=order)


def write_listener(weights: Weights, path: Path) -> None:
    """Input: `audio` (T, width). Outputs: each layer's keys (heads, head, T) and values."""
    b = Builder(lambda name: weights(f"model.decoder.{name}"))
    audio = b.level(b.input("audio"))
    for layer in range(LAYERS):
        keys, values = b.keys_and_values(audio, f"layers.{layer}.encoder_attn")
        b.output(f"audio_k{layer}", _heads(b, keys, (1, 2, 0)))
        b.output(f"audio_v{layer}", _heads(b, values, (1, 0, 2)))
    onnx.save(b.model, path)


def write_step(weights: Weights, path: Path) -> None:
    """Inputs: new embedded `tokens` (N, width), a `mask` (N, P + N), each layer's keys and values
    of the P earlier tokens, the listener's outputs, and the `bias` (1, T) on attention to them.

    Outputs: the `logits` after the last token, then the keys and values of all P + N tokens.
    """
    b = _FourBits(lambda name: weights(f"model.decoder.{name}"))
    x, mask, bias = b.input("tokens"), b.input("mask"), b.input("bias")
    for layer in range(LAYERS):
        name = f"layers.{layer}.self_attn"
        levelled, kept = b.level(b.norm(x, f"{name}_layer_norm")), []
        for kind, own in zip("kv", b.keys_and_values(levelled, name), strict=True):
            kept.append(b.op("Concat", b.input(f"{kind}{layer}"), own, axis=0))
            b.output(f"next_{kind}{layer}", kept[-1])
        x = b.attend(x, levelled, name, kept[0], kept[1], mask)

        # The audio's keys and values come ready split, since that costs more than the attention.
        name = f"layers.{layer}.encoder_attn"
        queries = b.linear(b.level(b.norm(x, f"{name}_layer_norm")), f"{name}.q_proj")
        queries = _heads(b, b.op("Mul", queries, np.array(HEAD**-0.5, "f")), (1, 0, 2))
        logits = b.op("Add", b.op("MatMul", queries, b.input(f"audio_k{layer}", rank=3)), bias)
        mixed = b.op("MatMul", b.op("Softmax", logits), b.input(f"audio_v{layer}", rank=3))
        joined = b.op("Transpose", mixed, perm=(1, 0, 2))
        rows = b.op("Reshape", joined, np.array([-1, HEADS * HEAD]))
        x = b.op("Add", x, b.linear(b.level(rows), f"{name}.out_proj"))
        x = b.feed_forward(x, f"layers.{layer}")
    last = b.norm(b.op("Gather", x, np.array([-1])), "layer_norm")
    b.output("logits", b.product(b.level(last), b.weights("embed_tokens.weight")))
    onnx.save(b.model, path)
