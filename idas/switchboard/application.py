"""The switchboard on a telephone line."""

from functools import partial

from idas.dialogue.call import Call
from idas.dialogue.evidence import Said
from idas.dialogue.turns import WantsOperator
from idas.directory.directory import Directory
from idas.directory.listing import Listing
from idas.recognition.results import Candidate, Recognition, timed
from idas.switchboard.conversation import Conversation, Reply
from idas.switchboard.grammar import Grammar, load_grammar
from idas.switchboard.policy import POLICY
from idas.switchboard.roster import NAMES, roster_of
from idas.switchboard.spoken import word_lists
from idas.switchboard.understanding import Understanding
from idas.telephony.line import HangUp, Question, Transfer
from spelling.keypad import END

_PAUSE, _SPELLING_PAUSE, _LONGEST = 0.6, 1.3, 15.0  # Seconds. A sentence has pauses within it.
_MOST_KEYS = 30


def prepare(directory: Directory, grammar: Grammar | None = None) -> None:
    """Do now what the first caller, or the first after a change, would wait for."""
    word_lists(grammar or load_grammar(directory.language))
    roster = roster_of(directory)
    for index in roster.indexes.values():
        index.compile()
        index.warm()


def _conversation(call: Call, grammar: Grammar | None = None) -> Conversation:
    service = call.service
    return Conversation(call.directory, call.recognizer, grammar, call.prompts, service.numbering)


class _Attendant:
    def __init__(self, call: Call, conversation: Conversation) -> None:
        self._call, self._conversation = call, conversation
        self._served: list[Listing] = []

    def _interpret(self, said: Said) -> tuple[Understanding | None, Recognition]:
        stages: dict[str, float] = {}
        with timed(stages, "understanding"):
            heard = self._conversation.understand(said)
        found = [Candidate(heard.words, heard.chance, heard.chance)] if heard else []
        return heard, Recognition(found, stages=stages)

    def _question(self, reply: Reply) -> Question:
        """`offered` has what the caller is told was understood."""
        whole = reply.step == "confirm" or reply.action == "connect"
        columns = (*NAMES, "department")
        offered = {c: getattr(reply.listings[0], c) for c in columns} if whole else reply.known
        offered = offered | ({"service": " ".join(reply.services)} if whole else {})
        spelling = reply.step == "ask_spelling"
        item = "more" if reply.step == "serve" else "spelling" if spelling else reply.item
        return Question(
            reply.lead + reply.question,
            "objection" if reply.action == "connect" else "request",
            "listing" if whole else item,
            offered,
            _SPELLING_PAUSE if spelling else _PAUSE,
            _LONGEST,
            POLICY.limits.window if reply.action == "connect" else None,
            lambda keys: whole or keys == "0" or END in keys or len(keys) >= _MOST_KEYS,
        )

    async def _next(self, reply: Reply) -> Reply:
        call, conversation = self._call, self._conversation
        answer = await call.turn(self._question(reply), self._interpret, tries=1)
        heard = answer.value
        if answer.keys:
            heard = await call.work(partial(conversation.understand_keys, answer.keys))
        elif heard:
            call.log("understood", opening=conversation.opening, words=heard.words)
        return await call.work(partial(conversation.advance, heard))

    def _count(self, listing: Listing) -> None:
        """More about the same listing is not another lookup."""
        if listing not in self._served:
            self._call.count_lookup()
            self._served.append(listing)
            self._call.record.listings.append(listing)

    async def _connect(self, reply: Reply) -> Reply:
        call, listing = self._call, reply.listings[0]
        if not call.may_dial(listing.numbers[0]):
            return self._conversation.not_connected()
        following = await self._next(reply)
        if following.action != "connect" or following.listings != reply.listings:
            call.log("stopped")
            return following
        self._count(listing)
        call.record.outcome = "answered"
        call.log("answered", service="connect")
        if (result := await call.transfer(listing.numbers[0])) == Transfer.CONNECTED:
            raise HangUp
        why = "failed" if result == Transfer.REFUSED else result.value
        return self._conversation.not_connected(why)

    async def attend(self, reply: Reply) -> None:
        call = self._call
        while reply.step != "goodbye":
            if reply.action == "connect":
                reply = await self._connect(reply)
                continue
            if reply.step == "emergency":
                await call.emergency()
            if reply.action == "operator":
                raise WantsOperator
            if reply.statement.parts:
                self._count(reply.listings[0])
                call.record.outcome = "answered"
                call.log("answered", service=" ".join(reply.services))
                await call.say(reply.statement)
            elif reply.step == "nobody" and not self._served:
                call.record.outcome = "not_found"
            reply = await self._next(reply)
        await call.say(reply.statement)


async def switchboard(call: Call, grammar: Grammar | None = None) -> None:
    conversation = await call.work(partial(_conversation, call, grammar))
    await _Attendant(call, conversation).attend(conversation.last)


def is_for_a_person(call: Call, said: Said) -> bool:
    """Whether a request asks for someone in the directory by name. It blocks while it works."""
    if call.service.directory is None:
        return False
    heard = _conversation(call).understand(said)
    return bool(heard and heard.for_a_person)


async def take_over(call: Call, said: Said) -> None:
    """Go on from a request that another application has heard."""
    conversation = await call.work(partial(_conversation, call))
    reply = await call.work(lambda: conversation.advance(conversation.understand(said)))
    await _Attendant(call, conversation).attend(reply)
