"""Reply time and barge-in at the socket, on the directory of `benchmarks.calls`.

The parts are the profiles.
"""

import asyncio
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import numpy as np

from acoustic.audio import FRAME, RATE, Samples, read_audio
from benchmarks.common import options, print_table
from benchmarks.crowd import speech_span
from idas.evaluation.caller import Caller, read_callers
from idas.telephony.audiosocket import AUDIO, CALL_ID, frame, read_frame
from idas.telephony.stream import to_pcm

CALLS, AT_ONCE = 12, 2
_PROMPT_OVER, _INTERRUPT_AFTER = 30, 10  # Frames.


class Phone:
    """Sends one frame for each that it gets, so the service's pacing is its clock."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer, self._rng = reader, writer, np.random.default_rng(0)

    async def step(self, samples: Samples | None = None) -> bool:
        """Whether the service is speaking."""
        speaking = any((await read_frame(self._reader))[1])
        self._writer.write(
            frame(AUDIO, to_pcm(self._rng.normal(0, 0.002, FRAME) if samples is None else samples))
        )
        return speaking

    async def wait(self, speaking: bool, frames: int) -> None:
        run = 0
        while run < frames:
            run = run + 1 if await self.step() == speaking else 0

    async def say(self, path: Path) -> tuple[float, float]:
        """Seconds from the speech's start to the prompt's stop, and from its end to the reply."""
        samples, moments, speaking = read_audio(path), [], []
        first, end = speech_span(samples)
        for row in samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME):
            speaking.append(await self.step(row))
            moments.append(time.perf_counter())
        if True in speaking[end:] and False in speaking[end - 1 : end]:
            replied = moments[end + speaking[end:].index(True)]
        else:
            await self.wait(True, 1)
            replied = time.perf_counter()
        stopped = max(np.flatnonzero(speaking[:end]), default=first - 1) + 1
        return (stopped - first) * FRAME / RATE, replied - moments[end - 1]


async def call(port: int, caller: Caller, turns: asyncio.Semaphore) -> tuple[float, list[float]]:
    async with turns:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(frame(CALL_ID, uuid.uuid4().bytes))
        phone = Phone(reader, writer)
        await phone.wait(True, _INTERRUPT_AFTER)
        barge_in, replies = (await phone.say(caller.voice / f"{caller.kind}.flac"))[0], []
        for item in (item for item in caller.items if item != "street"):
            await phone.wait(False, _PROMPT_OVER)
            replies.append((await phone.say(caller.audio[item]))[1])
        writer.close()
        return barge_in, replies


async def measure(port: int, callers: list[Caller]) -> list[str]:
    turns = asyncio.Semaphore(AT_ONCE)
    barge_ins, replies = zip(
        *await asyncio.gather(*(call(port, caller, turns) for caller in callers)), strict=True
    )
    figures = [
        *np.quantile(np.concatenate(replies), [0.5, 0.95]),
        *np.quantile(barge_ins, [0.5, 1]),
    ]
    return [f"{1000 * seconds:.0f} ms" for seconds in figures]


def run(folder: Path, profile: str) -> list[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (settings := folder / "latency.toml").write_text("[calls]\nkeep_audio = false\n")
    command = [
        "-m",
        "idas",
        "serve",
        f"--db={folder}/directory.db",
        f"--profile={profile}",
        f"--audiosocket={port}",
        f"--settings={settings}",
    ]
    with subprocess.Popen([sys.executable, *command], stderr=subprocess.DEVNULL) as service:
        try:
            while service.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            return [profile, *asyncio.run(measure(port, read_callers(folder)[:CALLS]))]
        finally:
            service.terminate()


if __name__ == "__main__":
    chosen = options(__doc__)
    rows = [run(chosen.work / "calls", part) for part in chosen.only or ("neural", "classic")]
    print_table(["Profile", "Reply, median", "95%", "Barge-in, median", "Slowest"], rows)
