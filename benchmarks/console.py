"""The console's pages, completion and push, with 50 desks, on a usual site and on ten times that.

All of it is generated. The peer is the stylesheet, served by the same server in the same run.
"""

import asyncio
import csv
import json
import random
import re
import socket
import subprocess
import sys
import uuid
from collections import defaultdict
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from time import perf_counter, sleep

import aiohttp
import numpy as np

from acoustic.audio import RATE
from benchmarks.common import options, print_table
from idas import Directory, import_files
from idas.desk.accounts import Accounts
from idas.desk.figures import RUNGS
from idas.desk.log import CallLog
from idas.desk.operators import Task
from idas.desk.queue import Queue
from idas.desk.records import CallRecord, Turn
from idas.directory.generator import write_generated
from idas.directory.writer import batches
from idas.recognition.results import Candidate
from idas.settings import Operators

LISTINGS, CALLS, DESKS, TASKS = 100_000, 10_000, 50, 150
_AT_ONCE, _KEY_PAUSE, _VISITS = 10, 0.15, 20  # Operators who type at once, and how fast.
_ITEMS = ("city", "surname", "first_name")
_OUTCOMES = {"answered": 88, "not_found": 5, "abandoned": 5, "message": 2}
_MORE_PAGES = "directory/pronunciations", "directory/uploads", "directory/new", "phone/"
Person = dict[str, str]
Times = dict[str, list[float]]


def people(folder: Path) -> list[Person]:
    with (folder / "listings.csv").open(encoding="utf-8") as file:
        rows = islice(csv.DictReader(file), 0, None, 50)
        return [row for row in rows if row["surname"] and not row["unlisted"]]


def made_up_call(person: Person, rng: random.Random, audio: bool) -> CallRecord:
    call = CallRecord(str(uuid.uuid4()), "sip", f"6{rng.randrange(10**8):08}")
    call.started -= timedelta(days=rng.uniform(0, 29))
    (call.outcome,) = rng.choices(list(_OUTCOMES), list(_OUTCOMES.values()))
    call.seconds = rng.uniform(15, 50)
    for number, item in enumerate(_ITEMS, 1):
        name, (rung,) = person[item], rng.choices(RUNGS[:4], (91, 4, 3, 2))
        turn = Turn("say", item, f"{item}?", 4.0 * number, understood=name)
        turn.candidates = [Candidate(name, 0.2, 0.2)] * 5
        turn.audio = np.random.default_rng(0).normal(0, 0.1, 2 * RATE * audio).astype(np.float32)
        call.turns.append(turn)
        event = {"at": turn.at, "item": item, "name": name, "rung": rung, "turn": number}
        kinds = ["item", *["correction"] * (rung != "first"), *["operator"] * (rung == "operator")]
        call.events += [event | {"event": kind} for kind in kinds]
    return call


def prepare(names: Path, folder: Path, times: int) -> None:
    folder.mkdir(exist_ok=True)
    write_generated(folder / "listings.csv", names, times * LISTINGS, names.name)
    import_files([folder / "listings.csv"], folder / "directory.db", names.name)
    rng, listed = random.Random(0), people(folder)
    with Directory(folder / "directory.db") as directory:
        made = (made_up_call(rng.choice(listed), rng, False) for _ in range(times * CALLS))
        for batch in batches(made):
            CallLog(directory.engine).store_all(batch, 365, True)


class Desk:
    """One supervisor's browser."""

    def __init__(self, client: aiohttp.ClientSession, times: Times) -> None:
        self._client, self._times, self._token = client, times, ""

    async def get(self, what: str, path: str, **query: str) -> str:
        started = perf_counter()
        async with self._client.get(path, params=query) as reply:
            text = await reply.text()
        self._times[what].append(perf_counter() - started)
        return text

    async def post(self, path: str, **fields: str) -> None:
        async with self._client.post(path, data=fields | {"csrf_token": self._token}) as reply:
            await reply.read()

    async def open(self, path: str) -> None:
        self._token = re.findall('name="csrf_token" value="(.*?)"', await self.get("", path))[0]

    async def work(self, ready: asyncio.Barrier, posted: dict[str, tuple[float, Person]]) -> None:
        """Type each task's surname, and send it."""
        async with self._client.get("/desk/events") as events:
            await events.content.readline()
            await self.post("/desk/ready", ready="true")
            await ready.wait()
            async for line in events.content:
                if not line.startswith(b"data: ") or "html" not in (state := json.loads(line[6:])):
                    continue
                since, person = next(own for key, own in posted.items() if key in state["html"])
                self._times["A task is pushed"].append(perf_counter() - since)
                url, names = (
                    f"/desk/tasks/{state['task']}",
                    {f"name-{i}": person[i] for i in _ITEMS},
                )
                for length in range(1, 7):
                    await asyncio.sleep(_KEY_PAUSE)
                    typed = names | {"name-surname": person["surname"][:length], "item": "surname"}
                    await self.get("Completion", f"{url}/suggestions", **typed)
                await self.post(f"{url}/verdict", outcome="named", **names)


