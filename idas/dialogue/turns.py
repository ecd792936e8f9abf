"""One question and its answer: silences, and the commands that a caller may give at any time."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Generic, NoReturn, TypeVar

from acoustic.audio import RATE, Samples
from idas.desk.records import CallRecord, Turn
from idas.dialogue.evidence import Said, recognise
from idas.recognition.results import Recognition
from idas.telephony.line import HangUp, Line, Question

if TYPE_CHECKING:
    from idas.dialogue.service import Service

Value = TypeVar("Value")
_Reading = tuple[Value, Recognition, str, dict[str, float]]  # Then the command, and the CPU times.
# The prior that an answer is not a command. classic can hardly tell a list from what is outside it,
# so with a higher one it would hear no command at all.
_NO_COMMAND = {"neural": 0.97, "classic": 0.7}
_MOST_SILENCES, _MOST_REPEATS = 5, 3
_SHOWN = 5
_FREE_SPEECH = "request", "objection"  # On these topics the application's grammar hears commands.


class Command(Exception):  # noqa: N818
    """The caller leaves the question. `Service.answer` handles it if the application does not."""


class GoBack(Command): ...


class StartOver(Command): ...


class WantsOperator(Command): ...


@dataclass(frozen=True)
class Understood(Generic[Value]):
    """With no value and no keys, the caller was silent or does not know."""

    value: Value | None = None
    keys: str = ""
    unknown: bool = False


class Turns:
    def __init__(self, line: Line, service: "Service", record: CallRecord) -> None:
        self.line, self.service, self.record = line, service, record
        self.recognizer = service.recognizer  # The service may take another before the call ends.
        self.prompts, self.language = service.prompts, service.recognizer.language
        self._silences = 0

    async def work(self, job: Callable[[], Value]) -> Value:
        """Run something slow without holding up any call's audio."""
        return await asyncio.wrap_future(self.service.workers.submit(job))

    def _command(self, said: Said, expected: Recognition, item: str) -> str:
        result = recognise(
            self.recognizer,
            said,
            self.service.commands,
            unlisted=_NO_COMMAND[self.recognizer.bundle.profile],
        )
        urgent = result.best == self.prompts.commands["emergency"][0] and item != "surname"
        # A command that the question itself offers, such as "repeat", is its answer.
        if (
            result.confidence > 0.5
            and (result.best != expected.best or urgent)
            and (urgent or result.confidence >= expected.confidence)
        ):
            return next(
                key for key, ways in self.prompts.commands.items() if ways[0] == result.best
            )
        return ""

    def _read(
        self,
        given: Samples | str,
        interpret: Callable[[Said], tuple[Value, Recognition]],
        question: Question,
    ) -> _Reading[Value] | None:
        stages: dict[str, float] = {}
        hear = self.recognizer.hear
        if (said := given if isinstance(given, str) else hear((given, RATE), stages)) is None:
            return None
        value, result = interpret(said)
        command = (
            "" if question.topic in _FREE_SPEECH else self._command(said, result, question.item)
        )
        return value, result, command, stages | result.stages

    async def _turn(
        self, question: Question, interpret: Callable[[Said], tuple[Value, Recognition]] | None
    ) -> tuple[str, Understood[Value]]:
        """The command, if it was one, and otherwise the answer."""
        one_at_a_time = asyncio.Lock()
        readings: list[asyncio.Task[_Reading[Value] | None]] = []

        async def read(given: Samples | str) -> _Reading[Value] | None:
            async with one_at_a_time:  # `interpret` may try things out on the call's items.
                if not interpret or asyncio.current_task() is not readings[-1]:
                    return None
                job = partial(self._read, given, interpret, question)
                return await asyncio.wrap_future(self.service.workers.listen(job))

        def start(given: Samples | str) -> Awaitable[_Reading[Value] | None]:
            readings.append(asyncio.create_task(read(given)))
            return readings[-1]

        answer = await self.line.ask(replace(question, hear=start if interpret else None))
        turn = Turn(
            question.topic,
            question.item,
            question.speech.text,
            self.line.elapsed,
            answer.audio,
            answer.keys,
        )
        self.record.turns.append(turn)
        given = answer.audio if len(answer.audio) else answer.text
        wanted = interpret and len(given) and not answer.keys
        reading = await (answer.hearing or start(given)) if wanted else None
        await asyncio.gather(*readings)
        if answer.keys:
            zero = answer.keys == "0" and question.topic != "keys"
            return "operator" * zero, Understood(keys=answer.keys)
        if reading is None:
            return "silence" * (interpret is not None or not len(answer.audio)), Understood()
        value, result, command, turn.stages = reading
        turn.candidates = result.candidates[:_SHOWN]
        turn.understood, turn.command = command or result.best or "", bool(command)
        turn.letters = result.letters
        self.line.caption("caller", turn.understood)
        return command, Understood(value)

    async def emergency(self) -> NoReturn:
        """Say which number to dial, and end the call."""
        number = self.prompts.number([self.service.numbering.emergency])
        self.record.outcome = "emergency"
        for _ in range(2):
            await self.line.say(self.prompts("emergency", number=number))
        raise HangUp

    async def turn(
        self,
        question: Question,
        interpret: Callable[[Said], tuple[Value, Recognition]] | None,
        tries: int = 2,
    ) -> Understood[Value]:
        """Ask until there is an answer, or `tries` silences."""
        asked, repeats = question, 0
        while tries:
            command, understood = await self._turn(asked, interpret)
            self._silences = self._silences + 1 if command == "silence" else 0
            if not command or command == "unknown":
                return Understood(unknown=True) if command else understood
            if self._silences >= _MOST_SILENCES:
                await self.line.say(self.prompts("goodbye"))
                raise HangUp
            if command == "emergency":
                await self.emergency()
            if leaving := {"back": GoBack, "restart": StartOver, "operator": WantsOperator}.get(
                command
            ):
                raise leaving
            tries -= command == "silence"
            if (repeats := repeats + (command != "silence")) > _MOST_REPEATS:
                break
            asked = (
                question
                if command == "repeat"
                else replace(question, speech=self.prompts(command) + question.speech)
            )
        return Understood()
