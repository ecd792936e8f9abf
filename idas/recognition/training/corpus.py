"""Corpora, decoded once into parts on disk. No more than a part is ever in memory."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from acoustic.audio import AudioError, Samples, read_audio
from acoustic.training.parallel import spread
from idas.cache import digest, replacing
from idas.progress import progress
from idas.recognition.corpora import read_entries
from idas.recognition.corpora.entry import CorpusError, Entry

LONGEST_RECORDING = 120.0  # Seconds.
PART = 100  # Recordings.


@dataclass(frozen=True)
class Recording:
    entry: Entry
    length: int  # Samples.
    problem: str = ""  # Why there are none.


@dataclass(frozen=True)
class Utterance:
    entry: Entry
    pcm: NDArray[np.int16]  # A view of the part on disk.

    def samples(self, start: int = 0, end: int | None = None) -> Samples:
        return self.pcm[start:end] / np.float32(32768)


@dataclass(frozen=True)
class Part:
    path: Path  # Its name changes with any recording, speaker or text.

    def recordings(self) -> list[Recording]:
        return msgspec.json.decode(self.path.read_bytes(), type=list[Recording])

    def utterances(self) -> list[Utterance]:
        """Those that could be read."""
        if not (read := [recording for recording in self.recordings() if recording.length]):
            return []
        pcm = np.asarray(np.memmap(self.path.with_suffix(".pcm"), np.int16, "r"))
        pieces = np.split(pcm, np.cumsum([recording.length for recording in read])[:-1])
        return [Utterance(r.entry, piece) for r, piece in zip(read, pieces, strict=True)]


@dataclass(frozen=True)
class Corpus:
    parts: list[Part]
    speakers: Counter[str]  # How many readable recordings each has.

    @property
    def key(self) -> str:
        return digest([part.path.name for part in self.parts])

    def __add__(self, other: "Corpus") -> "Corpus":
        return Corpus(self.parts + other.parts, self.speakers + other.speakers)


def _stamp(entry: Entry) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        return (status := Path(entry.path).stat()).st_size, status.st_mtime_ns
    return None


def _decoded(entries: list[Entry], folder: Path) -> Part:
    path = folder / f"{digest(entries, list(map(_stamp, entries)))}.json"
    if not path.exists():
        recordings = []
        with replacing(path.with_suffix(".pcm")) as file:
            for entry in entries:
                try:
                    samples = read_audio(entry.path, LONGEST_RECORDING, entry.piece)
                except AudioError as error:
                    recordings.append(Recording(entry, 0, str(error)))
                    continue
                file.write((np.clip(samples, -1, 1) * 32767).astype(np.int16).tobytes())
                recordings.append(Recording(entry, len(samples)))
        with replacing(path) as file:
            file.write(msgspec.json.encode(recordings))
    return Part(path)


def _chunks(paths: Sequence[Path], transcribed: bool) -> Iterator[list[Entry]]:
    for path in paths:
        entries = read_entries(path, transcribed)
        while chunk := list(islice(entries, PART)):
            yield chunk


def read_corpus(paths: Sequence[Path], work: Path, transcribed: bool = True) -> Corpus:
    paths = list({path.resolve(): path for path in paths}.values())
    # Counting first also finds a faulty table before any slow work is done.
    sizes = [sum(1 for _ in _chunks([path], transcribed)) for path in paths]
    (folder := work / "audio").mkdir(exist_ok=True)
    decoded = spread(_decoded, _chunks(paths, transcribed), folder)
    corpus = Corpus(list(progress(decoded, "Reading", sum(sizes))), Counter())
    parts = iter(corpus.parts)
    for path, size in zip(paths, sizes, strict=True):
        before, problem = corpus.speakers.total(), "it lists none"
        for recording in (r for part in islice(parts, size) for r in part.recordings()):
            corpus.speakers.update([recording.entry.speaker] * bool(recording.length))
            problem = recording.problem
        if corpus.speakers.total() == before:
            raise CorpusError(f"{path}: none of its recordings can be read ({problem})")
    return corpus
