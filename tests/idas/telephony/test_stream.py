"""What goes wrong on real lines. The line's clock is stepped by hand, so nothing here is timed."""

import asyncio
from concurrent.futures import Future

import numpy as np
import pytest

from acoustic.audio import FRAME, RATE
from idas.telephony.line import Question, Transfer
from idas.telephony.stream import PATIENCE, StreamLine, to_pcm
from idas.voice.speech import Speech

RNG = np.random.default_rng(0)


class Bench(StreamLine):
    def __init__(self, prompt, incoming, echo, keys):
        (ready := Future()).set_result(prompt)
        self.sent, self.incoming, self.echo, self.keys = [], incoming, echo, keys
        super().__init__(type("Voice", (), {"start": lambda _: ready}))
        self._clock.remove(self.tick)
        self._stepping = asyncio.create_task(self._step())

    async def _step(self):
        while not self.gone:
            self.tick()
            for _ in range(3):
                await asyncio.sleep(0)

    def _send(self, pcm):
        self.sent.append(np.frombuffer(pcm, "<i2") / 32768)
        now = len(self.sent)
        frame = self.incoming[now * FRAME :][:FRAME]
        self.received(to_pcm(frame + self.echo * self.sent[max(0, now - 8)]))
        if now in self.keys:
            self.pressed(self.keys[now])

    async def _close(self):
        pass

    async def transfer(self, number):
        return Transfer.FAILED


@pytest.fixture
def ask(speak):
    prompt = speak("Answer each question, or say repeat, go back, start over, or operator.")[
        2400:-2400
    ]

    def ask(*events, hiss=0.001, echo=0.0, keys=()):
        """The answer, the share of the prompt that was played, and the seconds that it all took."""
        incoming = RNG.normal(0, hiss, 30 * RATE)
        for second, sound in events:
            start = int(second * RATE) if second >= 0 else len(prompt) + int((-second - 1) * RATE)
            incoming[start : start + len(sound)] += sound

        async def run():
            line = Bench(prompt, incoming, echo, dict(keys))
            answer = await line.ask(Question(Speech.of("prompt"), "say"))
            await line.hang_up()
            played = np.flatnonzero(np.concatenate(line.sent))[-1] / len(prompt)
            return answer, played, len(line.sent) * FRAME / RATE - len(prompt) / RATE

        return asyncio.run(run())

    return ask


def test_speech_stops_the_prompt_and_is_kept_whole(ask, speak):
    word = speak("Margaret")[2400:-2400]
    answer, played, _ = ask((1.5, word), echo=0.1)
    assert played < 0.5
    assert len(answer.audio) > len(word)


@pytest.mark.parametrize("trouble", ["echo", "burst", "tone", "rumble"])
def test_noise_and_echo_do_not_barge_in(ask, trouble):
    sounds = {
        "echo": np.zeros(1),
        "burst": RNG.normal(0, 0.2, RATE // 2),
        "tone": 0.3 * np.sin(np.arange(RATE // 2) * 0.35),
        "rumble": np.convolve(RNG.normal(0, 1, RATE), np.hanning(25) / 12),
    }
    answer, played, _ = ask((1.0, sounds[trouble]), echo=0.3 * (trouble == "echo"))
    assert (played > 0.98, len(answer.audio)) == (True, 0)


def test_a_key_stops_the_prompt_and_counts(ask):
    answer, played, _ = ask(keys={20: "7"})
    assert (answer.keys, played < 0.15) == ("7", True)


def test_a_muted_line_times_out(ask):
    answer, _, waited = ask(hiss=0)
    assert (len(answer.audio), waited) == (0, pytest.approx(PATIENCE, abs=0.2))


@pytest.mark.parametrize(("gain", "hiss", "wait"), [(1, 0.001, 0), (1, 0.02, 1), (0.06, 0.0004, 1)])
def test_a_caller_who_starts_at_once_or_is_soft_or_near_a_fan_is_heard(
    ask, speak, gain, hiss, wait
):
    word = gain * speak("Henderson")[2400:-2400]
    answer, _, waited = ask((-1 - wait, word), hiss=hiss)
    whole = np.correlate(answer.audio, word, "valid").max() / (word @ word)
    assert (whole > 0.9, waited < wait + len(word) / RATE + 1) == (True, True)


def test_a_chance_to_object_is_short():
    async def run():
        line = Bench(np.zeros(FRAME, np.float32), RNG.normal(0, 0.001, 30 * RATE), 0.0, {})
        answer = await line.ask(Question(Speech.of("prompt"), "objection", window=1.2))
        await line.hang_up()
        return len(answer.audio), len(line.sent) * FRAME / RATE

    assert asyncio.run(run()) == (0, pytest.approx(1.2, abs=0.15))
