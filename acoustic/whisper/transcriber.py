"""Free transcription by Whisper's decoder, from what the encoder has already made of the audio."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from acoustic.audio import Matrix
from acoustic.runtime import converted, session
from acoustic.whisper import store
from acoustic.whisper.encoder import Encoded
from acoustic.whisper.shape import LAYERS, WIDTH

_CONVERSION = 2  # Raise this when the graphs change.
_TOKENS_A_FRAME, _SPARE_TOKENS = 0.18, 6  # Nobody speaks faster, so more is a hallucination.
_LONGEST_LOOP, _LOOPS = 8, 3
_KEPT = [f"{kind}{layer}" for layer in range(LAYERS) for kind in "kv"]


def _write_graphs(source: str | Path | None, out: Path) -> None:
    from safetensors import safe_open

    from acoustic.whisper.step_graph import write_listener, write_step

    source = source or os.environ.get(store.FOLDER_VARIABLE) or store.download()
    with safe_open(Path(source) / "model.safetensors", "numpy") as stored:
        for write, name in ((write_listener, "listener"), (write_step, "step")):
            write(lambda key: stored.get_tensor(key).astype("f"), out / f"{name}.onnx")


def _loop_length(tokens: list[int]) -> int:
    """The length of the phrase that the text ends by repeating; 0 if there is none."""
    lengths = range(1, _LONGEST_LOOP + 1)
    return next((n for n in lengths if tokens[-n * _LOOPS :] == tokens[-n:] * _LOOPS), 0)


class Transcriber:
    """`source` is a folder with Whisper-small's files, for use in place of the hub."""

    def __init__(self, source: str | Path | None = None) -> None:
        folder = store.prepared(source)
        # They are made only now, since a service that recognises names never needs them.
        graphs = converted(folder / f"steps-{_CONVERSION}", partial(_write_graphs, source))
        self._listener = session(graphs / "listener.onnx")
        self._step = session(graphs / "step.onnx")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokens = np.load(folder / "tokens.npy", mmap_mode="r")
        self._positions = np.load(folder / "positions.npy")
        self._end = self._special("endoftext")

    def _special(self, name: str) -> int:
        if (token := self._tokenizer.token_to_id(f"<|{name}|>")) is None:
            raise ValueError(f"Whisper does not know the language {name!r}")
        return token

    def _start(self, encoded: Encoded) -> dict[str, Matrix]:
        names = [f"audio_{name}" for name in _KEPT]
        audio = zip(names, self._listener.run(names, {"audio": encoded.audio}), strict=True)
        nothing = dict.fromkeys(_KEPT, np.zeros((0, WIDTH), np.float32))
        return {"bias": encoded.bias[None], **dict(audio), **nothing}

    def _advance(self, state: dict[str, Matrix], tokens: list[int]) -> Matrix:
        """Add the tokens to `state`, and give the logits of the next one."""
        past, total = len(state["k0"]), len(state["k0"]) + len(tokens)
        state["tokens"] = self._tokens[tokens] + self._positions[past:total]
        state["mask"] = np.triu(np.full((len(tokens), total), -1e9, np.float32), past + 1)
        logits, *kept = self._step.run(["logits", *(f"next_{name}" for name in _KEPT)], state)
        state.update(zip(_KEPT, kept, strict=True))
        return logits[0]

    def language_scores(self, encoded: Encoded, codes: Sequence[str]) -> Matrix:
        """The log-odds that each of these languages is the one spoken."""
        logits = self._advance(self._start(encoded), [self._special("startoftranscript")])
        return logits[[self._special(code) for code in codes]]

    def __call__(self, encoded: Encoded, language: str) -> str:
        opening = "startoftranscript", language, "transcribe", "notimestamps"
        state, new = self._start(encoded), [self._special(name) for name in opening]
        text: list[int] = []
        for _ in range(int(_TOKENS_A_FRAME * len(encoded.features)) + _SPARE_TOKENS):
            new = [int(self._advance(state, new)[: self._end + bool(text)].argmax())]
            if new == [self._end]:
                break
            text += new
            if length := _loop_length(text):
                del text[-length * (_LOOPS - 1) :]
                break
        return self._tokenizer.decode(text).strip()
