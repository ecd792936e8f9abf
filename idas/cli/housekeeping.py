"""What a node does between calls: it follows its model and its directory, and tends its log."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from idas.desk.live import HEARTBEAT
from idas.desk.log import CallLog
from idas.desk.queue import Queue
from idas.dialogue.service import Service
from idas.directory.directory import Directory
from idas.directory.listing import KINDS
from idas.recognition.recognizer import Recognizer
from idas.recognition.vocabulary import Vocabulary

_LOOK, _EXPIRE = 0.5, 3600.0  # Seconds between looks for a change, and for calls that expired.
log = logging.getLogger(__name__)


def _warm_up(recognizer: Recognizer, names: Vocabulary) -> None:
    """Do now all that the first caller would wait for."""
    for spelled in (False, True):
        recognizer.warm_up(names, spelled)
    _ = names.compiled.keypad, names.compiled.numbers


class Housekeeper:
    def __init__(
        self, service: Service, directory: Directory, call_log: CallLog, queue: Queue
    ) -> None:
        self._service, self._directory, self._log, self._queue = service, directory, call_log, queue
        self._warm, self._failing = dict[str, Vocabulary](), set[object]()
        _warm_up(service.recognizer, service.commands)
        self._compile_lists()

    @property
    def fault(self) -> str:
        return "the database does not answer" * (self._follow_directory in self._failing)

    def _compile_lists(self) -> None:
        for kind in KINDS:
            index = self._directory.index(kind)
            if len(index) and self._warm.get(kind) is not index.vocabulary:
                _warm_up(self._service.recognizer, index.vocabulary)
                self._warm[kind] = index.vocabulary

    def _switch_model(self) -> None:
        try:
            if recognizer := self._service.recognizer.successor():
                for names in (self._service.commands, *self._warm.values()):
                    _warm_up(recognizer, names)
                self._service.recognizer = recognizer
                log.info("New calls use the model that is now in %s", recognizer.folder)
        except Exception as error:  # Whatever is wrong with the new model, the old one works.
            log.error("Calls go on with the model that they had: %s", error)

    async def _follow_directory(self) -> None:
        await asyncio.to_thread(self._compile_lists)
        if (spool := self._service.spool) and spool.is_waiting:
            await asyncio.wrap_future(self._service.workers.log.submit(spool.flush))

    async def _repeat(self, chore: Callable[[], Awaitable[object]], seconds: float) -> None:
        """A chore that fails is tried again, and logged only the first time."""
        while True:
            try:
                await chore()
                self._failing.discard(chore)
            except Exception as error:
                if chore not in self._failing:
                    log.error("%s", error, exc_info=not isinstance(error, ValueError | OSError))
                self._failing.add(chore)
            await asyncio.sleep(seconds)

    async def run(self) -> None:
        await asyncio.gather(
            self._repeat(lambda: asyncio.to_thread(self._switch_model), _LOOK),
            self._repeat(self._follow_directory, _LOOK),
            self._repeat(lambda: asyncio.to_thread(self._log.expire), _EXPIRE),
            self._repeat(lambda: self._queue.publish(self._service.live.values()), HEARTBEAT),
        )
