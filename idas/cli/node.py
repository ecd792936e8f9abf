"""One running service: the dialogue, the voice and the servers, put together."""

import asyncio
import gc
import logging
import signal
import sys
import threading
import webbrowser
from collections.abc import Callable, MutableMapping, Sequence
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, NamedTuple

from idas.api.openapi import PREFIX
from idas.api.operations import Engine
from idas.api.server import Api
from idas.cli.console import Console
from idas.cli.housekeeping import Housekeeper
from idas.cli.metrics import Metrics
from idas.desk.accounts import Accounts
from idas.desk.log import CallLog
from idas.desk.queue import Queue
from idas.desk.tokens import Tokens
from idas.dialogue.service import Application, Service
from idas.directory.directory import Directory
from idas.recognition.recognizer import Recognizer
from idas.settings import Settings
from idas.telephony.audiosocket import AudioSocketServer
from idas.telephony.exchange import Exchange
from idas.telephony.line import Line
from idas.telephony.sip import SipServer
from idas.telephony.stream import warm_up
from idas.telephony.web import WebServer
from idas.threads import cores
from idas.voice.voice import Voice, choose_synthesiser

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop
if TYPE_CHECKING:
    from idas.routing.router import Router

CALLS_A_CORE = {"classic": 100, "neural": 25}
_CROWDED = 0.5  # With this share of those, a node sheds work before any answer has had to wait.
_YOUNG_OBJECTS = 2000  # Few, so that a collection is short, and an ended call's memory is freed.
log = logging.getLogger(__name__)


class Ports(NamedTuple):
    sip: int | None = None
    audiosocket: int | None = None
    http: int | None = None


class Node:
    def __init__(
        self,
        recognizer: Recognizer,
        directory: Directory,
        settings: Settings,
        application: Application,
        examples: Sequence[str] = (),
        router: Callable[[], "Router"] | None = None,
    ) -> None:
        self._router = router
        self._directory, self._examples = directory, list(examples)
        call_log = CallLog(directory.engine, settings.operators.zone)
        self._queue = Queue(directory.engine, settings.operators)
        self.service = service = Service(recognizer, directory, settings, call_log, self._queue)
        self._pages: list[str] = []
        synthesiser = choose_synthesiser(
            recognizer.language, recognizer.bundle.profile, settings.voice.model
        )
        log.info("Speaking with %s", synthesiser.name)
        voice = Voice(recognizer.language, synthesiser, directory.respellings)
        voice.keep_ready(service.prompts.fixed_parts())
        voice.give_way(lambda: service.workers.is_behind)
        self._house = house = Housekeeper(service, directory, call_log, self._queue)
        warm_up()
        self._application, self._metrics = application, Metrics()
        usual = CALLS_A_CORE[recognizer.bundle.profile] * cores()
        self.exchange = exchange = Exchange(
            self._answer,
            voice,
            settings.network,
            settings.calls.most or usual,
            on_refusal=self._metrics.refused.inc,
            is_swamped=lambda: service.workers.is_swamped,
        )
        service.workers.is_crowded = lambda: len(exchange.calls) > _CROWDED * usual
        self._metrics.watch("live_calls", "Calls in progress", lambda: exchange.live)
        self._metrics.watch("delay_seconds", "Of the next answer", lambda: service.workers.delay)
        self._metrics.watch("database_up", "1 if it answered last time", lambda: not house.fault)

    async def _answer(self, line: Line) -> None:
        self._metrics.count(await self.service.answer(line, self._application))

    def _engine(self, who: str) -> Engine:
        return Engine(
            self._directory, self.service.recognizer, self._router() if self._router else None, who
        )

    async def _start_web(
        self, stack: AsyncExitStack, port: int, transfers: MutableMapping[str, str]
    ) -> None:
        service, home = self.service, f"http://localhost:{port}"
        console = Console(self._directory, service.settings, service.recognizer.bundle.profile)
        stack.callback(console.stop)
        stack.callback(asyncio.create_task(console.keep_running()).cancel)
        stack.callback((api := Api(Tokens(self._directory.engine), self._engine)).close)
        web = WebServer(
            self.exchange,
            transfers,
            self._examples,
            console.port,
            lambda: self._house.fault,
            self._metrics.page,
            {PREFIX: api.application},
        )
        stack.push_async_callback(web.stop)
        await web.start(port)
        link = await asyncio.to_thread(Accounts(self._directory.engine).first_link)
        self._pages = [f"{home}/welcome/{link}" if link else f"{home}/", f"{home}/phone/"]
        log.info("The browser phone is at %s/phone/ and the console at %s/", home, home)
        if link:
            log.info("Make the first account with this one-time link: %s", self._pages[0])

    async def start(self, stack: AsyncExitStack, ports: Ports) -> None:
        """The web server comes last, so that /readyz means every line is open."""
        exchange, settings = self.exchange, self.service.settings
        stack.callback(exchange.voice.close)
        stack.callback(self._queue.close)
        stack.enter_context(self.service.workers)
        audiosocket = AudioSocketServer(exchange, can_transfer=bool(ports.http))
        if ports.audiosocket:
            await audiosocket.start(ports.audiosocket)
            stack.push_async_callback(audiosocket.stop)
            log.info("AudioSocket on %s port %d", settings.network.listen, ports.audiosocket)
        if ports.sip:
            stack.push_async_callback(
                (sip := SipServer(exchange, ports.sip, settings.registrar)).stop
            )
            await sip.start()
            log.info("SIP on %s port %d", settings.network.listen, ports.sip)
        if ports.http:
            await self._start_web(stack, ports.http, audiosocket.destinations)
        stack.callback(asyncio.create_task(self._house.run()).cancel)
        stack.push_async_callback(exchange.close)

    async def _serve(self, ports: Ports, open_browser: bool) -> None:
        stop, drains = asyncio.Event(), list[asyncio.Task[None]]()

        def terminated() -> None:
            if drains:
                return stop.set()
            log.info("Stopping after %d live calls; a second signal ends them", self.exchange.live)
            drains.append(asyncio.create_task(self.exchange.drain()))
            drains[0].add_done_callback(lambda _: stop.set())

        with suppress(NotImplementedError):  # Windows has only Ctrl-C, which cancels this task.
            asyncio.get_running_loop().add_signal_handler(signal.SIGINT, stop.set)
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, terminated)
        async with AsyncExitStack() as stack:
            await self.start(stack, ports)
            gc.freeze()  # Otherwise each full collection walks every name, and the audio stutters.
            gc.set_threshold(_YOUNG_OBJECTS)
            for page in self._pages if open_browser else ():
                threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()
            await stop.wait()

    def run(self, ports: Ports, open_browser: bool = False) -> None:
        with asyncio.Runner(loop_factory=new_event_loop) as runner:
            runner.run(self._serve(ports, open_browser))
