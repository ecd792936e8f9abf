"""Corpora that list a recording a line: our manifests and trials, Common Voice, LibriSpeech."""

from collections.abc import Iterator
from pathlib import Path

from idas.recognition.corpora.entry import CorpusError, Entry
from idas.tables import Header, column_name, find_header, lines, read_table

LIBRISPEECH = "*.trans.txt"
_COMMON_VOICE = "client_id", "path", "sentence"
_COLUMNS = {"speaker", "text", "answer", *_COMMON_VOICE}


def _common_voice(path: Path, header: Header) -> Iterator[dict[str, str]]:
    """Its own files have no quoting, and sentences with stray quotation marks."""
    names = list(map(column_name, header.cells))
    for number, line in enumerate(lines(path), 1):
        if number > header.line and line.strip():
            cells = (cell.strip().strip('"') for cell in line.split("\t"))
            row = dict(zip(names, cells, strict=False))
            if not row.keys() >= set(_COMMON_VOICE):
                raise CorpusError(f"{path}, line {number}: needs {', '.join(_COMMON_VOICE)}")
            yield row


def entries(path: Path, transcribed: bool) -> Iterator[Entry]:
    header = find_header(path, lambda cell: column_name(cell) in _COLUMNS)
    names = set(map(column_name, header.cells)) if header else set()
    folder, (speaker, _, text) = path.parent / "clips", _COMMON_VOICE
    if speaker not in names:
        text = "answer" if "answer" in names and "text" not in names else "text"
        folder, speaker = path.parent, "speaker"
    rows = (
        _common_voice(path, header)
        if header and header.separator == "\t" and text == "sentence"
        else (
            r
            for _, r in read_table(path, ("path", speaker, text), ("path", text)[: 1 + transcribed])
        )
    )
    for row in rows:
        yield Entry(str(folder / row["path"]), row[speaker] or str(path), row[text])


def librispeech(folder: Path) -> Iterator[Entry]:
    """Each chapter's folder has lines such as `19-198-0000 TEXT`, where 19 is the speaker."""
    for chapter in sorted(folder.rglob(LIBRISPEECH)):
        for line in filter(str.strip, lines(chapter)):
            name, *said = line.split()
            yield Entry(str(chapter.parent / f"{name}.flac"), name.split("-")[0], " ".join(said))
