"""Reply time and barge-in over AudioSocket on an idle node, with the callers of `benchmarks.calls`.

The parts are the profiles.
"""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from acoustic.audio import read_audio
from benchmarks.common import options, print_table
from benchmarks.crowd import HISS, speech_span
from benchmarks.load import serving
from benchmarks.phones import Phone, SocketPhone, frames_of
from idas.evaluation.caller import Caller, read_callers
from idas.telephony.clock import STEP

CALLS, AT_ONCE = 12, 2
_PROMPT_OVER, _INTERRUPT_AFTER = 30, 10  # Frames.


class Talker:
    """Sends one frame for each that it gets, so the node's pacing is its clock."""

    def __init__(self, phone: Phone) -> None:
        self._phone, self._heard, self._steps = phone, self._incoming(), 0

    def _incoming(self) -> Iterator[bool]:
        while True:
            yield from self._phone.receive()
            time.sleep(STEP / 10)

    def step(self, pcm: bytes = b"") -> bool:
        """Whether the node is speaking."""
        speaking, self._steps = next(self._heard), self._steps + 1
        self._phone.send(pcm or HISS[self._steps % len(HISS)])
        return speaking

    def wait(self, speaking: bool, frames: int) -> None:
        run = 0
        while run < frames:
            run = run + 1 if self.step() == speaking else 0

    def say(self, path: Path) -> tuple[float, float]:
        """Seconds from the speech's start to the prompt's stop, and from its end to the reply."""
        first, end = speech_span(samples := read_audio(path))
        speaking = list(map(self.step, frames_of(samples)))
        while True not in speaking[end:]:
            speaking.append(self.step())
        stopped = max(np.flatnonzero(speaking[:end]), default=first - 1) + 1
        return (stopped - first) * STEP, (speaking.index(True, end) + 1 - end) * STEP


def call(port: int, caller: Caller) -> tuple[float, list[float]]:
    with SocketPhone(port) as phone:
        phone.dial()
        (talker := Talker(phone)).wait(True, _INTERRUPT_AFTER)
        barge_in, replies = talker.say(caller.voice / f"{caller.kind}.flac")[0], []
        for item in (item for item in caller.items if item != "street"):
            talker.wait(False, _PROMPT_OVER)
            replies.append(talker.say(caller.audio[item])[1])
        return barge_in, replies


def run(folder: Path, profile: str) -> list[str]:
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as settings:
        print("[calls]\nkeep_audio = false", file=settings, flush=True)
        with (
            serving(folder, profile, f"--settings={settings.name}") as node,
            ThreadPoolExecutor(AT_ONCE) as pool,
        ):
            calls = pool.map(partial(call, node.ports["audiosocket"]), read_callers(folder)[:CALLS])
            barge_ins, replies = zip(*calls, strict=True)
    figures = *np.quantile(np.concatenate(replies), [0.5, 0.95]), *np.quantile(barge_ins, [0.5, 1])
    return [profile, *(f"{1000 * seconds:.0f} ms" for seconds in figures)]


if __name__ == "__main__":
    chosen = options(__doc__)
    rows = [run(chosen.work / "calls", part) for part in chosen.only or ("neural", "classic")]
    print_table(["Profile", "Reply, median", "95%", "Barge-in, median", "Slowest"], rows)
