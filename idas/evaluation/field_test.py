"""Simulated callers on the whole dialogue, and on the paper's plain ladder, as in its Table 1."""

import asyncio
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

from acoustic.audio import RATE
from idas.desk.operators import Task, Verdict
from idas.desk.records import CallRecord
from idas.dialogue.assistance import directory_assistance, give_numbers, items_to_ask
from idas.dialogue.call import Call
from idas.dialogue.service import Application, Service
from idas.directory.directory import Directory
from idas.evaluation.caller import Caller
from idas.evaluation.figures import share
from idas.recognition.recognizer import Recognizer
from idas.telephony.scripted import ScriptedLine
from idas.voice.speech import SILENCE
from idas.voice.voice import Voice, choose_synthesiser

RUNGS = ("first", "second", "spelled", "operator")
_ALWAYS_CONFIRM = 2.0


@dataclass
class Report:
    dialogue: str
    calls: int = 0
    automatic: int = 0  # Right, and with no operator.
    wrong_numbers: int = 0
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    rungs: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, caller: Caller, record: CallRecord) -> None:
        given = {number for listing in record.listings for number in listing.numbers}
        right = given == {caller.phone} if caller.listed else record.outcome == "not_found"
        helped = record.outcome == "operator" or any(
            e["event"] == "operator" for e in record.events
        )
        self.calls += 1
        self.automatic += right and not helped
        self.wrong_numbers += bool(given) and caller.phone not in given
        for event in record.events:
            if event["event"] == "item":
                self.rungs[event["item"]][event["rung"]] += 1
        ends = [event["at"] for event in record.events if event["event"] == "answered"]
        self.seconds[caller.kind].append(ends[0] if ends else record.seconds)


class _KnowingOperator:
    """Always there, and always right."""

    def __init__(self, caller: Caller) -> None:
        self._caller = caller

    def is_staffed(self) -> bool:
        return True

    async def complete(self, task: Task) -> Verdict | None:
        name = self._caller.items.get(task.item)
        return Verdict("named", {task.item: name}) if name else None


async def plain_ladder(call: Call) -> None:
    """The paper's dialogue: whole lists, and every item confirmed before the next."""
    items, lead = await items_to_ask(call, call.prompts("greeting"))
    query = {}
    for item in items:
        names = call.directory.index(item).vocabulary
        query[item] = (
            await call.obtain(
                lead + call.prompts(item),
                names.weighted(np.ones(len(names.names))),
                item,
                _ALWAYS_CONFIRM,
            )
            or ""
        )
        lead = SILENCE
    ids = {item: [call.directory.customs.number(item, name)] for item, name in query.items()}
    if listings := call.directory.find(ids, 1):
        await give_numbers(call, listings)
    else:
        call.record.outcome = "not_found"
        await call.say(call.prompts("not_found"))


def field_test(
    recognizer: Recognizer, directory: Directory, callers: Sequence[Caller]
) -> list[Report]:
    """Durations run to the end of the number, on a clock that counts prompts, answers and waits."""
    service, language = Service(recognizer, directory), recognizer.language
    voice = Voice(language, choose_synthesiser(language, recognizer.bundle.profile))
    dialogues: dict[str, Application] = {
        "The paper's ladder": plain_ladder,
        "idas": directory_assistance,
    }
    reports = [Report(name) for name in dialogues]
    for number, caller in enumerate(tqdm(callers, "Calls", disable=None)):
        service.desk = _KnowingOperator(caller)
        for report, dialogue in zip(reports, dialogues.values(), strict=True):
            script = caller.script(language, service.prompts, random.Random(number))
            line = ScriptedLine(script, duration=lambda speech: len(voice.render(speech)) / RATE)
            report.add(caller, asyncio.run(service.answer(line, dialogue)))
    return reports


def table(report: Report) -> list[tuple[str, ...]]:
    def rate(count: int, total: int) -> str:
        return share([True] * count + [False] * (total - count))

    blank = ("",) * (len(RUNGS) - 1)
    return [
        (f"{report.dialogue}, {report.calls} simulated calls", *RUNGS),
        *(
            (item, *(f"{own[rung] / own.total():.1%}" for rung in RUNGS))
            for item, own in report.rungs.items()
        ),
        ("Answered without an operator", rate(report.automatic, report.calls), *blank),
        ("Wrong number given", rate(report.wrong_numbers, report.calls), *blank),
        *(
            (f"Mean duration, {kind}", f"{np.mean(times):.1f} s", *blank)
            for kind, times in report.seconds.items()
        ),
    ]
