"""Turns text and speech into the requests that methods read. Models load when first needed."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from acoustic.audio import LONGEST_ANSWER, RATE, Matrix, check_length, read_audio, to_line_rate
from acoustic.endpoint import trim
from acoustic.whisper.shape import WIDTH
from idas.routing.encoder.sentences import SentenceEncoder
from idas.routing.encoder.store import EncoderChoice, prepared
from idas.routing.languages import available
from idas.routing.method import Request, Sound
from idas.routing.phonetic.lattice import Lattice

if TYPE_CHECKING:
    from acoustic.whisper.transcriber import Transcriber
    from idas.recognition.hearing import Heard
    from idas.recognition.recognizer import Recognizer

Speech: TypeAlias = "PathLike[str] | tuple[NDArray[Any], int] | Heard"
LONGEST_RECORDING = 600.0  # Seconds. The reason for a call comes first, so only its start is used.
LONGEST_TEXT = 2000  # Characters, likewise.
_FOR_ANY_LANGUAGE = "en"  # Only its encoder is then used, which they all share.
_STRAIGHT = str.maketrans("‘’“”", "''\"\"")
_POOLED = 5  # Frames, which is about a phone and its neighbours.


@cache
def _sentence_encoder(choice: EncoderChoice) -> SentenceEncoder:
    return SentenceEncoder(prepared(choice), choice.prefix)


@cache
def _transcriber(whisper: Path | None) -> "Transcriber":
    from acoustic.whisper.transcriber import Transcriber

    return Transcriber(whisper)


@cache
def _recognizer(language: str, profile: str, whisper: Path | None) -> "Recognizer":
    from idas.recognition.recognizer import Recognizer

    return Recognizer(language, profile, encoder=whisper)


def _pooled(features: NDArray[np.int8]) -> Matrix:
    """Each feature's peak, since the mean would drown the one word that matters."""
    sums = np.cumsum(features, axis=0, dtype=np.int32)
    span = min(_POOLED, len(sums) - 1)
    peaks = (sums[span:] - sums[: len(sums) - span]).max(axis=0) / max(1, span)
    return peaks.reshape(-1, WIDTH).astype(np.float16)


def sound_of(heard: "Heard") -> Sound:
    lattice = Lattice.of(heard.preselector)
    pooled = _pooled(heard.encoded.features) if heard.encoded else np.zeros(0)
    return Sound(lattice, lattice.decode(), heard.observation.frames, pooled, heard.samples)


def typed(text: str) -> Request:
    return Request(" ".join(text[:LONGEST_TEXT].translate(_STRAIGHT).split()))


class Senses:
    """It listens with the shipped recogniser, whichever one a service may be using.

    With a blank `language`, each recording's is detected. `whisper` is a copy of Whisper-small.
    """

    def __init__(
        self, language: str, profile: str, encoder: EncoderChoice | None, whisper: Path | None
    ) -> None:
        self.language, self._profile = language, profile
        self._encoder, self._whisper = encoder, whisper

    @property
    def recognizer(self) -> "Recognizer":
        return _recognizer(self.language or _FOR_ANY_LANGUAGE, self._profile, self._whisper)

    @cached_property
    def phone_recogniser(self) -> str:
        """A digest, since methods that read sounds learn this recogniser's own errors."""
        projection = self.recognizer.bundle.acoustic.projection.matrix
        return hashlib.sha256(projection.tobytes()).hexdigest()[:16]

    def hear(self, speech: Speech) -> "Heard | None":
        if isinstance(speech, tuple):
            check_length(len(speech[0]) / speech[1], LONGEST_RECORDING)
            samples = to_line_rate(*speech)
        elif isinstance(speech, PathLike):
            samples = read_audio(Path(speech), LONGEST_RECORDING)
        else:
            samples = speech.samples
        if len(samples) > (most := int(LONGEST_ANSWER * RATE)):
            samples = trim(samples)[:most]
        return self.recognizer.ear(samples)

    def spoken_language(self, heard: Sequence["Heard"]) -> str:
        transcriber, codes = _transcriber(self._whisper), available()
        scores = [transcriber.language_scores(h.encoded, codes) for h in heard if h.encoded]
        return codes[np.sum(scores, axis=0).argmax()]

    def transcribe(self, heard: "Heard") -> str:
        assert heard.encoded
        language = self.language or self.spoken_language([heard])
        return _transcriber(self._whisper)(heard.encoded, language)

    def read(self, requests: Sequence[Request], jobs: int = 1) -> list[Request]:
        """The same, with the meanings of their texts."""
        if not (self._encoder and requests):
            return list(requests)
        meanings = _sentence_encoder(self._encoder)([request.text for request in requests], jobs)
        return [replace(r, meaning=meaning) for r, meaning in zip(requests, meanings, strict=True)]
