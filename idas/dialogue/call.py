"""The Call API. A telephone application is an async function that takes a `Call`."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from acoustic.audio import LONGEST_ANSWER, Samples
from idas.desk.operators import Task
from idas.dialogue.evidence import Item, Said, recognise
from idas.dialogue.ladder import SURE, Ladder
from idas.dialogue.mail import send_mail
from idas.dialogue.operators import Operators
from idas.dialogue.turns import Turns, Understood
from idas.directory.directory import Directory
from idas.directory.listing import DirectoryError, Listing
from idas.recognition.results import Candidate, Recognition
from idas.recognition.vocabulary import Vocabulary
from idas.telephony.line import HangUp, Question, Transfer
from idas.voice.speech import SILENCE, TONE, Part, Speech
from spelling.keypad import END

Prompt = str | Speech
Names = Vocabulary | Iterable[str] | Mapping[str, float]
_SPELLING_PAUSE, _MESSAGE_PAUSE, _LONGEST_MESSAGE = 1.3, 3.0, 90.0  # Seconds.
_SURE_YES = 0.8  # A wrong yes gives a wrong number, so a doubtful one is asked again.


class LookupLimitError(Exception):
    """The call has had all the numbers that one call may."""


@dataclass(frozen=True)
class Agreement:
    agreed: bool | None
    correction: Said | None = None


def _speech(prompt: Prompt) -> Speech:
    return prompt if isinstance(prompt, Speech) else Speech.of(prompt)


def _only(name: str, confidence: float) -> Recognition:
    return Recognition([Candidate(name, confidence, confidence)])


class Call(Turns):
    """Any method raises `HangUp` once the caller is gone, which ends the application."""

    _lookups = 0

    @cached_property
    def operators(self) -> Operators:
        return Operators(self)

    @property
    def directory(self) -> Directory:
        if self.service.directory is None:
            raise DirectoryError("this service has no directory")
        return self.service.directory

    def _vocabulary(self, names: Names) -> Vocabulary:
        return names if isinstance(names, Vocabulary) else Vocabulary(names, self.language.code)

    async def say(self, prompt: Prompt) -> None:
        await self.line.say(_speech(prompt))

    async def play(self, path: str | Path) -> None:
        await self.line.say(Speech(f"[{Path(path).name}]", (Part("", recording=Path(path)),)))

    async def say_number(self, number: str) -> None:
        await self.say(self.spoken_number(number))

    def spoken_number(self, number: str) -> Speech:
        """In its country's groups."""
        return self.prompts.telephone(number, self.service.numbering)

    async def record_audio(
        self, prompt: Prompt = SILENCE, longest: float = _LONGEST_MESSAGE
    ) -> Samples:
        """What the caller says after a tone, at 8 kHz; empty if nothing. The call log keeps it."""
        question = Question(_speech(prompt) + TONE, "record", pause=_MESSAGE_PAUSE, longest=longest)
        await self.turn(question, None, tries=1)
        return self.record.turns[-1].audio

    async def listen(
        self, prompt: Prompt, names: Names, item: str = "", topic: str = "say"
    ) -> Recognition:
        """The candidates for what the caller says; none after two silences.

        In a list of up to nine names, the keys 1 to 9 choose too.
        """
        vocabulary = await self.work(partial(self._vocabulary, names))

        def interpret(said: Said) -> tuple[Recognition, Recognition]:
            return (result := recognise(self.recognizer, said, vocabulary)), result

        answer = await self.turn(Question(_speech(prompt), topic, item), interpret)
        if len(vocabulary.names) <= 9 and (
            name := dict(zip("123456789", vocabulary.names, strict=False)).get(answer.keys)
        ):
            return Recognition([Candidate(name, 1.0, 1.0)], True)
        return answer.value or Recognition()

    async def keys(self, prompt: Prompt, most: int = 20) -> str:
        """Digits, pressed or said, up to `most`, # or a pause. Blank if there are none for sure."""

        def interpret(said: Said) -> tuple[str, Recognition]:
            if isinstance(said, str):
                digits = "".join(filter(str.isdigit, said))
                confidence = float(bool(digits))
            else:
                digits, confidence = vars(self.recognizer.digits(said)).values()
            return digits * (confidence > _SURE_YES), _only(digits, confidence)

        question = Question(
            _speech(prompt),
            "keys",
            pause=_SPELLING_PAUSE,
            enough_keys=lambda keys: END in keys or len(keys) >= most,
        )
        answer = await self.turn(question, interpret)
        return (answer.keys.partition(END)[0] or answer.value or "")[:most]

    async def reply(
        self,
        prompt: Prompt,
        offered: dict[str, str],
        names: Vocabulary | None = None,
        item: str = "",
        topic: str = "confirm",
    ) -> Agreement:
        """Yes or no, by voice or by the keys 1 and 2. With `names`, a no may bring a correction."""
        recognizer = self.recognizer
        yes, no = recognizer.yes_or_no.names

        def interpret(said: Said) -> tuple[Agreement, Recognition]:
            if isinstance(said, str):
                head, _, rest = said.partition(",")
                result = recognise(recognizer, head, recognizer.yes_or_no)
                agreed = result.best == yes if result.best else None
                return Agreement(agreed, rest.strip() or None), result
            reply = recognizer.confirm(said, names)
            if reply.agreed is None:
                return Agreement(None), Recognition()
            doubtful = reply.agreed and reply.confidence < _SURE_YES
            agreement = Agreement(None if doubtful else reply.agreed, reply.corrected)
            return agreement, _only(yes if reply.agreed else no, reply.confidence)

        question = Question(_speech(prompt), topic, item, offered)
        for asked in (
            question,
            replace(question, speech=question.speech + self.prompts("yes_no_keys")),
        ):
            answer = await self.turn(asked, interpret, tries=1)
            if answer.keys in ("1", "2"):
                return Agreement(answer.keys == "1")
            if answer.unknown or (answer.value and answer.value.agreed is not None):
                return answer.value or Agreement(None)
        return Agreement(None)

    async def confirm(self, prompt: Prompt) -> bool:
        """True only for a clear yes."""
        return bool((await self.reply(prompt, {})).agreed)

    async def tell(
        self,
        prompt: Prompt,
        item: Item,
        part: Literal["spoken", "spelled"],
        names: Callable[[], Vocabulary],
        weigh: Callable[[], object],
    ) -> Understood[Said]:
        """Put the answer in that part of the item, and `weigh` it. Keys always spell the name."""
        before, compiled = getattr(item, part), (await self.work(names)).compiled
        question = Question(
            _speech(prompt),
            "say",
            item.name,
            enough_keys=lambda keys: compiled.keypad.match(keys, refused=item.refused).finished,
            typed_name=True,
        )
        if part == "spelled":
            question = replace(
                question, topic="spell", pause=_SPELLING_PAUSE, longest=LONGEST_ANSWER - 2
            )

        def interpret(said: Said) -> tuple[Said, Recognition]:
            setattr(item, part, said)
            try:
                weigh()
            finally:
                setattr(item, part, before)  # It may yet turn out to be a command.
            return said, item.result

        answer = await self.turn(question, interpret, tries=2 if part == "spoken" else 1)
        setattr(item, part, answer.value or before)
        if answer.keys:
            item.allowed = compiled.keypad.match(answer.keys, True, item.refused).names or None
        return answer

    async def spell(self, prompt: Prompt, names: Names) -> Recognition:
        """The candidates for what the caller spells, by voice or on the keypad."""
        vocabulary, item = await self.work(partial(self._vocabulary, names)), Item("")
        weigh = partial(item.chances, self.recognizer, vocabulary)
        await self.tell(prompt, item, "spelled", lambda: vocabulary, weigh)
        if found := item.allowed:
            return Recognition(
                [Candidate(n, 1 / len(found), 1 / len(found)) for n in found], len(found) == 1
            )
        return item.result if item.spelled else Recognition()

    async def obtain(
        self, prompt: Prompt, names: Names, item: str = "name", sure: float = SURE
    ) -> str | None:
        """One of the names, by the whole ladder; None if even an operator could not give it."""
        vocabulary, record = await self.work(partial(self._vocabulary, names)), Item(item)
        weigh = partial(record.chances, self.recognizer, vocabulary)
        await self.tell(prompt, record, "spoken", lambda: vocabulary, weigh)
        rung = await Ladder(self, record, _speech(prompt), lambda: vocabulary, weigh, sure).climb()
        self.log("item", item=item, rung=rung)
        return record.allowed[0] if record.allowed else None

    def count_lookup(self) -> None:
        self._lookups += 1
        if self._lookups > self.service.settings.calls.lookups:
            raise LookupLimitError

    async def lookup(self, **query: str) -> list[Listing]:
        """As `Directory.lookup`. The numbers found may then be transferred to."""
        self.count_lookup()
        found = await self.work(lambda: self.directory.lookup(**query))  # type: ignore[arg-type]
        self.record.listings += found
        return found

    async def operator(self, item: str) -> str | None:
        """An operator's reading of one item: blank if it is not listed, None if nobody is there."""
        task = Task(self.record, item, can_transfer=self.line.can_transfer)
        verdict = await self.operators.consult(task)
        return None if verdict is None else verdict.names.get(item, "")

    def dialled(self, number: str) -> str | None:
        """What would be dialled: only a number from this call's listings or from the settings."""
        settings = self.service.settings
        known = {*settings.transfers.numbers, settings.operators.number, *self.operators.numbers}
        known |= {own for listing in self.record.listings for own in listing.numbers}
        return self.may_dial(number) if number in known else None

    def may_dial(self, number: str) -> str | None:
        """The digits, if the line and the rules would allow this number."""
        service = self.service
        digits = service.numbering.dialled(number, service.settings.transfers)
        return digits if self.line.can_transfer else None

    async def transfer(self, number: str) -> Transfer:
        """Connect the caller. After `Transfer.CONNECTED` the line is gone."""
        digits = self.dialled(number)
        result = await self.line.transfer(digits) if digits else Transfer.REFUSED
        self.log("transfer", result=result.value)
        return result

    async def connect(self, number: str) -> None:
        """Transfer, saying so. It returns only if that fails, after telling the caller why."""
        await self.say(self.prompts("connecting"))
        if (result := await self.transfer(number)) == Transfer.CONNECTED:
            raise HangUp
        await self.say(self.prompts("failed" if result == Transfer.REFUSED else result.value))

    async def hand_over(self) -> None:
        """Give the whole call to a person, or else take a message."""
        operators, self.record.outcome = self.service.settings.operators, "operator"
        if self.line.can_transfer:
            await self.operators.consult(Task(self.record, "", can_transfer=True))
        is_open = operators.is_open(datetime.now(UTC))
        if is_open and operators.number and self.dialled(operators.number):
            await self.connect(operators.number)
        else:
            await self.say(self.prompts("no_operator" if is_open else "closed"))
        if len(await self.record_audio(self.prompts("message"))):
            self.record.outcome = "message"
            await self.service.secure(self.record)
            await self.say(self.prompts("message_taken"))

    async def email(self, to: str, subject: str, body: str) -> None:
        await asyncio.to_thread(send_mail, self.service.settings.mail, to, subject, body)

    def log(self, event: str, **details: str | float) -> None:
        self.record.events.append({"event": event, "at": round(self.line.elapsed, 2), **details})
