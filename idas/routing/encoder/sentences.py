"""Sentences in, their meanings out."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from acoustic.audio import Matrix
from acoustic.runtime import session
from idas.progress import progress
from idas.routing.encoder.store import MOST_TOKENS

_IN_A_BATCH = 128  # Tokens. With more, the layers' outputs no longer fit the processor's cache.


class SentenceEncoder:
    """`folder` comes from `store.prepared`."""

    def __init__(self, folder: Path, prefix: str = "") -> None:
        self._session, self._prefix = session(folder / "encoder.onnx"), prefix
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.encode_special_tokens = True  # A request is text, whatever it looks like.
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MOST_TOKENS)
        self._tokens = np.load(folder / "tokens.npy", mmap_mode="r")
        self._positions, self._bias = (np.load(folder / f"{n}.npy") for n in ("positions", "bias"))

    def _means(self, batch: list[list[int]]) -> Matrix:
        length = len(batch[0])
        tokens = self._tokens[np.array(batch)] + self._positions[:length]
        inputs = {"tokens": tokens, "bias": self._bias[:, :length, :length].copy()}
        return self._session.run(None, inputs)[0].astype(np.float16)

    def __call__(self, texts: Sequence[str], jobs: int = 1) -> list[Matrix]:
        """(layers, width) for each text. Texts of one length go together, so none is padded."""
        tokens = [self._tokenizer.encode(self._prefix + text).ids for text in texts]
        if len(tokens) == 1:
            return list(self._means(tokens))
        by_length = defaultdict(list)
        for number, own in enumerate(tokens):
            by_length[len(own)].append(number)
        batches = [
            numbers[at : at + _IN_A_BATCH // length]
            for length, numbers in by_length.items()
            for at in range(0, len(numbers), _IN_A_BATCH // length)
        ]
        found: dict[int, Matrix] = {}
        with ThreadPoolExecutor(jobs) as pool:
            means = pool.map(self._means, ([tokens[n] for n in batch] for batch in batches))
            for rows, batch in zip(progress(means, "Reading", len(batches)), batches, strict=True):
                found.update(zip(batch, rows, strict=True))
        return [found[number] for number in range(len(texts))]
