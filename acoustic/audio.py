"""Audio files in, 8 kHz mono samples out."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

RATE = 8000
FRAME = 160  # Samples in the 20 ms that one HMM step covers.
LONGEST_ANSWER = 30.0  # Seconds.

# Both hold single precision.
Samples = NDArray[np.floating]
Matrix = NDArray[np.floating]

# Telephone systems store these without a header, always at 8 kHz.
_HEADERLESS = {".ulaw": "ULAW", ".ul": "ULAW", ".alaw": "ALAW", ".al": "ALAW", ".gsm": "GSM610"}
# libsndfile reads what is left of a cut file, and tells only its log.
_SHORT_CHUNK = re.compile(
    r"^\s*(?:data|SSND|Data Size)\s*: (\d+) \(should be (\d+)\)", re.MULTILINE
)
_OPEN_ENDED = 0x7F00_0000  # Programs that write to a pipe declare a size above this.


class AudioError(ValueError):
    """Audio that cannot be used. The message says why, and names the file if there is one."""


@dataclass(frozen=True)
class Piece:
    """The part of a file to read."""

    start: float = 0.0  # Seconds.
    end: float | None = None
    channel: int | None = None  # From 0. With none, all are mixed.
    coding: str = ""  # The soundfile subtype of a file with no header.


def to_line_rate(samples: NDArray[np.generic], rate: int) -> Samples:
    """Mono samples at `RATE` from an array of (samples,) or (samples, channels)."""
    floats = np.asarray(samples, np.float32)
    if np.issubdtype(samples.dtype, np.signedinteger):
        floats = floats / 2 ** (8 * samples.dtype.itemsize - 1)
    if not np.isfinite(floats).all():
        raise AudioError("the audio has samples that are not numbers")
    mono = floats.mean(axis=1) if floats.ndim == 2 else floats
    return mono if rate == RATE else soxr.resample(mono, rate, RATE)


def check_length(seconds: float, longest: float = LONGEST_ANSWER) -> None:
    if seconds > longest:
        raise AudioError(f"the audio lasts {seconds:.1f} s, and the limit is {longest:.0f} s")


def _open(path: Path, coding: str) -> soundfile.SoundFile:
    if not path.is_file():
        raise AudioError("no such file")
    if path.stat().st_size == 0:
        raise AudioError("the file is empty")
    if subtype := coding or _HEADERLESS.get(path.suffix.lower()):
        return soundfile.SoundFile(path, "r", RATE, 1, subtype, format="RAW")
    return soundfile.SoundFile(path)


def _is_cut(file: soundfile.SoundFile) -> bool:
    sizes = _SHORT_CHUNK.findall(file.extra_info)
    return any(int(actual) + 1 < int(declared) < _OPEN_ENDED for declared, actual in sizes) or (
        file.format == "OGG" and "lacks an end-of-stream bit" in file.extra_info
    )


def _read(file: soundfile.SoundFile, piece: Piece, longest: float) -> Samples:
    if _is_cut(file):
        raise AudioError("the file is truncated")
    start, end = piece.start * file.samplerate, file.frames
    if piece.end is not None:
        end = min(end, piece.end * file.samplerate)
    if not 0 <= start < end or (piece.channel or 0) >= file.channels:
        raise AudioError(f"the file holds no audio{' at that place' if file.frames else ''}")
    check_length((end - start) / file.samplerate, longest)
    if start:
        file.seek(round(start))
    samples = file.read(round(end - start), dtype="float32")
    if len(samples) < max(1, end - start - file.samplerate // 10):
        raise AudioError("the file is truncated")
    if piece.channel is not None and file.channels > 1:
        samples = samples[:, piece.channel]
    return to_line_rate(samples, file.samplerate)


@contextmanager
def _blaming(name: object) -> Iterator[None]:
    try:
        yield
    except soundfile.LibsndfileError as error:
        raise AudioError(f"{name}: not audio, or damaged ({error.error_string})") from error
    except (AudioError, OSError, TypeError) as error:
        raise AudioError(f"{name}: {error}") from error


def read_audio(
    path: str | Path, longest: float = LONGEST_ANSWER, piece: Piece | None = None
) -> Samples:
    """Read any file that soundfile can. One past `longest` seconds is refused undecoded."""
    piece = piece or Piece()
    with _blaming(path), _open(Path(path), piece.coding) as file:
        return _read(file, piece, longest)


def decode_audio(content: bytes, longest: float = LONGEST_ANSWER) -> Samples:
    """As `read_audio`, from a file's bytes."""
    with _blaming("the audio"), soundfile.SoundFile(io.BytesIO(content)) as file:
        return _read(file, Piece(), longest)
