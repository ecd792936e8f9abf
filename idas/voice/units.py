"""The voice that needs no download: half phones cut from a few minutes of stored speech."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from acoustic.audio import RATE, Matrix, Samples, read_audio
from acoustic.mixtures import Indices
from acoustic.spectrum import HOP, centred_power, mel_filters
from acoustic.topology import SILENCE, expand
from idas.recognition.arrays import load_arrays, save_arrays
from lexicon.language import STRESS, Language

FOLDER = Path(__file__).parent / "built_in"
_CANDIDATES, _REMEMBERED = 30, 5000
_OVERLAP, _SLIDE = 48, 40  # Samples of cross-fade, and how far a cut may move to match the pitch.
_JOIN, _JOIN_IN_A_PHONE = 1.0, 0.4
_PAUSE = np.zeros(RATE // 6, np.float32)


@dataclass(frozen=True)
class Inventory:
    phrases: NDArray[np.str_]  # Transcriptions that are stored whole.
    phrase_spans: Indices  # (phrases, 2) samples.
    units: Indices  # (half phones, 5): the rows of `targets`.
    spans: Indices  # (half phones, 2) samples.


def save_voice(inventory: Inventory, clips: Iterable[Samples], stem: Path) -> None:
    with soundfile.SoundFile(f"{stem}.ogg", "w", RATE, 1, "OPUS", compression_level=0.94) as file:
        for clip in clips:
            file.write(np.clip(clip, -1, 1))
    save_arrays(inventory, stem.with_suffix(".npz"))


def targets(transcription: str, language: Language) -> Indices:
    """For each half phone: the left phone, the phone, the right one, the half, and its stress."""
    phones, stressed = [], []
    for before, symbol in zip(f" {transcription}", transcription, strict=False):
        if (phone := language.plain(symbol)) and phone in language.phones:
            phones.append(phone)
            stressed.append(before == STRESS)
    return np.c_[expand(language.encode("".join(phones))), np.repeat(stressed, 2)].astype(np.int64)


class UnitVoice:
    name = "the built-in voice"

    def __init__(self, language: Language) -> None:
        own = language.folder / "voice.npz"  # An added language has its voice with it.
        path = own if own.exists() else FOLDER / f"{language.code}.npz"
        self._language, self._inventory = language, load_arrays(Inventory, path)
        self._audio = read_audio(path.with_suffix(".ogg"), longest=np.inf)
        self.phrases = dict(
            zip(self._inventory.phrases.tolist(), self._inventory.phrase_spans, strict=True)
        )
        bands = centred_power(self._audio) @ mel_filters(20, 80, 3600)
        self._edges: Matrix = np.log(
            bands[np.minimum(self._inventory.spans // HOP, len(bands) - 1)] + 1e-3
        )
        self._candidates = lru_cache(_REMEMBERED)(self._best_units)

    def _best_units(self, *target: int) -> tuple[Indices, Matrix]:
        units, spans = self._inventory.units, self._inventory.spans
        rows = np.flatnonzero((units[:, 1] == target[1]) & (units[:, 3] == target[3]))
        near, far = (0, 2) if target[3] == 0 else (2, 0)
        unlike, lengths = units[rows] != target, np.log(np.diff(spans[rows]).ravel())
        edge = (units[rows, near] == SILENCE) != (target[near] == SILENCE)
        costs = 2.5 * unlike[:, near] + 0.6 * unlike[:, far] + 1.2 * unlike[:, 4] + 2.0 * edge
        costs += 0.5 * np.abs(lengths - np.median(lengths) - 0.2)
        best = np.argsort(costs, kind="stable")[:_CANDIDATES]
        return rows[best], costs[best]

    def _select(self, wanted: Indices) -> list[int]:
        steps = [self._candidates(*target) for target in wanted.tolist()]
        totals, pointers = steps[0][1], []
        for (before, _), (rows, costs), target in zip(steps, steps[1:], wanted[1:], strict=False):
            gap = np.abs(self._edges[before, 1][:, None] - self._edges[rows, 0]).mean(axis=2)
            join = gap + (_JOIN_IN_A_PHONE if target[3] else _JOIN)
            paths = totals[:, None] + np.where(before[:, None] + 1 == rows, 0, join)
            pointers.append(paths.argmin(axis=0))
            totals = paths.min(axis=0) + costs
        path = [int(totals.argmin())]
        for back in reversed(pointers):
            path.append(int(back[path[-1]]))
        return [int(rows[place]) for (rows, _), place in zip(steps, reversed(path), strict=True)]

    def _joined(self, spans: Indices) -> Samples:
        breaks = np.flatnonzero(spans[1:, 0] != spans[:-1, 1]) + 1
        fade, out = np.linspace(0, 1, _OVERLAP, dtype=np.float32), np.zeros(_OVERLAP, np.float32)
        for run in np.split(spans, breaks):
            start, end = max(_SLIDE, run[0, 0]), run[-1, 1] + _OVERLAP
            around = self._audio[start - _SLIDE : start + _SLIDE + _OVERLAP]
            piece = self._audio[
                start - _SLIDE + np.correlate(around, out[-_OVERLAP:]).argmax() : end
            ]
            out[-_OVERLAP:] += fade * (piece[:_OVERLAP] - out[-_OVERLAP:])
            out = np.r_[out, piece[_OVERLAP:]]
        out[-_OVERLAP:] *= fade[::-1]
        return out

    def __call__(self, transcription: str) -> Samples:
        if transcription in self.phrases:
            return self._audio[slice(*self.phrases[transcription])]
        clauses = (
            targets(clause, self._language) for clause in transcription.replace(".", ",").split(",")
        )
        said = [
            self._joined(self._inventory.spans[self._select(wanted)])
            for wanted in clauses
            if len(wanted)
        ]
        return np.concatenate([piece for clause in said for piece in (clause, _PAUSE)] or [_PAUSE])
