"""Forces given texts through Whisper's decoder, all in one pass over a tree of their tokens."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from acoustic.audio import Matrix
from acoustic.runtime import session
from acoustic.whisper.encoder import Encoded

_UNSEEN = np.float32(-1e9)
_MOST_TOKENS = 96


class Decoder:
    def __init__(self, folder: Path, language: str) -> None:
        self._session = session(folder / "decoder.onnx")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.encode_special_tokens = True  # A name is text, whatever it looks like.
        self._tokens = np.load(folder / "tokens.npy", mmap_mode="r")
        self._positions = np.load(folder / "positions.npy")
        opening = "startoftranscript", language.partition("_")[0], "transcribe", "notimestamps"
        # A language that Whisper does not know goes unnamed.
        self._opening = tuple(
            filter(None, (self._tokenizer.token_to_id(f"<|{n}|>") for n in opening))
        )
        self._closings = [self._tokenizer.token_to_id(t) for t in ("<|endoftext|>", *".!?,")]

    def tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(f" {text}", add_special_tokens=False).ids[:_MOST_TOKENS]

    def score(self, encoded: Encoded, texts: Sequence[str]) -> Matrix:
        """The log-probability that each text is the whole transcript."""
        sequences = [(*self._opening, *self.tokens(text)) for text in texts]
        rows: dict[tuple[int | None, ...], int] = {}
        paths = [
            [rows.setdefault(sequence[:n], len(rows)) for n in range(1, len(sequence) + 1)]
            for sequence in sequences
        ]
        tree = np.full((len(rows), len(rows)), _UNSEEN)
        for path in paths:
            for n, row in enumerate(path):
                tree[row, path[: n + 1]] = 0
        steps = [(rows.get(prefix[:-1], 0), prefix[-1]) for prefix in rows]
        closings = [(path[-1], token) for path in paths for token in self._closings]
        tokens, positions = [p[-1] for p in rows], [len(p) - 1 for p in rows]
        inputs = {
            "tokens": self._tokens[tokens] + self._positions[positions],
            "tree": tree,
            "audio": encoded.audio,
            "bias": encoded.bias[None],
            "asked": np.array(steps + closings, np.int64),
        }
        logs = self._session.run(None, inputs)[0]
        closed = np.logaddexp.reduce(logs[len(rows) :].reshape(len(paths), -1), axis=1)
        return np.array([logs[path[len(self._opening) :]].sum() for path in paths]) + closed
