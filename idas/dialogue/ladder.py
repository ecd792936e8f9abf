"""The paper's ladder for one item: first candidate, second, spelling, and then an operator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from rapidfuzz.distance import Levenshtein

from idas.desk.operators import Task
from idas.dialogue.evidence import Chances, Item
from idas.recognition.vocabulary import Vocabulary
from idas.voice.speech import Speech
from lexicon.pronunciation import pronounce
from lexicon.text import written
from spelling.names import letters_of

if TYPE_CHECKING:
    from idas.dialogue.call import Call

SURE = 0.99
_WORTH_OFFERING = 0.08
_MOST_TASKS = 3  # For one item. In the last, the operator cannot ask again.
_RIVAL = 0.03  # A name this likely, and one phone away, makes us spell ours back.


@dataclass(frozen=True)
class Offer:
    names: list[str]  # The one that is said, then those that the caller cannot tell from it.
    probability: float
    spelled_back: bool


def best_offer(vocabulary: Vocabulary, chances: Chances, by_sound: bool) -> Offer:
    leaders = np.argsort(-chances)[:8] if len(chances) < 9 else np.argpartition(-chances, 8)[:8]
    leaders = leaders[np.argsort(-chances[leaders])]
    groups = [vocabulary.homophones(vocabulary.names[n]) if by_sound else [n] for n in leaders[:3]]
    group = max(groups, key=lambda numbers: chances[numbers].sum())
    rivals = [n for n in leaders if n not in group and chances[n] >= _RIVAL]
    sounds = pronounce(
        [vocabulary.names[n] for n in (group[0], *rivals)], vocabulary.compiled.language
    )
    if any(Levenshtein.distance(sounds[0][0], other[0]) <= 1 for other in sounds[1:]):
        return Offer([vocabulary.names[group[0]]], float(chances[group[0]]), True)
    return Offer([vocabulary.names[n] for n in group], float(chances[group].sum()), False)


@dataclass
class Ladder:
    """`chances` weighs the list by all that is known, which may be more than this item."""

    call: "Call"
    item: Item
    question: Speech
    vocabulary: Callable[[], Vocabulary]
    chances: Callable[[], Chances]
    sure: float = SURE  # From here on, a name is not confirmed.
    # In a directory search: all its items, each with its name if that is sure.
    context: Callable[[], Mapping[Item, str]] = dict

    async def _offer(self) -> Offer:
        return await self.call.work(
            lambda: best_offer(self.vocabulary(), self.chances(), not self.item.spelled)
        )

    async def _confirmed(self, offer: Offer) -> bool:
        call, item = self.call, self.item
        if offer.probability < self.sure:
            name = written(offer.names[0], call.language)
            letters = Speech.spelled(letters_of(name, call.language))
            prompt = call.prompts(
                "offer_spelled" if offer.spelled_back else "offer", name=name, letters=letters
            )
            reply = await call.reply(
                prompt,
                {item.name: offer.names[0]},
                self.vocabulary().without(offer.names),
                item.name,
            )
            if not reply.agreed:
                item.refused += offer.names if reply.agreed is False else []
                item.spoken = reply.correction or item.spoken
                return False
        item.settle(offer.names)
        return True

    async def _spell(self) -> None:
        """By voice; a caller who stays silent, or presses keys, spells on the keypad."""
        call, item = self.call, self.item
        key = f"spell_{item.name}" if f"spell_{item.name}" in call.prompts.wordings else "spell"
        item.allowed = None
        for prompt in map(call.prompts, (key, "keypad")):
            answer = await call.tell(prompt, item, "spelled", self.vocabulary, self.chances)
            if answer.keys or item.spelled:
                return

    def _task(self, context: Mapping[Item, str], can_ask_again: bool) -> Task:
        self.chances()
        return Task(
            self.call.record,
            self.item.name,
            list(self.item.refused),
            {candidate.name: candidate.probability for candidate in self.item.result.candidates},
            {item.name: "" if item is self.item else name for item, name in context.items()},
            [] if context else self.vocabulary().names,
            can_ask_again,
            self.call.line.can_transfer,
        )

    def _corrected(self, item: Item, rung: str) -> None:
        if item.allowed:
            turn = self.call.record.spoken_turn(item.name)
            self.call.log("correction", item=item.name, name=item.allowed[0], rung=rung, turn=turn)

    async def ask_operator(self) -> str:
        """The last rung alone."""
        call, item = self.call, self.item
        for tasks_left in reversed(range(_MOST_TASKS if await call.operators.are_there() else 0)):
            item.allowed, context = None, await call.work(self.context)
            task = await call.work(partial(self._task, context, tasks_left > 0))
            if (verdict := await call.operators.consult(task)) is None:
                break
            if verdict.outcome == "again":
                item.spelled, prompt = None, call.prompts("again") + self.question
                await call.tell(prompt, item, "spoken", self.vocabulary, self.chances)
                continue
            item.settle([])
            for own in context or [item]:
                if name := verdict.names.get(own.name):
                    own.refused.clear()
                    own.settle([name])
                    own.by_operator = True
                    self._corrected(own, "operator")
            return "operator"
        return "failed"

    async def climb(self) -> str:
        """Settle the item, and name the rung that did it. It is "failed" if none did."""
        if not (rung := await self._climb_alone()):
            self.item.allowed = None
            return await self.ask_operator()
        if rung != "first":
            self._corrected(self.item, rung)
        return rung

    async def _climb_alone(self) -> str | None:
        item = self.item
        for rung in ("first", "second"):
            offer = await self._offer()
            if offer.probability < _WORTH_OFFERING:
                break
            if await self._confirmed(offer):
                return rung
        await self._spell()
        for _ in range(2 if item.spelled or item.allowed else 0):
            offer = await self._offer()
            if offer.probability < _WORTH_OFFERING:
                break
            if await self._confirmed(offer):
                return "spelled"
        return None
