"""Runs an application on each call, and deals once with hang-ups, limits, errors and the log."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from copy import copy

from idas.desk.log import CallLog
from idas.desk.operators import Desk
from idas.desk.records import CallRecord
from idas.desk.spool import Spool
from idas.dialogue.call import Call, LookupLimitError
from idas.dialogue.numbers import Numbering
from idas.dialogue.prompts import Prompts
from idas.dialogue.turns import Command, WantsOperator
from idas.dialogue.workers import Workers
from idas.directory.directory import Directory
from idas.directory.listing import DatabaseError, DirectoryError
from idas.recognition.recognizer import Recognizer
from idas.recognition.vocabulary import Vocabulary
from idas.settings import Settings
from idas.telephony.line import HangUp, Line
from idas.threads import cores

Application = Callable[[Call], Awaitable[object]]
_MOST_STARTS = 4
_LIKELY_COMMANDS = 10  # Every answer is checked for a command, and nearly none is one.
log = logging.getLogger(__name__)


class Service:
    """What all calls share. With no `call_log`, nothing is kept."""

    def __init__(
        self,
        recognizer: Recognizer,
        directory: Directory | None = None,
        settings: Settings | None = None,
        call_log: CallLog | None = None,
        desk: Desk | None = None,
    ) -> None:
        if directory and directory.language is not recognizer.language:
            raise DirectoryError(
                f"the directory's language is {directory.language.code}, not "
                f"{recognizer.language.code}"
            )
        self.recognizer, self.directory, self.settings = (
            recognizer,
            directory,
            settings or Settings(),
        )
        self.call_log, self.desk = call_log, desk
        self.live: dict[Line, CallRecord] = {}
        self.prompts = Prompts(recognizer.language, self.settings.voice)
        self.numbering = Numbering(self.settings.country or self.prompts.country)
        self._choices: dict[str, Vocabulary] = {}
        self.commands = self.choices(self.prompts.commands)
        self.commands.shortlist = _LIKELY_COMMANDS
        # The encoder releases the interpreter. classic mostly holds it, and threads only collide.
        self.workers = Workers(cores() if recognizer.bundle.profile == "neural" else 1)
        self.spool = call_log and Spool(call_log, self.settings.calls)

    def choices(self, ways: Mapping[str, list[str]]) -> Vocabulary:
        """A list with one entry for each key, named by its first wording. It is kept for good."""
        others = {wordings[0]: wordings[1:] for wordings in ways.values()}
        if (key := repr(others)) not in self._choices:
            self._choices[key] = Vocabulary(list(others), self.recognizer.language.code, others)
        return self._choices[key]

    async def _run(self, call: Call, application: Application) -> None:
        if self.call_log and self.settings.calls.keep_audio:
            await call.say(self.prompts("recorded"))
        for _ in range(_MOST_STARTS):
            try:
                await application(call)
            except WantsOperator:
                break
            except Command:
                continue
            except LookupLimitError:
                await call.say(self.prompts("limit"))
            if call.record.outcome == "abandoned":
                call.record.outcome = "completed"
            return
        with suppress(Command):
            await call.hand_over()

    async def _attend(self, call: Call, application: Application) -> None:
        limit = asyncio.timeout(self.settings.calls.longest_seconds)
        try:
            async with limit:
                await self._run(call, application)
        except HangUp:
            raise
        except Exception as error:
            call.record.outcome = "too_long" if limit.expired() else "error"
            if not limit.expired():
                if call.line.kind == "script":
                    raise  # A test wants to see it.
                unexpected = not isinstance(error, DatabaseError)
                log.error("Call %s failed: %s", call.record.id, error, exc_info=unexpected)
            await call.say(self.prompts(call.record.outcome))

    async def secure(self, record: CallRecord) -> None:
        """After this, what the call has so far reaches the log even if this process is killed."""
        if self.spool:
            await asyncio.to_thread(self.spool.keep, record)

    async def answer(self, line: Line, application: Application) -> CallRecord:
        """See one call through. Whatever goes wrong in it ends that call alone."""
        record = self.live[line] = CallRecord(line.id, line.kind, line.caller)
        try:
            with suppress(HangUp):
                # With its own copy, a call keeps its recogniser when the service gets another.
                await self._attend(Call(line, copy(self), record), application)
        finally:
            del self.live[line]
            record.seconds = round(line.elapsed, 2)
            await line.hang_up()
        log.info(
            "Call %s on %s: %s after %.0f s", record.id, line.kind, record.outcome, record.seconds
        )
        if self.spool:
            await asyncio.wrap_future(self.workers.log.submit(self.spool.finish, record))
        return record
