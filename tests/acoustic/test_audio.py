import numpy as np
import pytest
import soundfile
import soxr

from acoustic.audio import RATE, AudioError, read_audio
from acoustic.endpoint import Endpointer, trim
from idas import demo

SPEECH = read_audio(demo.recordings("en")["surname"])


def noise(seconds, level):
    return np.random.default_rng(0).normal(0, level, int(seconds * RATE)).astype("f")


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype", "kind"),
    [
        ("a.wav", 48_000, 2, "PCM_24", "WAVEX"),
        ("a.flac", 44_100, 1, "PCM_16", None),
        ("a.wav", 16_000, 1, "FLOAT", None),
        ("a.wav", RATE, 1, "ULAW", None),
        ("a.alaw", RATE, 1, "ALAW", "RAW"),
        ("a.gsm", RATE, 1, "GSM610", "RAW"),
    ],
)
def test_every_format_gives_the_same_samples(tmp_path, name, rate, channels, subtype, kind):
    samples = np.tile(soxr.resample(SPEECH, RATE, rate)[:, None], channels)
    soundfile.write(tmp_path / name, samples, rate, subtype, format=kind)
    assert np.corrcoef(read_audio(tmp_path / name)[:8000], SPEECH[:8000])[0, 1] > 0.9


@pytest.mark.parametrize(("kept", "cause"), [(0, "empty"), (20, "not audio"), (9000, "truncated")])
def test_a_bad_file_is_named_with_its_cause(tmp_path, kept, cause):
    soundfile.write(path := tmp_path / "bad.wav", SPEECH, RATE)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(AudioError, match=f"bad.wav.*{cause}"):
        read_audio(path)


def test_long_audio_is_refused(tmp_path):
    soundfile.write(tmp_path / "long.flac", np.zeros(31 * RATE), RATE)
    with pytest.raises(AudioError, match="limit is 30 s"):
        read_audio(tmp_path / "long.flac")


@pytest.mark.parametrize("sound", ["silence", "hiss", "tone", "click"])
def test_what_is_not_speech_is_trimmed_away(sound):
    samples = noise(1.5, 0 if sound == "silence" else 0.003)
    if sound == "tone":
        samples[4000:8000] += 0.3 * np.sin(2 * np.pi * 440 * np.arange(4000) / RATE)
    samples[6000] += sound == "click"
    assert len(trim(samples)) == 0


@pytest.mark.parametrize(("gain", "fan"), [(1, 0.0005), (1, 0.015), (0.05, 0.0003)])
@pytest.mark.parametrize("chunk", [37, 160, 4000])
def test_a_stream_keeps_both_words_around_a_pause_and_then_ends(gain, fan, chunk):
    loud = np.flatnonzero(np.abs(SPEECH) > 0.02)
    word = gain * SPEECH[loud[0] : loud[-1]]
    said = np.r_[word, np.zeros(RATE // 4), word]
    stream = noise(6, fan)
    stream[RATE : RATE + len(said)] += said
    endpointer = Endpointer()
    ended = next(
        n for n in range(0, len(stream), chunk) if endpointer.process(stream[n : n + chunk])
    )
    assert len(said) <= len(endpointer.speech()) <= len(said) + 0.7 * RATE
    assert ended < len(said) + 2 * RATE