async def measure(url: str, directory: Directory, listed: list[Person]) -> Times:
    times: Times = defaultdict(list)
    rng, posted, ready = random.Random(1), {}, asyncio.Barrier(DESKS + 1)
    queue = Queue(directory.engine, Operators())

    async def call_in() -> None:
        await asyncio.sleep(rng.random())
        for person in rng.sample(listed, TASKS // _AT_ONCE):
            heard = {other["surname"]: 0.005 for other in rng.sample(listed, 200)}
            call = made_up_call(person, rng, True)
            posted[call.caller] = perf_counter(), person
            items = {item: person[item] * (item != "surname") for item in _ITEMS}
            if not await queue.complete(Task(call, "surname", [], heard, items)):
                raise RuntimeError("nobody took a task")

    async with AsyncExitStack() as stack:
        stack.callback(queue.close)
        for _ in range(DESKS):
            client = aiohttp.ClientSession(
                url, cookie_jar=aiohttp.CookieJar(unsafe=True), raise_for_status=True
            )
            desk = Desk(await stack.enter_async_context(client), times)
            link = "/welcome/" + Accounts(directory.engine).add(uuid.uuid4().hex, "supervisor")
            await desk.open(link)
            await desk.post(link, password=link, again=link)
            await desk.open("/desk")
            stack.callback(asyncio.create_task(desk.work(ready, posted)).cancel)
        await ready.wait()
        await asyncio.gather(*(call_in() for _ in range(_AT_ONCE)))
        for person in rng.sample(listed, _VISITS):
            (call := made_up_call(person, rng, True)).started = datetime.now(UTC)
            CallLog(directory.engine).store(call, 365, True)
            await desk.get("The stylesheet", "/static/console.css")
            for path in ("desk", "board", "figures", "calls", "follow-ups", "audit", *_MORE_PAGES):
                await desk.get(f"/{path}", f"/{path}")
            await desk.get("/figures, 90 days", "/figures", days="90")
            await desk.get(
                "/calls, by name", "/calls", text=f"{person['surname']} {person['city']}"
            )
            await desk.get("/calls, no match", "/calls", text="zzz")
            await desk.get("One call", f"/calls/{call.id}")
            await desk.get("/directory, by city", "/directory", city=person["city"])
            page = await desk.get("/directory, by surname", "/directory", surname=person["surname"])
            await desk.get("One listing", re.findall(r"/directory/\d+", page)[0])
    return times


def run(folder: Path) -> Times:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["-m", "idas", "serve", f"--db={folder}/directory.db", "--profile=classic"]
    with (
        subprocess.Popen([sys.executable, *command, f"--http={port}"]) as service,
        Directory(folder / "directory.db") as directory,
    ):
        try:
            while service.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                sleep(0.2)
            return asyncio.run(measure(f"http://127.0.0.1:{port}", directory, people(folder)))
        finally:
            service.terminate()


if __name__ == "__main__":
    chosen, rows = options(__doc__), defaultdict[str, list[str]](list)
    for times in (1, 10):
        if not ((work := chosen.work / f"console-{times}") / "directory.db").exists():
            prepare(chosen.data / "names" / "es", work, times)
        for what, own in run(work).items():
            figures = own[0], *np.quantile(own, [0.5, 0.95])
            rows[what] += [f"{1000 * seconds:.0f} ms" for seconds in figures]
    print_table(
        ["", "First", "Median", "95%", "Ten times, first", "Median", "95%"],
        ([what, *cells] for what, cells in rows.items() if what),
    )
