"""Runs the console in a process of its own, so that no page or upload holds up a call's audio."""

import asyncio
import logging
import multiprocessing
import socket
from functools import cache
from typing import TYPE_CHECKING

from idas.cli.logs import start_logging
from idas.directory.directory import Directory
from idas.settings import Settings

if TYPE_CHECKING:
    from idas.voice.voice import Voice

_WATCH = 1.0  # Seconds.
log = logging.getLogger(__name__)


def _run(listener: socket.socket, database: str, settings: Settings, profile: str) -> None:
    from operator_ui.backend import Backend
    from operator_ui.server import serve

    start_logging()
    directory = Directory(database)

    @cache
    def voice() -> "Voice":
        from idas.voice.voice import Voice, choose_synthesiser

        synthesiser = choose_synthesiser(directory.language, profile, settings.voice.model)
        return Voice(directory.language, synthesiser, directory.respellings)

    def speak(text: str) -> bytes:
        from idas.desk.records import to_flac
        from idas.voice.speech import Speech
        from lexicon.text import written

        return to_flac(voice().render(Speech.of(written(text, directory.language))))

    serve(Backend(directory, settings.operators, speak), listener)


class Console:
    """It listens on loopback, at `port`. Requests wait there while it starts."""

    def __init__(self, directory: Directory, settings: Settings, profile: str) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port = int(self._listener.getsockname()[1])
        self._arguments = self._listener, directory.location, settings, profile
        self._start()

    def _start(self) -> None:
        spawning = multiprocessing.get_context("spawn")
        self._process = spawning.Process(target=_run, args=self._arguments, name="console")
        self._process.start()

    async def keep_running(self) -> None:
        while True:
            await asyncio.sleep(_WATCH)
            if not self._process.is_alive():
                log.error(
                    "The console ended with status %s; starting it again", self._process.exitcode
                )
                await asyncio.to_thread(self._start)

    def stop(self) -> None:
        self._process.terminate()
        self._process.join()
        self._listener.close()
