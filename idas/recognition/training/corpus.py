"""Manifests of recordings, decoded once into the cache."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from joblib import delayed
from numpy.typing import NDArray
from tqdm import tqdm

from acoustic.audio import AudioError, Samples, read_audio
from acoustic.training.parallel import in_threads
from idas.cache import cache_folder, digest, replacing
from idas.tables import TableError, read_table

LONGEST_RECORDING = 120.0  # Seconds.
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Utterance:
    path: Path
    speaker: str
    text: str
    pcm: NDArray[np.int16]  # A view of the cache on disk.

    def samples(self, start: int = 0, end: int | None = None) -> Samples:
        return self.pcm[start:end] / np.float32(32768)


@dataclass(frozen=True)
class Corpus:
    utterances: list[Utterance]
    key: str  # Changes with any recording, speaker or text.


def _decode(path: Path) -> NDArray[np.int16]:
    try:
        return (np.clip(read_audio(path, LONGEST_RECORDING), -1, 1) * 32767).astype(np.int16)
    except AudioError as error:
        log.warning("skipped %s", error)
        return np.zeros(0, np.int16)


def _recordings(manifest: Path, paths: list[Path]) -> tuple[list[NDArray[np.int16]], str]:
    key = digest([(str(p), p.stat().st_size, p.stat().st_mtime_ns) for p in paths if p.is_file()])
    stored = cache_folder("training", "audio") / f"{digest(key, paths)}.pcm"
    if not stored.exists():
        decoded = in_threads(map(delayed(_decode), paths))
        lengths = []
        with replacing(stored) as file:
            for pcm in tqdm(decoded, f"Reading {manifest.parent.name}", len(paths), disable=None):
                file.write(pcm.tobytes())
                lengths.append(len(pcm))
            if not any(lengths):
                raise TableError(f"{manifest}: none of its recordings can be read")
            np.save(stored.with_suffix(".npy"), lengths)
    ends = np.cumsum(np.load(stored.with_suffix(".npy")))
    return np.split(np.asarray(np.memmap(stored, np.int16, "r")), ends[:-1]), key


def read_corpus(manifests: Sequence[Path], required: Sequence[str] = ("path", "text")) -> Corpus:
    """Columns `path`, `text` and optionally `speaker`; paths are relative to their manifest."""
    utterances, keys = [], []
    for manifest in manifests:
        rows = [row for _, row in read_table(manifest, ("path", "speaker", "text"), required)]
        paths = [manifest.resolve().parent / row["path"] for row in rows]
        recordings, key = _recordings(manifest, paths)
        keys.append((key, rows))
        utterances += [
            Utterance(path, row["speaker"] or str(manifest.resolve()), row["text"], pcm)
            for path, row, pcm in zip(paths, rows, recordings, strict=True)
            if len(pcm)
        ]
    return Corpus(utterances, digest(keys))
