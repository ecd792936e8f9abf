"""The dialogue's description, as `dialogue.toml` has it."""

import tomllib
from collections.abc import Collection
from pathlib import Path

import msgspec

CONNECT = "connect"


class Rule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    when: str
    do: str
    unless: str = ""


class Separator(msgspec.Struct, frozen=True):
    prompt: str
    opening: str
    known: float


class Limits(msgspec.Struct, frozen=True):
    sure: float
    sure_typed: float
    likely: float
    possible: float
    yes: float
    no: float
    stuck: int
    exhausted: int
    turns: int
    deserted: int
    window: float


class Policy(msgspec.Struct, frozen=True):
    rules: list[Rule]
    services: dict[str, str]
    vague: dict[str, str]
    openings: dict[str, str]
    separators: dict[str, Separator]
    limits: Limits

    def step(self, facts: set[str]) -> str:
        return next(
            rule.do
            for rule in self.rules
            if facts.issuperset(rule.when.split()) and facts.isdisjoint(rule.unless.split())
        )

    def asked_for(self, flags: Collection[str]) -> tuple[str, ...]:
        """Information comes before connection: "I need to call Ann, what's her number?"."""
        return (
            tuple(service for service in self.services if service in flags)
            or tuple(service for flag, service in self.vague.items() if flag in flags)[:1]
            or (CONNECT,) * (CONNECT in flags)
        )


POLICY = msgspec.convert(
    tomllib.loads(Path(__file__).with_name("dialogue.toml").read_text("utf-8")), Policy
)
