"""The service's figures by day, summed as each call is logged."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.dialects import postgresql, sqlite

from idas.desk.records import CallRecord
from idas.desk.schema import corrections, tallies
from idas.directory.database import reported

RUNGS = ("first", "second", "spelled", "operator", "failed")
HANDLINGS = ("automatic", "assisted", "unserved")


def _measures(call: CallRecord) -> Iterator[tuple[str, str, float]]:
    helped = call.outcome == "operator" or call.happened("operator")
    lost = call.is_unserved or call.outcome in ("error", "too_long")
    yield "calls", "unserved" if lost else "assisted" if helped else "automatic", 1
    yield "seconds", "", call.seconds
    for event in call.happened("verdict", "waited"):
        yield "tasks", "", 1
        yield "waited", "", event["waited"]
    for event in call.happened("item", "item", "rung"):
        yield f"item {event['item']}", event["rung"], 1


def count_in(connection: Connection, calls: Sequence[tuple[date, CallRecord]]) -> None:
    sums: dict[tuple[date, str, str], float] = defaultdict(float)
    for day, call in calls:
        for measure, kind, amount in _measures(call):
            sums[day, measure, kind] += amount
    dialect: Any = sqlite if connection.dialect.name == "sqlite" else postgresql
    new = dialect.insert(tallies)
    connection.execute(
        new.on_conflict_do_update(
            index_elements=list(tallies.primary_key),
            set_={"total": tallies.c.total + new.excluded.total},
        ),
        # In one order, so that two nodes cannot wait for each other's rows.
        [dict(zip(tallies.c.keys(), (*key, sums[key]), strict=True)) for key in sorted(sums)],
    )


@dataclass
class Figures:
    """Of one day, or of several together."""

    sums: dict[str, dict[str, float]] = field(default_factory=dict)

    def add(self, measure: str, kind: str, total: float) -> None:
        own = self.sums.setdefault(measure, {})
        own[kind] = own.get(kind, 0) + total

    def total(self, measure: str) -> float:
        return sum(self.sums.get(measure, {}).values())

    def shares(self, measure: str, kinds: Sequence[str]) -> list[float]:
        own, total = self.sums.get(measure, {}), self.total(measure) or 1
        return [own.get(kind, 0) / total for kind in kinds]

    def mean(self, measure: str, over: str) -> float:
        return self.total(measure) / (self.total(over) or 1)

    @property
    def items(self) -> list[str]:
        return [name.removeprefix("item ") for name in self.sums if name.startswith("item ")]


def by_day(engine: Engine, last: date, days: int) -> tuple[dict[date, Figures], Figures]:
    """Each day's, the oldest first, and their sum."""
    each, whole = {last - timedelta(n): Figures() for n in reversed(range(days))}, Figures()
    with reported(engine), engine.connect() as connection:
        for day, *tally in connection.execute(
            select(tallies).where(tallies.c.day.between(min(each), last))
        ):
            each[day].add(*tally)
            whole.add(*tally)
    return each, whole


def most_failed(engine: Engine, since: date, limit: int) -> Sequence[Any]:
    """The `item`, the `name`, the `times` it was missed at first, and those `by_operator`."""
    c, times = corrections.c, func.count().label("times")
    helped = func.count().filter(c.rung == "operator").label("by_operator")
    statement = select(c.item, c.name, times, helped).where(c.day >= since).group_by(c.item, c.name)
    with reported(engine), engine.connect() as connection:
        return connection.execute(statement.order_by(times.desc(), c.name).limit(limit)).all()
