"""Simulated callers on the switchboard, with the figures of the PADIS paper."""

import asyncio
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from time import process_time

from rapidfuzz.distance import Levenshtein

from acoustic.audio import RATE
from acoustic.endpoint import trim
from idas.desk.records import CallRecord
from idas.dialogue.service import Service
from idas.directory.directory import Directory
from idas.evaluation.figures import share
from idas.evaluation.switchboard_caller import ITEMS, Caller
from idas.progress import progress
from idas.recognition.recognizer import Recognizer
from idas.switchboard import readings
from idas.switchboard.application import prepare, switchboard
from idas.switchboard.belief import Belief
from idas.switchboard.grammar import Grammar, load_grammar
from idas.switchboard.parser import Phrase
from idas.switchboard.policy import CONNECT, POLICY
from idas.switchboard.roster import Roster, Slots, roster_of
from idas.switchboard.understanding import weigh, words_of
from idas.telephony.line import Question
from idas.telephony.scripted import Move, ScriptedLine
from lexicon.text import fold

_SETUPS = ("without", "with")


class _Unconstrained(Belief):
    """Takes every name on its own."""

    def gain(self, slots: Slots) -> float:
        return 0.0


@dataclass
class Report:
    counts: Counter[str] = field(default_factory=Counter)
    cpu_seconds: float = 0.0
    speech_seconds: float = 0.0

    def add_call(self, caller: Caller, record: CallRecord, line: ScriptedLine) -> None:
        served = [(x, e) for x in record.listings[:1] for e in record.happened("answered")[:1]]
        right = any(caller.phone in x.numbers for x, _ in served)
        success = right and caller.service in served[0][1]["service"].split()
        turns = sum(turn.topic == "request" and turn.item != "more" for turn in record.turns)
        kind = "listed" if caller.phone else "absent" if caller.service else "chatter"
        self.counts.update(
            {
                kind: 1,
                f"{kind} success": success,
                f"{kind} turns": turns,
                f"{kind} misconnected": bool(line.transfers) and not right,
            }
        )
        self.speech_seconds += sum(len(trim(turn.audio)) for turn in record.turns) / RATE

    def add_reading(self, setup: str, caller: Caller, best: Phrase, grammar: Grammar) -> None:
        """Substitutions, deletions and insertions in the first request."""
        plain = partial(fold, language=grammar.language)
        heard = dict(best.attributes)
        heard["service"] = " ".join(POLICY.asked_for(heard)) or CONNECT
        said = {item: caller.items[item] for item in caller.given} | {"service": caller.service}
        items = (*ITEMS, "service")
        wrong = sum(plain(heard.get(item, "")) != plain(said.get(item, "")) for item in items)
        words = plain(caller.request).split()
        written = plain(words_of(best, grammar).replace("…", " x ")).split()
        self.counts.update(
            {
                f"attributes {setup}": len(said),
                f"attribute errors {setup}": wrong,
                f"words {setup}": len(words),
                f"word errors {setup}": Levenshtein.distance(words, written),
                f"understood {setup}": not wrong,
            }
        )

    def _ratio(self, count: str, total: str) -> float | None:
        return round(self.counts[count] / self.counts[total], 4) if self.counts[total] else None

    def figures(self) -> dict[str, float | None]:
        counts, ratio = self.counts, self._ratio
        kept = ratio("attribute errors with", "attribute errors without")
        return {
            "calls": counts["listed"],
            "words": ratio("words with", "listed"),
            "success": ratio("listed success", "listed"),
            "turns": ratio("listed turns", "listed"),
            "wrong_person": ratio("listed misconnected", "listed"),
            "understood": ratio("understood with", "listed"),
            **{
                f"{unit}_error_{setup}": ratio(f"{unit} errors {setup}", f"{unit}s {setup}")
                for unit in ("word", "attribute")
                for setup in _SETUPS
            },
            "attribute_errors_removed": None if kept is None else round(1 - kept, 4),
            **{kind: counts[kind] for kind in ("absent", "chatter")},
            **{f"{k}_connected": counts[f"{k} misconnected"] for k in ("absent", "chatter")},
            "cpu_per_second": round(self.cpu_seconds / self.speech_seconds, 4)
            if self.speech_seconds
            else None,
        }

    def table(self) -> list[tuple[str, str]]:
        counts, figures = self.counts, self.figures()

        def rate(count: str) -> str:
            return share([n < counts[count] for n in range(counts["listed"])])

        def shown(name: str, style: str = ".1%") -> str:
            return "-" if figures[name] is None else format(figures[name], style)

        return [
            ("Simulated calls for a listed person", f"{counts['listed']}"),
            ("Words in the first request", shown("words", ".1f")),
            ("Success", rate("listed success")),
            ("Turns", shown("turns", ".2f")),
            ("Wrong person connected", rate("listed misconnected")),
            ("First request wholly understood", rate("understood with")),
            *(
                (f"{unit.title()} error {setup} the constraints", shown(f"{unit}_error_{setup}"))
                for unit in ("word", "attribute")
                for setup in _SETUPS
            ),
            ("Attribute errors removed", shown("attribute_errors_removed")),
            *(
                (f"Connected, {title}", f"{counts[f'{kind} misconnected']} of {counts[kind]}")
                for kind, title in (("absent", "person not listed"), ("chatter", "chatter"))
            ),
            ("CPU seconds a second of speech", shown("cpu_per_second", ".3f")),
        ]


def _first_readings(
    request: Move, recognizer: Recognizer, grammar: Grammar, roster: Roster
) -> dict[str, Phrase]:
    said = request if isinstance(request, str) else recognizer.hear((request, RATE))  # type: ignore[arg-type]

    def found(belief: Belief) -> list[Phrase]:
        if isinstance(said, str):
            return readings.typed(said, grammar, belief, "request")
        return readings.spoken(said, recognizer, grammar, belief, "request") if said else []

    belief, free = Belief(roster), found(_Unconstrained(roster))
    return {
        "without": max(free, key=lambda reading: reading.score, default=Phrase(0.0, 0)),
        "with": weigh(found(belief), grammar, belief, lambda _: belief, lambda _: False).best,
    }


def trial(
    recognizer: Recognizer,
    directory: Directory,
    callers: Sequence[Caller],
    relay: Callable[[Move], Move] = lambda move: move,
) -> Report:
    """Each move passes through `relay`, which may put another recogniser's text in its place."""
    service, language, report = Service(recognizer, directory), recognizer.language, Report()
    grammar = load_grammar(language)
    prepare(directory)
    with service.workers:
        for number, caller in enumerate(progress(callers, "Calls", len(callers))):
            script = caller.script(language, service.prompts, random.Random(number))
            moves: list[Move] = []

            def move(question: Question) -> Move:
                moves.append(relay(script(question)))  # noqa: B023
                return moves[-1]  # noqa: B023

            line, start = ScriptedLine(move), process_time()
            record = asyncio.run(service.answer(line, switchboard))
            report.cpu_seconds += process_time() - start
            report.add_call(caller, record, line)
            if caller.phone:
                firsts = _first_readings(moves[0], recognizer, grammar, roster_of(directory))
                for setup, best in firsts.items():
                    report.add_reading(setup, caller, best, grammar)
    return report
