"""The directory application: person or company, city, surname and first name, then the number."""

from functools import partial

from idas.dialogue.call import Call
from idas.dialogue.evidence import Item
from idas.dialogue.inquiry import Conclusion, Inquiry, Reading
from idas.dialogue.ladder import SURE, Ladder, Offer, best_offer
from idas.dialogue.namesakes import narrow
from idas.dialogue.turns import GoBack, StartOver, WantsOperator
from idas.directory.listing import Listing
from idas.voice.speech import SILENCE, Speech
from lexicon.text import written

MOST_READ = 5  # Listings that are read out when nothing tells them apart.
_MOST_NAMESAKES = 500
_WORTH_OFFERING = 0.25
_SETTLED = 0.9  # From here on, an operator is shown a name as settled.
_MOST_STEPS_BACK, _MOST_READINGS = 6, 4


async def _choice(call: Call, prompt: Speech, keys: list[str], topic: str) -> str | None:
    answers = {key: {**call.prompts.commands, **call.prompts.answers}[key] for key in keys}
    result = await call.listen(prompt, call.service.choices(answers), topic=topic)
    return next(
        (key for key in keys if answers[key][0] == result.best and result.confidence > 0.7), None
    )


async def items_to_ask(call: Call, greeting: Speech) -> tuple[list[str], Speech]:
    """Only what the directory can tell listings apart by, and the greeting if still unsaid."""
    names = ("city", "surname", "first_name", "company")
    sizes = await call.work(lambda: {name: call.directory.size(name) for name in names})
    kind = "person" if sizes["surname"] or sizes["first_name"] else "company"
    if kind == "person" and sizes["company"] > 0:
        for prompt in (greeting + call.prompts("kind"), call.prompts("kind_keys")):
            if answer := await _choice(call, prompt, ["person", "company"], "kind"):
                kind = answer
                break
        greeting = SILENCE
    wanted = ["surname", "first_name"] if kind == "person" else ["company"]
    return ["city"] * (sizes["city"] > 1) + [name for name in wanted if sizes[name]], greeting


