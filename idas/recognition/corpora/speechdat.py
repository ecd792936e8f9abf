"""SpeechDat: headerless A-law files, each beside a SAM label file whose name ends in O."""

import re
from collections.abc import Iterator
from pathlib import Path

from acoustic.audio import RATE, Piece
from idas.recognition.corpora.entry import CorpusError, Entry, without_marks

_ENCODING = "iso-8859-1"
_CODINGS = {"ALAW": "ALAW", "MULAW": "ULAW", "ULAW": "ULAW"}


def label_files(folder: Path) -> Iterator[Path]:
    for path in folder.rglob("*.??[Oo]"):
        if path.is_file():
            with path.open("rb") as file:
                if file.read(4) == b"LHD:":
                    yield path


def _fields(path: Path) -> list[tuple[str, str]]:
    """Lines are `XXX: value`, and an EXT line goes on with the one before it."""
    text = re.sub(r"\s*\nEXT:", " ", path.read_text(_ENCODING))
    return [(key, value.strip()) for key, value in re.findall(r"^(\w{3}):(.*)", text, re.MULTILINE)]


def _entry(path: Path) -> Entry:
    fields = _fields(path)
    header = dict(fields)
    coding = _CODINGS.get(re.sub(r"\W", "", header.get("QNT", "A-LAW")).upper())
    if not coding or header.get("SAM", str(RATE)) != str(RATE):
        raise CorpusError(f"{path}: the speech must be A-law or µ-law, at 8000 samples a second")
    # LBO is what was said, after its start, centre and end. LBR is only the prompt.
    said = " ".join(value.split(",", 3)[-1] for key, value in fields if key == "LBO")
    # A star marks what was mispronounced or unintelligible, and a tilde what was cut off.
    text = "" if re.search("[*~]", said) else without_marks(said)
    # SRC is in capitals, however the disc was mounted.
    source = Path(header.get("SRC") or f"{path.name[:-1]}A").name
    beside = path.with_name(source if path.name.isupper() else source.lower())
    speaker = header.get("SCD") or header.get("SES") or str(path.parent)
    return Entry(str(beside), speaker, text, Piece(coding=coding))


def entries(folder: Path) -> Iterator[Entry]:
    return map(_entry, sorted(label_files(folder)))
