"""Whole spoken calls at once, on the directory of `benchmarks.calls`.

`python -m benchmarks.load DATA WORK [PROFILE:LINE[:CALLS,...]]... [soak]`, such as
`classic:sip:100`. With no number it searches for the most calls that pass. The node gets one core,
and the callers the others.
"""

import os
import socket
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from acoustic.audio import read_audio
from benchmarks.calls import prepare
from benchmarks.common import options, print_table
from benchmarks.crowd import Crowd
from benchmarks.phones import Phone, SipPhone, SocketPhone, frames_of, free_port
from idas.cli.node import CALLS_A_CORE
from idas.evaluation.caller import Caller, read_callers

PHONES: dict[str, type[Phone]] = {"sip": SipPhone, "audiosocket": SocketPhone}
SECONDS, WITHIN, SOAK = 60, 1.0, 10_000
_STEPS = {"classic": 10, "neural": 3}  # Of the search.
HEADER = (
    *("Profile", "Line", "Calls", "Reply, median", "95%", "Gaps", "Refused", "Core used"),
    *("Memory, own + shared", "Right, none, wrong", "Mean call", "Passes"),
)


@dataclass(frozen=True)
class Node:
    process: psutil.Process
    ports: dict[str, int]
    notices: socket.socket


@contextmanager
def serving(folder: Path, profile: str, *more: str) -> Iterator[Node]:
    ports = {line: free_port() for line in (*PHONES, "http")}
    command = [sys.executable, "-m", "idas", "serve", f"--db={folder}/directory.db"]
    command += [f"--profile={profile}", f"--app={Path(__file__).with_name('announcing.py')}", *more]
    command += [f"--{line}={port}" for line, port in ports.items()]
    cores, direct = (
        sorted(os.sched_getaffinity(0)),
        urllib.request.build_opener(urllib.request.ProxyHandler({})),
    )
    with socket.socket(type=socket.SOCK_DGRAM) as notices, (folder / "load.log").open("w") as log:
        notices.bind(("127.0.0.1", 0))
        notices.setblocking(False)
        os.sched_setaffinity(0, cores[:1])
        told = os.environ | {"CALLERS_PORT": str(notices.getsockname()[1])}
        with psutil.Popen(command, stderr=log, env=told) as process:
            try:
                os.sched_setaffinity(0, cores[1:] or cores)
                while process.poll() is None:
                    time.sleep(0.5)
                    with suppress(OSError):
                        direct.open(f"http://127.0.0.1:{ports['http']}/sign-in").close()
                        break
                yield Node(process, ports, notices)
            finally:
                process.terminate()
                os.sched_setaffinity(0, cores)


def trial(node: Node, callers: list[Caller], line: str, calls: int) -> tuple[bool, list[object]]:
    before = sum(node.process.cpu_times()[:2])
    tally = Crowd(callers, PHONES[line], node.ports[line], node.notices).run(calls, SECONDS)
    used = (sum(node.process.cpu_times()[:2]) - before) / SECONDS
    median, slow = np.quantile(tally.replies, [0.5, 0.95])
    failed = tally.outcomes["refused"] + tally.outcomes["dropped"]
    memory = node.process.memory_info()
    passes = bool(slow <= WITHIN and not tally.gaps and not failed)
    return passes, [
        *(line, calls, f"{median:.2f} s", f"{slow:.2f} s", tally.gaps, failed, f"{used:.0%}"),
        f"{(memory.rss - memory.shared) / 1e9:.2f} + {memory.shared / 1e9:.2f} GB",
        ", ".join(str(tally.outcomes[outcome]) for outcome in ("right", "none", "wrong")),
        f"{np.mean(tally.lengths or [np.nan]):.0f} s",
        "yes" if passes else "no",
    ]


def capacity(folder: Path, profile: str, line: str, counts: str = "") -> None:
    """With a given number the node has its default limits. A search lifts them."""
    with tempfile.NamedTemporaryFile("w", suffix=".toml") as settings:
        print("" if counts else "[calls]\nmost = 1000", file=settings, flush=True)
        with serving(folder, profile, f"--settings={settings.name}") as node:
            callers, rows = read_callers(folder), []
            wanted = [int(count) for count in counts.split(",") if count] or [CALLS_A_CORE[profile]]
            good, bad, step = 0, 10**9, _STEPS[profile]
            for calls in wanted:
                passes, row = trial(node, callers, line, calls)
                rows.append([profile, *row])
                good, bad = (calls, bad) if passes else (good, calls)
                if not counts and bad - good > step:
                    wanted.append(calls + step if passes else calls - step)
                time.sleep(2)
    print_table(HEADER, rows)


def _short_call(node: Node, number: int, callers: list[Caller]) -> int:
    """One spoken answer, sent all at once, and then a hang-up during the reply."""
    line, caller = list(PHONES)[number % 2], callers[number % len(callers)]
    with PHONES[line](node.ports[line]) as phone:
        if (status := phone.dial()) == 200:
            phone.listen()
            for pcm in frames_of(
                np.pad(read_audio(caller.voice / f"{caller.kind}.flac"), (1600, 6400))
            ):
                phone.send(pcm)
                time.sleep(0.002)
            time.sleep(0.3)
            phone.hang_up()
    return status


def soak(folder: Path) -> None:
    callers, rows, taken = read_callers(folder), [], 0
    with serving(folder, "classic") as node, ThreadPoolExecutor(80) as pool:
        for first in range(0, SOAK, SOAK // 5):
            numbers = range(first, first + SOAK // 5)
            taken += sum(
                s == 200 for s in pool.map(lambda n: _short_call(node, n, callers), numbers)
            )
            time.sleep(2)
            own = node.process
            rows.append(
                [taken, f"{own.memory_info().rss / 1e6:.0f} MB", own.num_threads(), own.num_fds()]
            )
    print_table(("Calls", "Memory", "Threads", "Open files"), rows)


if __name__ == "__main__":
    chosen = options(__doc__)
    if not ((calls_folder := chosen.work / "calls") / "directory.db").exists():
        prepare(chosen, calls_folder)
    for part in chosen.only or [*(f"{p}:{line}" for p in CALLS_A_CORE for line in PHONES), "soak"]:
        soak(calls_folder) if part == "soak" else capacity(calls_folder, *part.split(":"))
