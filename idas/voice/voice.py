"""Turns the parts of a speech into audio, and keeps what it has made."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from acoustic.audio import FRAME, RATE, Samples, read_audio
from idas.cache import cache_folder, digest, replacing
from idas.directory.index import respelled
from idas.directory.names import customs
from idas.threads import yield_to_audio
from idas.voice.neural import Piper, from_folder
from idas.voice.speech import Part, Speech
from idas.voice.units import UnitVoice
from lexicon.language import Language
from lexicon.pronunciation import transcribe

_LEVEL = 0.1  # Root mean square: about -20 dBFS.
_LONGEST_RECORDING = 600.0  # Seconds.
_GAPS = {"words": 0.03, "digits": 0.03, "letters": 0.08, "tone": 0.0}
_TONE = (_LEVEL * np.sin(2 * np.pi * 1000 * np.arange(RATE // 4) / RATE)).astype(np.float32)
log = logging.getLogger(__name__)


class Synthesiser(Protocol):
    name: str

    def __call__(self, transcription: str, /) -> Samples: ...


def choose_synthesiser(language: Language, profile: str, model: str = "") -> Synthesiser:
    if not (language.folder / "voice.toml").exists():
        if model not in ("", "built-in"):
            raise ValueError(f"another voice needs the rules in {language.folder / 'voice.toml'}")
        return UnitVoice(language)
    if model not in ("", "built-in"):
        return from_folder(Path(model), language)
    if not model and profile != "classic":
        try:
            return Piper.from_hub(language)
        except Exception as error:  # The hub passes on its HTTP client's own errors.
            log.warning(
                "The neural voice for %s cannot be had (%s)", language.name, type(error).__name__
            )
    return UnitVoice(language)


def transcription_of(part: Part, language: Language) -> str:
    """Phones with stress, and the punctuation that shapes the tune."""
    if part.kind == "letters" and part.text in language.letters:
        return f"{language.letters[part.text][0]}."
    clauses = re.findall(
        r"([^,.?!]*\w[^,.?!]*)([,.?!]?)", part.text.replace("¿", "").replace("¡", "")
    )
    sounds = transcribe([words for words, _ in clauses], language)
    text = " ".join(variants[0] + mark for variants, (_, mark) in zip(sounds, clauses, strict=True))
    return text + "." * (part.kind == "digits")


def _tidy(samples: Samples) -> Samples:
    """Without the silence at either end, and at one level."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    levels = np.sqrt((frames**2).mean(axis=1))
    if not len(loud := np.flatnonzero(levels > 0.015 * levels.max(initial=0))):
        return samples[:0]
    speech = frames[loud[0] : loud[-1] + 1].ravel()
    return speech * np.float32(
        min(_LEVEL / np.sqrt((speech**2).mean()), 0.9 / np.abs(speech).max())
    )


class Voice:
    """`respellings` gives the directory's own readings of names, as they are at the time."""

    def __init__(
        self,
        language: Language,
        synthesiser: Synthesiser,
        respellings: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        self.language, self.synthesiser, self._respellings = language, synthesiser, respellings
        self._fixed: dict[Part, Samples] = {}
        self._stood_in = 0
        self._synthesised = lru_cache(2000)(lambda transcription: _tidy(synthesiser(transcription)))
        self._worker = ThreadPoolExecutor(1, "voice", yield_to_audio)
        self.is_hurried: Callable[[], bool] = lambda: False  # Then the built-in voice says names.

    def _made(self, part: Part) -> Samples:
        if part.recording:
            return read_audio(part.recording, _LONGEST_RECORDING)
        if part.kind == "tone":
            return _TONE
        if part.kind == "words":
            part = replace(
                part, text=respelled(part.text, self._respellings(), customs(self.language))
            )
        if not (transcription := transcription_of(part, self.language)):
            return _TONE[:0]
        if isinstance(self.synthesiser, UnitVoice):
            return self._synthesised(transcription)
        if not self.is_hurried():
            try:
                return self._synthesised(transcription)
            except Exception:  # A rougher voice is better than a broken call.
                log.exception("%s failed, so the built-in voice stands in", self.synthesiser.name)
        self._stood_in += 1
        return _tidy(self._stand_in(transcription))

    @cached_property
    def _stand_in(self) -> UnitVoice:
        return UnitVoice(self.language)

    def audio(self, part: Part) -> Samples:
        bare = replace(part, pause=0.0)
        said = self._fixed[bare] if bare in self._fixed else self._made(bare)
        return np.append(said, np.zeros(round((part.pause + _GAPS[part.kind]) * RATE), np.float32))

    def start(self, part: Part) -> Future[Samples]:
        """A fixed part is ready at once, and never waits behind a name."""
        if replace(part, pause=0.0) not in self._fixed:
            return self._worker.submit(self.audio, part)
        (ready := Future[Samples]()).set_result(self.audio(part))
        return ready

    def render(self, speech: Speech) -> Samples:
        return np.concatenate([_TONE[:0], *map(self.audio, speech.parts)])

    def keep_ready(self, parts: Iterable[Part]) -> None:
        """Make these parts now, with every digit and letter. The disk has them next time."""
        for part in every_fixed_part(parts, self.language):
            if part.recording or isinstance(self.synthesiser, UnitVoice):
                self._fixed[part] = self._made(part)
                continue
            key = digest(self.synthesiser.name, transcription_of(part, self.language))
            path = cache_folder("speech") / f"{key}.npy"
            try:
                self._fixed[part] = np.load(path)
            except (OSError, ValueError, EOFError):  # It is absent, or damaged.
                before, self._fixed[part] = self._stood_in, self._made(part)
                if self._stood_in == before:
                    with suppress(OSError), replacing(path) as file:
                        np.save(file, self._fixed[part])

    def give_way(self, is_hurried: Callable[[], bool]) -> None:
        if not isinstance(self.synthesiser, UnitVoice):
            _ = self._stand_in
        self.is_hurried = is_hurried

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)


def every_fixed_part(prompts: Iterable[Part], language: Language) -> list[Part]:
    letters = [Part(letter, "letters") for letter in language.letters]
    digits = [Part(digit, "digits") for digit in "0123456789"]
    return list(dict.fromkeys(replace(part, pause=0.0) for part in (*prompts, *digits, *letters)))
