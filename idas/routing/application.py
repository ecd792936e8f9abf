"""Routing on a telephone line: ask, transfer if sure, ask which if torn, or else an operator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from idas.desk.operators import ROUTE, Task
from idas.dialogue.call import Call
from idas.dialogue.evidence import Said
from idas.dialogue.service import Application
from idas.dialogue.turns import WantsOperator
from idas.recognition.results import Candidate, Recognition, timed
from idas.routing.examples import spoken_name
from idas.routing.languages import routing_data
from idas.routing.router import Decision, Router
from idas.settings import Destination, Routing
from idas.switchboard.application import is_for_a_person, take_over
from idas.telephony.line import Question

OPERATOR = Destination(app="operator")
_PAUSE, _LONGEST = 0.7, 20.0  # Seconds. Callers pause as they explain.
_RIVAL = 0.1  # The least probability that makes a second destination worth naming.
_PLAUSIBLE = 0.5  # The least that the destinations named must have between them.


@dataclass(frozen=True)
class _Option:
    route: str  # The likeliest of those that lead there.
    name: str
    chance: float


@dataclass(frozen=True)
class CallRouter:
    """An application. `router` gives the latest model, and `apps` has those that routes name."""

    router: Callable[[], Router]
    settings: Routing
    apps: Mapping[str, Application]

    def _options(self, decision: Decision) -> list[_Option]:
        """Doubt between routes that lead to one place is no reason to ask."""
        destinations, options = self.settings.destinations, dict[object, _Option]()
        for route, chance in decision.chances.items():
            to = destinations.get(route, OPERATOR)
            first = _Option(route, to.name or spoken_name(route), 0.0)
            known = options.get(place := (to.number, to.app), first)
            options[place] = replace(known, chance=known.chance + chance)
        return sorted(options.values(), key=lambda option: -option.chance)

    async def _request(self, call: Call, router: Router) -> tuple[Said, Decision, bool] | None:
        def interpret(said: Said) -> tuple[tuple[Said, Decision, bool], Recognition]:
            with timed(stages := dict[str, float](), "understanding"):
                personal = is_for_a_person(call, said)
            with timed(stages, "routing"):
                decision = Decision() if personal else router.route(said)
            candidates = [Candidate(route, p, p) for route, p in decision.chances.items()]
            return (said, decision, personal), Recognition(candidates, stages=stages)

        question = Question(call.prompts("route_ask"), "say", ROUTE, pause=_PAUSE, longest=_LONGEST)
        return (await call.turn(question, interpret)).value

    async def _which(self, call: Call, first: _Option, second: _Option) -> _Option | None:
        answers = routing_data(call.language.code).answers
        ways = {
            "first": [first.name, *answers["first"]],
            "second": [second.name, *answers["second"]],
            "neither": answers["neither"],
        }
        names = await call.work(lambda: call.service.choices(ways))
        for prompt in ("route_which", "route_keys"):
            question = call.prompts(prompt, first=first.name, second=second.name)
            if (answer := await call.listen(question, names, topic="choose")).confidence > 0.5:
                return {first.name: first, second.name: second}.get(answer.best or "")
        return None

    async def _settle(self, call: Call, decision: Decision) -> tuple[str, str] | None:
        """The route, and whether the router or the caller chose it."""
        if decision.route is None:
            return None
        first, *others = self._options(decision)
        if first.chance >= self.settings.sure:
            return first.route, "router"
        rivals = [o for o in others[:1] if o.chance >= _RIVAL and o.name != first.name]
        if sum(option.chance for option in (first, *rivals)) < _PLAUSIBLE:
            return None
        if rivals:
            chosen = await self._which(call, first, rivals[0])
            return (chosen.route, "caller") if chosen else None
        agreed = await call.confirm(call.prompts("route_confirm", name=first.name))
        return (first.route, "caller") if agreed else None

    async def _consult(
        self, call: Call, router: Router, decision: Decision, turn: int
    ) -> tuple[str, str] | None:
        await call.say(call.prompts("route_elsewhere"))
        task = Task(
            call.record,
            ROUTE,
            heard=decision.chances,
            choices=list(dict.fromkeys([*router.routes, *self.settings.routes])),
            can_transfer=call.line.can_transfer,
            transcript=decision.text,
        )
        if (verdict := await call.operators.consult(task)) is None:
            return None
        route = verdict.names.get(ROUTE, "")
        if call.service.settings.calls.keep_audio:  # A transcript tells as much as a recording.
            call.log("example", route=route, text=decision.text, turn=turn)
        return (route, "operator") if route else None

    async def __call__(self, call: Call) -> None:
        router = await call.work(self.router)
        if (heard := await self._request(call, router)) is None:
            raise WantsOperator
        (said, decision, personal), turn = heard, len(call.record.turns)
        if personal:
            return await take_over(call, said)
        settled = await self._settle(call, decision)
        if not (settled := settled or await self._consult(call, router, decision, turn)):
            raise WantsOperator
        route, by = settled
        confidence = round(decision.chances.get(route, 0.0), 4)
        call.log("routed", item=ROUTE, name=route, by=by, confidence=confidence)
        if (to := self.settings.destinations.get(route, OPERATOR)).app in self.apps:
            await self.apps[to.app](call)
            return
        if to.number:
            call.record.outcome = "routed"
            await call.connect(to.number)
        raise WantsOperator