class _Search:
    """Hears every item before confirming any, since a later one often settles an earlier one."""

    def __init__(self, call: Call, names: list[str]) -> None:
        self.call, self.items = call, [Item(name) for name in names]
        self.inquiry = Inquiry(call.directory, call.recognizer, self.items)
        self.rungs: dict[str, str] = {}
        self._offered: dict[str, str] = {}
        self._doubted: set[Reading] = set()  # Refused, before an operator listened.

    def _ladder(self, item: Item) -> Ladder:
        return Ladder(
            self.call,
            item,
            self.call.prompts(item.name),
            lambda: self.call.directory.index(item.name).vocabulary,
            partial(self.inquiry.chances, item),
            context=self._context,
        )

    def _offer(self, item: Item) -> Offer:
        vocabulary = self.call.directory.index(item.name).vocabulary
        return best_offer(vocabulary, self.inquiry.chances(item), True)

    def _context(self) -> dict[Item, str]:
        context = dict.fromkeys(self.items, "")
        for item in self.items:
            if item.settled:
                context[item] = next(iter(item.allowed or ()), "")
            elif item.is_known and (offer := self._offer(item)).probability >= _SETTLED:
                context[item] = offer.names[0]
        return context

    async def _climb(self, item: Item) -> None:
        try:
            rung = await self._ladder(item).climb()
        except WantsOperator:
            return await self._on_request(item)
        self._reached(item, rung)

    async def _on_request(self, item: Item) -> None:
        """A caller who asks for an operator gets one for the item in hand."""
        if not await self.call.operators.are_there():
            raise WantsOperator
        self._reached(item, await self._ladder(item).ask_operator())

    def _reached(self, item: Item, rung: str) -> None:
        # A name that was refused as part of a whole listing was not right first time.
        self.rungs[item.name] = (
            "second"
            if rung == "first" and self._offered.get(item.name) not in (None, *(item.allowed or ()))
            else rung
        )
        if rung == "operator":  # The caller's "no" may have been a slip, or misheard.
            self._doubted |= self.inquiry.refused
            self.inquiry.refused.clear()
        if rung == "failed":
            self.call.log("item", item=item.name, rung=rung)
            raise WantsOperator

    async def _gather(self, item: Item, lead: Speech) -> None:
        call, ladder = self.call, self._ladder(item)
        if item.settled or any(own.allowed == [] for own in self.items):  # By an operator.
            return
        try:
            prompt = lead + ladder.question
            answer = await call.tell(prompt, item, "spoken", ladder.vocabulary, ladder.chances)
        except WantsOperator:
            return await self._on_request(item)
        if answer.unknown and item.name in ("city", "first_name") and len(self.items) > 1:
            return
        if not item.is_known:
            await self._climb(item)
        elif item.result.best:
            call.line.prepare(Speech.of(written(item.result.best, call.language)))

    async def _is_it(self, conclusion: Conclusion) -> bool:
        said = {item: written(name, self.call.language) for item, name in conclusion.names.items()}
        name = " ".join(
            said[i] for i in ("first_name", "surname", "second_surname", "company") if i in said
        )
        prompt = self.call.prompts(
            "offer_listing_in" if "city" in said else "offer_listing",
            name=name,
            city=said.get("city", ""),
        )
        self._offered = conclusion.names
        agreed = (await self.call.reply(prompt, conclusion.names)).agreed
        if agreed is False:
            self.inquiry.refused.update(conclusion.readings)
            self.call.log("refused", **conclusion.names)
        return bool(agreed)

    def _least_sure(self) -> Item | None:
        """The first item in doubt, or else the least certain."""
        sureness = {
            item: min(SURE, self._offer(item).probability)
            for item in self.items
            if item.is_known and not item.settled
        }
        return min(sureness, key=sureness.__getitem__, default=None)

    async def _conclude(self) -> Conclusion | None:
        self._offered = {}
        while True:
            conclusion = await self.call.work(self.inquiry.conclude)
            doubted = self._doubted.intersection(conclusion.readings if conclusion else ())
            if conclusion and conclusion.probability >= SURE and not doubted:
                return conclusion
            fresh = doubted or not self._offered
            if conclusion and conclusion.probability >= _WORTH_OFFERING and fresh:
                self._doubted -= doubted
                self.inquiry.refused |= doubted  # Unless the caller now agrees.
                try:
                    if await self._is_it(conclusion):
                        return conclusion
                except WantsOperator:
                    doubtful = await self.call.work(self._least_sure)
                    await self._on_request(doubtful or self.items[-1])
                    continue
            if any(item.allowed == [] for item in self.items):
                return None
            if (item := await self.call.work(self._least_sure)) is None:
                self.inquiry.refused |= self._doubted
                return await self.call.work(self.inquiry.conclude)
            await self._climb(item)

    async def run(self, lead: Speech) -> list[Listing]:
        at = 0
        for _ in range(_MOST_STEPS_BACK):
            try:
                while at < len(self.items):
                    await self._gather(self.items[at], lead)
                    at, lead = at + 1, SILENCE
                conclusion = await self._conclude()
                break
            except GoBack:
                if not at:
                    raise
                at -= 1
                self.items[at:] = [Item(item.name) for item in self.items[at:]]
                self.inquiry.refused.clear()
        else:
            raise WantsOperator
        for item in self.items:
            rung = "operator" if item.by_operator else self.rungs.get(item.name, "first")
            name = conclusion.names.get(item.name, "") if conclusion else ""
            turn = self.call.record.spoken_turn(item.name)
            self.call.log("item", item=item.name, rung=rung, name=name, turn=turn)
        readings = conclusion.readings if conclusion else []
        given = [{name: [number] for name, number in reading} for reading in readings]
        found = await self.call.work(
            lambda: [x for ids in given for x in self.call.directory.find(ids, _MOST_NAMESAKES)]
        )
        if self.items[-1].name == "company":
            found = [listing for listing in found if not listing.surname] or found
        return await narrow(
            self.call, list(dict.fromkeys(found)), [item.name for item in self.items]
        )


def _reading(call: Call, listing: Listing, among_others: bool) -> Speech:
    name, place = (
        written(listing.name, call.language),
        listing.street or listing.department or listing.city,
    )
    if not listing.numbers:
        return call.prompts("no_number", name=name)
    number = call.spoken_number(listing.numbers[0])
    if among_others and place:
        return call.prompts("number_at", name=name, place=place, number=number)
    return call.prompts("number", name=name, number=number)


async def give_numbers(call: Call, listings: list[Listing]) -> None:
    """Read them out, always saying whose they are, then offer to repeat or connect."""
    call.record.listings += listings
    call.record.outcome = "answered"
    reading = sum((_reading(call, listing, len(listings) > 1) for listing in listings), SILENCE)
    number = listings[0].numbers[0] if len(listings) == 1 and listings[0].numbers else ""
    connectable = bool(number and call.dialled(number))
    for _ in range(_MOST_READINGS):
        await call.say(reading)
        call.log("answered")
        question = call.prompts("next" if connectable else "next_unconnected")
        choice = await _choice(call, question, ["repeat", "connect", "goodbye"], "next")
        if choice == "connect" and connectable:
            await call.connect(number)
        elif choice != "repeat":
            return


async def directory_assistance(call: Call) -> None:
    greeting = SILENCE if call.record.turns else call.prompts("greeting")
    names, greeting = await items_to_ask(call, greeting)
    listings = await _Search(call, names).run(greeting) if set(names) - {"city"} else []
    call.count_lookup()
    if len(listings) > MOST_READ:
        await call.say(call.prompts("several"))
        raise WantsOperator
    if listings:
        await give_numbers(call, listings)
    else:
        call.record.outcome = "not_found"
        await call.say(call.prompts("not_found"))
        if await call.confirm(call.prompts("another")):
            raise StartOver
    await call.say(call.prompts("goodbye"))
