"""Makes clean speech sound like a call: rooms, microphones, noise, the line and its codecs."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy import fft

from acoustic.audio import RATE, Samples

Recording = NDArray[np.number]
_SAMPLE_BY_SAMPLE, _LEVELS = ("ULAW", "ALAW", "PCM_16"), 32767
_HISS = 10 ** (-40 / 20)


def level(samples: Samples) -> float:
    return float(np.sqrt(np.mean(np.square(samples)))) + 1e-7


def _coded(samples: Samples, subtype: str) -> Samples:
    stream = io.BytesIO()
    soundfile.write(stream, np.clip(samples, -1, 1), RATE, subtype, format="WAV")
    stream.seek(0)
    return soundfile.read(stream, len(samples), dtype="float32")[0]


@cache
def _every_level(subtype: str) -> Samples:
    return _coded(np.linspace(-1, 1, 2 * _LEVELS + 1, dtype=np.float32), subtype)


def through_codec(samples: Samples, subtype: str) -> Samples:
    """Coded and decoded as a soundfile subtype, such as ULAW or GSM610."""
    if subtype not in _SAMPLE_BY_SAMPLE:
        return _coded(samples, subtype)
    return _every_level(subtype)[np.rint(np.clip(samples, -1, 1) * _LEVELS).astype(int) + _LEVELS]


def _shaped(samples: Samples, hertz: Sequence[float], decibels: Sequence[float]) -> Samples:
    size = fft.next_fast_len(len(samples) + 200, real=True)
    gains = 10 ** (np.interp(fft.rfftfreq(size, 1 / RATE), hertz, decibels) / 20)
    return fft.irfft(fft.rfft(samples, size) * gains.astype(np.float32), size)[: len(samples)]


def _coloured(samples: Samples, rng: np.random.Generator, depth: float) -> Samples:
    gains = rng.normal(0, depth, 7) + np.linspace(-1, 1, 7) * rng.normal(0, 1.5 * depth)
    return _shaped(samples, [0, 300, 700, 1200, 1900, 2800, 4000], gains.tolist())


def _in_a_room(samples: Samples, rng: np.random.Generator) -> Samples:
    length = int(rng.uniform(0.12, 0.7) * RATE)
    echoes = rng.normal(size=length) * 10 ** (-3 * np.arange(length) / length)
    echoes[: rng.integers(16, 80)] = 0
    echoes *= 10 ** (-rng.uniform(0, 15) / 20) / np.linalg.norm(echoes)
    echoes[0] = 1
    size = fft.next_fast_len(len(samples) + length, real=True)
    heard = fft.irfft(fft.rfft(samples, size) * fft.rfft(echoes, size), size)
    return heard[: len(samples)].astype(np.float32)


def stretch_of(recording: Recording, length: int, rng: np.random.Generator) -> Samples:
    """A random stretch at unit level; a recording that is too short is looped."""
    rows = rng.integers(len(recording)) + np.arange(length)
    piece = recording.take(rows, mode="wrap").astype(np.float32)
    return piece / level(piece)


def line_sound(length: int, rng: np.random.Generator) -> Samples:
    """A tone, a key press or clicks, which the models must learn to call silence."""
    sound = np.zeros(length, np.float32)
    if rng.random() < 0.4:
        sound[rng.integers(length, size=rng.integers(1, 5))] = 1
        return _coloured(sound, rng, 6)
    start = int(rng.integers(length // 3))
    times = np.arange(int(rng.integers(length // 5, length - start))) / RATE
    for hertz in rng.uniform(200, 2200, rng.integers(1, 3)):
        sound[start : start + len(times)] += np.sin(2 * np.pi * hertz * times)
    return sound


@dataclass(frozen=True)
class Line:
    noises: Sequence[Recording]
    voices: Sequence[Recording]  # For babble.
    share: float = 1.0  # Of the clips. The rest only get hiss, in place of their silent padding.

    def noise(self, length: int, rng: np.random.Generator) -> Samples:
        kind = rng.random()
        if kind < 0.12:
            talkers = [self.voices[k] for k in rng.integers(len(self.voices), size=6).tolist()]
            sound = np.sum([stretch_of(voice, length, rng) for voice in talkers], axis=0)
        elif kind < 0.88 and self.noises:
            sound = stretch_of(self.noises[int(rng.integers(len(self.noises)))], length, rng)
        else:
            sound = rng.normal(size=length).astype(np.float32)
        sound = _coloured(sound, rng, 3)
        return sound / level(sound)

    def __call__(self, clip: Samples, speech: slice, rng: np.random.Generator) -> Samples:
        """The clip as one random call would deliver it. Noise is set against clip[speech]."""
        if rng.random() >= self.share:
            return clip + level(clip[speech]) * _HISS * rng.standard_normal(len(clip), "f")
        if rng.random() < 0.25:
            clip = _in_a_room(clip, rng)
        clip = _coloured(clip, rng, 2.5)
        if rng.random() < 0.55:
            gain = level(clip[speech]) * 10 ** (-rng.uniform(2, 22) / 20)
            clip = clip + gain * self.noise(len(clip), rng)
        if rng.random() < 0.85:
            low, high = rng.uniform(220, 380), rng.uniform(3200, 3600)
            hertz = [0, low / 2, low, 1.3 * low, high - 200, high, high + 250, 4000]
            clip = _shaped(clip, hertz, [-60, -26, -4, 0, 0, -4, -30, -60])
        hiss = 10 ** (-rng.triangular(22, 30, 60) / 20) * rng.standard_normal(len(clip), "f")
        clip = (clip / level(clip[speech]) + hiss) * 10 ** (-rng.uniform(14, 32) / 20)
        subtype = rng.choice(["ULAW", "ALAW", "GSM610", "PCM_16"], p=[0.55, 0.15, 0.12, 0.18])
        return through_codec(clip.astype(np.float32), str(subtype))
