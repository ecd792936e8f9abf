"""A Kaldi data folder: `wav.scp`, `text`, and optionally `utt2spk` and `segments`."""

import re
from collections.abc import Iterator
from pathlib import Path

from acoustic.audio import Piece
from idas.recognition.corpora.entry import CorpusError, Entry, without_marks
from idas.tables import lines

# Commands are never run. These only decode one file, which we can do ourselves.
_DECODERS = [
    re.compile(rf"(?:\S*/)?{command}\s*\|")
    for command in (
        r"flac(?: -[cds]+)+ (?P<file>\S+)",
        r"sph2pipe(?: -f \w+| -p| -c (?P<channel>[12]))* (?P<file>\S+)",
        r"sox(?: -t \w+)? (?P<file>\S+)(?: -[trbe] \S+| -c 1)* -",
        r"ffmpeg(?: -(?:v|loglevel) \w+)? -i (?P<file>\S+)(?: -(?:f|ar|ab|acodec) \S+| -ac 1)* -",
    )
]


def _pairs(path: Path) -> dict[str, str]:
    """Each line's first word, and the rest."""
    table: dict[str, str] = {}
    for number, line in enumerate(lines(path), 1):
        for key, *rest in [line.split(None, 1)] if line.strip() else ():
            if key in table:
                raise CorpusError(f"{path}, line {number}: {key!r} comes a second time")
            table[key] = "".join(rest).strip()
    return table


def _source(folder: Path, name: str, value: str) -> tuple[str, int | None]:
    """The file and its channel. Kaldi's paths start where its recipe runs, above `data/train`."""
    found = {"file": value}
    if value.endswith("|"):
        matches = (decoder.fullmatch(" ".join(value.split())) for decoder in _DECODERS)
        if not (match := next(filter(None, matches), None)):
            raise CorpusError(
                f"{folder / 'wav.scp'}: {name!r} comes from a command that does more than decode "
                "a file. idas runs no commands: save the audio as files, and list those"
            )
        found = match.groupdict()
    places = [root / found["file"] for root in (*folder.parents[1:2], folder, Path.cwd())]
    channel = int(found["channel"]) - 1 if found.get("channel") else None
    return str(next(filter(Path.exists, places), places[0])), channel


def _segment(folder: Path, name: str, fields: str) -> tuple[str, float, float | None]:
    try:
        recording, start, end, *_ = fields.split()
        return recording, float(start), None if float(end) == -1 else float(end)
    except ValueError as error:
        raise CorpusError(
            f"{folder / 'segments'}: {name!r} needs a recording, a start and an end"
        ) from error


def entries(folder: Path) -> Iterator[Entry]:
    audio, texts = _pairs(folder / "wav.scp"), _pairs(folder / "text")
    speakers, segments = (
        _pairs(folder / name) if (folder / name).exists() else None
        for name in ("utt2spk", "segments")
    )
    for name, text in texts.items():
        recording, start, end = (
            (name, 0.0, None)
            if segments is None
            else _segment(folder, name, segments.get(name, ""))
        )
        path, channel = _source(folder, recording, audio.get(recording, recording))
        speaker = (speakers or {}).get(name) or str(folder)
        yield Entry(path, speaker, without_marks(text), Piece(start, end, channel))
