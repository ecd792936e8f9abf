"""One caller's dialogue with the switchboard, turn by turn. It knows nothing of telephones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING, Literal

from idas.dialogue.numbers import Numbering
from idas.dialogue.prompts import Prompts
from idas.directory.directory import Directory
from idas.directory.listing import DirectoryError, Listing
from idas.switchboard import readings
from idas.switchboard.belief import NOT, Belief
from idas.switchboard.grammar import Grammar, load_grammar
from idas.switchboard.parser import Phrase
from idas.switchboard.policy import CONNECT, POLICY
from idas.switchboard.roster import NAMES, roster_of
from idas.switchboard.understanding import Understanding, weigh
from idas.switchboard.wording import Wording
from idas.voice.speech import SILENCE, Speech

if TYPE_CHECKING:
    from idas.recognition.hearing import Heard
    from idas.recognition.recognizer import Audio, Recognizer

Action = Literal["ask", "tell", "connect", "refuse", "operator"]
_MOST_SHOWN = 20  # Listings that come with a question.
_WORTH_ASKING = 0.3  # Nats.
# Such turns are no failures.
_HARMLESS = {"service", "unknown", "anyone", "repeat", "help", "hello", "spell"}
_LIMITS = POLICY.limits


@dataclass(frozen=True)
class Reply:
    """Numbers are only ever in the `statement`, since the call log keeps every `question`."""

    action: Action
    statement: Speech = SILENCE
    question: Speech = SILENCE
    listings: Sequence[Listing] = ()
    step: str = ""  # As the dialogue's rules name it.
    item: str = ""  # The slot that is asked for.
    services: tuple[str, ...] = ()  # Those that are given, or offered.
    known: dict[str, str] = field(default_factory=dict)  # What the question takes as understood.
    lead: Speech = SILENCE  # Said before the question, and not when it is asked again.

    @property
    def text(self) -> str:
        return (self.statement + self.lead + self.question).text


@dataclass
class _Request:
    belief: Belief
    services: tuple[str, ...] = (CONNECT,)
    spelled_out: bool = False  # The caller wants the address letter by letter.
    focus: int | None = None  # The row that was offered, is being called, or was served.
    phase: str = ""  # Which of those.
    asked: set[str] = field(default_factory=set)
    turns: int = 0
    failures: int = 0
    missed: bool = False  # A name has fitted nobody.
    spelling_asked: bool = False

    @property
    def shown(self) -> list[int]:
        return [] if self.focus is None else [self.focus]


class Conversation:
    """`recognizer` is needed only for speech. `grammar` replaces the language's own."""

    def __init__(
        self,
        directory: Directory,
        recognizer: "Recognizer | None" = None,
        grammar: Grammar | None = None,
        prompts: Prompts | None = None,
        numbering: Numbering | None = None,
    ) -> None:
        language = directory.language
        for code in {own.language.code for own in (recognizer, grammar) if own} - {language.code}:
            raise DirectoryError(f"the directory's language is {language.code}, not {code}")
        self._directory, self._recognizer = directory, recognizer
        self.grammar, self._prompts = (
            grammar or load_grammar(language),
            prompts or Prompts(language),
        )
        self._numbering = numbering or Numbering(self._prompts.country)
        self._wording = Wording(self._prompts, self._numbering, language)
        self._request, self._silences = _Request(self._fresh()), 0
        self._facts: set[str] = set()
        self.heard = ""  # The words of the caller's latest turn.
        self.last = Reply("ask", question=self._prompts("board_welcome"), step="welcome")

    def _fresh(self) -> Belief:
        return Belief(roster_of(self._directory))

    def ask(self, turn: "Audio | None") -> Reply:
        """A `str` is typed text. Audio is a `Path`, or samples with their rate. None is silence."""
        if turn is None or isinstance(turn, str):
            return self.advance(self.understand(turn) if turn and turn.strip() else None)
        if self._recognizer is None:
            raise ValueError("a conversation needs a recogniser to hear speech")
        heard = self._recognizer.hear(turn)
        return self.advance(self.understand(heard) if heard else None)

    @property
    def opening(self) -> str:
        """The row of the concept bigram with which the next turn starts."""
        if separator := POLICY.separators.get(self.last.item):
            return separator.opening
        return POLICY.openings[self._request.phase]

    def _weighed(self, found: Callable[[Belief], list[Phrase]], exact: bool) -> Understanding:
        request = self._request
        earlier, shown = request.belief, request.shown
        belief = replace(earlier, open_to_change=bool(request.phase))
        if request.phase == "served" or earlier.chances is None:
            belief = self._fresh()
            if belief.roster is not earlier.roster:  # The directory has changed.
                earlier, shown = belief, []
            elif request.phase != "served":
                belief = earlier
        # A name that is typed again after a "no" cannot have been misheard.
        belief = replace(belief, refused=()) if exact else belief

        @cache
        def after(refusing: bool, denied: tuple[tuple[str, str], ...]) -> Belief:
            if not refusing and not denied:
                return belief
            return earlier.without(shown * refusing).denying(dict(denied))

        def held(reading: Phrase) -> Belief:
            denied = tuple(pair for pair in reading.attributes if pair[0].startswith(NOT))
            return after(self._refuses(dict(reading.attributes)), denied)

        def informing(reading: Phrase) -> bool:
            return POLICY.asked_for(dict(reading.attributes)) not in ((), (CONNECT,))

        return weigh(found(belief), self.grammar, belief, held, informing)

    def _refuses(self, flags: "dict[str, str] | set[str]") -> bool:
        """In "no, his fax", it is the service that was wrong."""
        request = self._request
        other_service = POLICY.asked_for(flags) not in ((), request.services)
        return request.focus is not None and "no" in flags and not other_service

    def understand(self, said: "Heard | str") -> Understanding | None:
        """It changes nothing, so it may be tried on half an answer. None if it is only a noise."""
        grammar, opening, recognizer = self.grammar, self.opening, self._recognizer
        if isinstance(said, str):
            heard = self._weighed(lambda b: readings.typed(said, grammar, b, opening), True)
            return replace(heard, typed=True)
        assert recognizer

        def found(belief: Belief) -> list[Phrase]:
            spelling = self.last.step == "ask_spelling" and "surname" in belief.roster.indexes
            letters = spelling and readings.spelled(said, recognizer, belief)
            return letters or readings.spoken(said, recognizer, grammar, belief, opening)

        if not said.voiced:
            return None
        heard = self._weighed(found, False)
        clear = max(heard.named, *(heard.flags.get(flag, 0) for flag in ("yes", "no")))
        if self._request.phase in ("offered", "calling") and clear < _LIMITS.yes:
            # A lone word in noise is heard better against yes and no alone.
            reply = recognizer.confirm(said)
            if reply.agreed is False or (reply.agreed and reply.confidence >= _LIMITS.yes):
                flag, words = ("yes", "no")[not reply.agreed], recognizer.yes_or_no.names
                flags = {flag: reply.confidence}
                return Understanding(heard.belief, flags=flags, words=words[not reply.agreed])
        return heard

    def understand_keys(self, keys: str) -> Understanding:
        """They spell a surname, unless they answer yes or no by 1 and 2."""
        request = self._request
        if request.phase in ("offered", "calling"):
            flag = {"1": "yes", "2": "no"}.get(keys, "no" * (request.phase == "calling"))
            return Understanding(request.belief, flags={flag: 1.0}, words=keys)
        if "surname" not in request.belief.roster.indexes:
            return Understanding(request.belief, words=keys)
        return self._weighed(lambda belief: readings.keyed(keys, belief), False)

    def _take_in(self, heard: Understanding) -> set[str]:
        """Bring the request up to date, and return the facts about the turn."""
        request, phase = self._request, self._request.phase
        least = {"yes": _LIMITS.yes, "no": _LIMITS.no}
        flags = {flag for flag, chance in heard.flags.items() if chance > least.get(flag, 0.5)}
        services = POLICY.asked_for(flags)
        named = heard.named > 0.5 or (
            heard.named * heard.belief.listed > 0.1 and not flags & {"yes", "no", "unknown"}
        )
        if phase == "served" and named:
            kept = request.services if flags & {"same", "no"} else (CONNECT,)
            request = self._request = _Request(request.belief, kept)
        if self.last.item and CONNECT in services:  # "She's in Sales" changes no service.
            services = ()
        if services and (named or request.focus is not None or "spell" not in flags):
            request.services = services
        request.spelled_out = "spell" in flags
        if named:
            agreed = (
                "yes" in flags and phase == "offered" and heard.belief.leaders(1) == [request.focus]
            )
            refused_before = set(request.belief.refused).intersection(heard.belief.leaders(1))
            sure, request.belief = self._is_sure(heard) and not refused_before, heard.belief
            if not agreed:
                request.focus, request.phase = None, ""
            return {"named", *["yes"] * agreed, *["sure"] * sure}
        denied = {name: value for name, value in heard.best.attributes if name.startswith(NOT)}
        refused = "no" in flags and phase != "served" and not services
        if refused or (denied and "no" in flags):
            request.belief = request.belief.without(request.shown).denying(denied)
            if not request.shown and not denied:  # What the question took as understood was wrong.
                request.belief = Belief(request.belief.roster, refused=request.belief.refused)
            request.focus, request.phase = None, ""
            flags -= {"yes", "thanks"}
        elif services and "yes" not in flags:
            flags -= {"no"}
        elif self.last.item and "pronoun" in flags:  # "Which Smith?" "The woman."
            request.belief = request.belief.of_gender(dict(heard.best.attributes).get("pronoun"))
        if services and ("spell" not in flags or request.focus is not None):
            flags |= {"service"} if CONNECT in services else {"service", "information"}
        return flags

    def _is_sure(self, heard: Understanding) -> bool:
        """A caller who repeats an unlisted name may well hit on one that sounds like it."""
        beyond_doubt = heard.typed and dict(heard.best.attributes).keys() >= set(NAMES[:2])
        least = _LIMITS.sure_typed if heard.typed else _LIMITS.sure
        return heard.plain >= least and (beyond_doubt or not self._request.missed)

    def _separator(self) -> str:
        belief = self._request.belief
        if len(set(belief.roster.match(belief.known).rows.tolist()) - set(belief.refused)) < 2:
            return ""  # The question would say that several fit what it takes as understood.
        gains = {
            slot: separator.known * belief.entropy(slot)
            for slot, separator in POLICY.separators.items()
            if slot not in self._request.asked and slot not in dict(belief.known)
        }
        best = max(gains, key=gains.__getitem__, default="")
        return best if best and gains[best] >= _WORTH_ASKING else ""

    def _state(self, facts: set[str]) -> set[str]:
        request, belief, state = self._request, self._request.belief, set()
        if request.phase != "served" and belief.listed >= _LIMITS.possible:
            assert belief.chances is not None
            first = float(belief.chances.max())
            state |= {"likely"} if first >= _LIMITS.likely * belief.listed else set()
            state |= {"separable"} if self._separator() else set()
            state |= {"possible"} if first >= _LIMITS.possible else set()
        progress = ("named" in facts and state) or facts & _HARMLESS
        if not progress and "silent" not in facts and not (request.phase and "yes" in facts):
            request.failures += 1
        absent = "named" in facts and belief.listed < 0.5
        request.missed |= absent
        checks = {
            "absent": absent,
            "stuck": request.failures >= _LIMITS.stuck and not request.spelling_asked,
            "exhausted": request.failures >= _LIMITS.exhausted,
            "endless": request.turns > _LIMITS.turns,
            "deserted": self._silences >= _LIMITS.deserted,
        }
        return state | {request.phase} | {fact for fact, holds in checks.items() if holds}

    def advance(self, heard: Understanding | None) -> Reply:
        """Take the caller's turn, which is None for a silence, and give ours."""
        self._silences = self._silences + 1 if heard is None else 0
        self.heard = heard.words if heard else ""
        facts = {"silent"} if heard is None else self._take_in(heard)
        self._request.turns += 1
        self._facts = facts | self._state(facts)
        step = POLICY.step(self._facts)
        reply: Reply = getattr(self, f"_{step}")()
        if step not in ("repeat", "help", "silence"):
            reply = self.last = replace(reply, step=reply.step or step)
        return reply

    def _listings(self, rows: Sequence[int]) -> list[Listing]:
        return self._directory.with_ids(self._request.belief.roster.ids[list(rows)].tolist())

    def _again(self, lead: Speech, question: Speech) -> Reply:
        """Start on the name afresh. Whoever was refused stays so."""
        request, belief = self._request, self._request.belief
        request.belief = Belief(belief.roster, refused=belief.refused * (request.phase != "served"))
        request.focus, request.phase, request.asked = None, "", set()
        return Reply("ask", question=question, lead=lead)

    def _serve(self) -> Reply:
        request = self._request
        row = request.belief.leaders(1)[0] if request.focus is None else request.focus
        if not (found := self._listings([row])):
            return replace(self._nobody(), step="nobody")
        request.focus, request.phase, request.turns, request.failures = row, "served", 0, 0
        if CONNECT in request.services and found[0].numbers:
            request.phase = "calling"
            calling = self._prompts("board_calling", name=self._wording.name(found[0]))
            return Reply("connect", question=calling, listings=found, services=(CONNECT,))
        services = tuple("phone" if own == CONNECT else own for own in request.services)
        return self._tell(found[0], services, SILENCE)

    def _tell(self, listing: Listing, services: tuple[str, ...], lead: Speech) -> Reply:
        told = (self._wording.information(listing, s, self._request.spelled_out) for s in services)
        withheld = services == ("private",) and not listing.private_phone
        more = self._prompts("board_more")
        action: Action = "refuse" if withheld else "tell"
        return Reply(action, sum(told, lead), more, [listing], "serve", services=services)

    def not_connected(self, why: str = "") -> Reply:
        """After a `connect` that failed: `why` names the prompt, and the number follows it."""
        self._request.phase, lead = "served", self._prompts(why) if why else SILENCE
        self.last = self._tell(self.last.listings[0], ("phone",), lead)
        return self.last

    def _confirm(self) -> Reply:
        request, rows = self._request, self._request.belief.leaders(_MOST_SHOWN)
        if not (found := self._listings(rows[:1])):
            return replace(self._nobody(), step="nobody")
        unanswered = request.phase == "offered" and request.focus == rows[0]
        request.focus, request.phase = rows[0], "offered"
        name = self._wording.name(found[0], self._listings(rows[1:]))
        question = self._wording.check(name, request.services)
        keys = self._prompts("yes_no_keys") if unanswered else SILENCE
        return Reply("ask", question=question + keys, listings=found, services=request.services)

    def _ask_item(self) -> Reply:
        request, slot = self._request, self._separator()
        request.asked.add(slot)
        request.focus, request.phase, known = None, "", request.belief.known
        question = self._wording.several(known, request.services)
        question += self._prompts(POLICY.separators[slot].prompt)
        found = self._listings(request.belief.leaders(_MOST_SHOWN))
        return Reply("ask", question=question, listings=found, item=slot, known=dict(known))

    def _ask_who(self) -> Reply:
        if self._request.phase == "served":
            self._request.services = (CONNECT,)
        return self._again(SILENCE, self._wording.whose(self._request.services))

    def _ask_spelling(self) -> Reply:
        self._request.spelling_asked = True
        lead = self._prompts("board_nobody") if "absent" in self._facts else SILENCE
        return self._again(lead, self._prompts("spell_surname") + self._prompts("board_keypad"))

    def _nobody(self) -> Reply:
        return self._again(self._prompts("board_nobody"), self._prompts("board_reworded"))

    def _apologise(self) -> Reply:
        return self._again(self._prompts("board_stopped"), self._prompts("board_reworded"))

    def _reword(self) -> Reply:
        if self._request.phase == "served":
            return Reply("ask", question=self._prompts("board_more"), lead=self._prompts("again"))
        return self._again(self._prompts("again"), self._prompts("board_reworded"))

    def _restart(self) -> Reply:
        self._request = _Request(self._fresh(), turns=self._request.turns)
        return self._ask_who()

    def _repeat(self) -> Reply:
        return self.last

    def _help(self) -> Reply:
        return self._once_more("board_help")

    def _silence(self) -> Reply:
        return self._once_more("silence")

    def _once_more(self, lead: str) -> Reply:
        return replace(self.last, statement=SILENCE, lead=self._prompts(lead))

    def _closing(self, action: Action, statement: Speech) -> Reply:
        self._request = _Request(self._fresh())
        return Reply(action, statement)

    def _goodbye(self) -> Reply:
        return self._closing("tell", self._prompts("goodbye"))

    def _operator(self) -> Reply:
        return self._closing("operator", self._prompts("hold"))

    def _emergency(self) -> Reply:
        number = self._prompts.number([self._numbering.emergency])
        return self._closing("tell", self._prompts("emergency", number=number))
