"""Reads corpora as people have them, and tells their format by what they hold."""

from collections.abc import Iterator
from pathlib import Path

from idas.recognition.corpora import kaldi, speechdat, tables
from idas.recognition.corpora.entry import CorpusError, Entry

# For a folder, the first of these that it has.
_TABLES = "manifest.csv", "trials.csv", "train.tsv", "validated.tsv"


def _of_folder(folder: Path, transcribed: bool) -> Iterator[Entry]:
    if (folder / "wav.scp").exists():
        return kaldi.entries(folder)
    for name in _TABLES:
        if (folder / name).exists():
            return tables.entries(folder / name, transcribed)
    if any(folder.rglob(tables.LIBRISPEECH)):
        return tables.librispeech(folder)
    if any(speechdat.label_files(folder)):
        return speechdat.entries(folder)
    raise CorpusError(
        f"{folder}: found no corpus here. It needs manifest.csv, Kaldi's wav.scp, Common Voice's "
        "train.tsv, LibriSpeech's .trans.txt files, or SpeechDat's SAM labels"
    )


def read_entries(path: Path, transcribed: bool = True) -> Iterator[Entry]:
    """Where a corpus names no speakers, it counts as one. Noise need not be `transcribed`."""
    path = path.resolve()
    if path.name == "wav.scp":
        path = path.parent
    return _of_folder(path, transcribed) if path.is_dir() else tables.entries(path, transcribed)
