"""Whom the caller may want, given the directory and all that has been said."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import log, prod

import numpy as np

from idas.directory.index import Weights
from idas.switchboard.roster import GENDERED, NAMES, SLOTS, STRANGE, Match, Roster, Slots

NOT = "not_"  # Before a slot that the caller denies: "not Helen".
_ABSENT = 0.1  # The prior of a request for someone who is not listed.
_CHANGE = 0.3  # That a caller who was misunderstood, or names someone in full, starts afresh.
_CHANGE_UNASKED = 0.01  # That the answer to a question replaces what went before.
_MISHEARD = 0.02  # What a refusal leaves to the chance that nobody in mind is the one.


def slots_in(attributes: Iterable[tuple[str, str]]) -> Slots:
    """Those that describe a listing; none if they only tell a gender."""
    slots = sorted(pair for pair in attributes if pair[0] in SLOTS or pair[0] in GENDERED)
    return tuple(slots) if any(slot in SLOTS for slot, _ in slots) else ()


@dataclass(frozen=True)
class Explanation:
    """One way in which new words may bear on the earlier ones."""

    match: Match  # Its shares are joint probabilities of the listing and the new words.
    known: Slots

    @cached_property
    def total(self) -> float:
        return float(self.match.shares.sum())


@dataclass(frozen=True, eq=False)
class Belief:
    """`chances` has one for each row, and is None until a name has been given."""

    roster: Roster
    chances: Weights | None = None
    missing: float = 0.0  # The chance that the one who is wanted is not listed.
    known: Slots = ()  # The likeliest reading of what the caller has said.
    refused: tuple[int, ...] = ()
    open_to_change: bool = False

    @cached_property
    def expected(self) -> dict[str, Weights]:
        """For each list, the probability of each of its forms as the next to be said."""
        usual = self.roster.frequencies
        if self.chances is None:
            return usual
        return {k: (usual[k] + self.roster.form_chances(k, self.chances)) / 2 for k in usual}

    def apart(self, slots: Slots, lists: Mapping[str, Weights] | None = None) -> float:
        """The probability of these names each on its own; by default, as a word graph has it."""
        lists, place = lists or self.expected, self.roster.place
        return prod(
            lists[SLOTS[slot]].item(place(slot, value))
            for slot, value in slots
            if slot in SLOTS and value != STRANGE
        )

    def _afresh(self, slots: Slots, weight: float, given: Slots = ()) -> Explanation:
        roster, both = self.roster, tuple(sorted((*slots, *given)))
        if not len((match := roster.match(both)).rows):
            return Explanation(match, both)
        shares = weight * match.shares * roster.priors[match.rows]
        if given:
            earlier = roster.match(given)
            shares /= earlier.shares @ roster.priors[earlier.rows]
        # A department alone means its own line, if it has one.
        if not any(slot in NAMES for slot, _ in both) and roster.is_role[match.rows].any():
            shares *= roster.is_role[match.rows]
        if self.refused:
            shares *= ~np.isin(match.rows, self.refused)
        return Explanation(Match(match.rows, shares), both)

    def explain(self, slots: Slots) -> tuple[list[Explanation], float]:
        """The words as more about the same listing, a new request, and a correction.

        With them comes the probability of the words from a caller whose person is not listed.
        """
        match = self.roster.match(slots)
        if not len(match.rows):
            ways, absent = [], self.missing + _ABSENT
        elif self.chances is None:
            ways, absent = [self._afresh(slots, 1.0)], 0.0
        else:
            same, given = Match(match.rows, match.shares * self.chances[match.rows]), dict(slots)
            whole = "first_name" in given and "surname" in given
            change = _CHANGE if whole or self.open_to_change else _CHANGE_UNASKED
            kept = slots_in(pair for pair in self.known if pair[0] not in given)
            ways = [Explanation(same, tuple(sorted((*slots, *kept)))), self._afresh(slots, change)]
            if kept and len(kept) < len(self.known):
                ways.append(self._afresh(slots, change, kept))
            fits = ways[0].total or (change == _CHANGE and any(way.total for way in ways))
            absent = self.missing * bool(ways[0].total) if fits else self.missing + _ABSENT
        return ways, absent and absent * self.apart(slots, self.roster.frequencies)

    def restated(self, slots: Slots) -> Slots:
        """Without a name that was not made out, if we have it already, as from its spelling."""
        kept = [pair for pair in slots if pair[1] != STRANGE or pair[0] not in dict(self.known)]
        return slots_in(kept) or slots

    def gain(self, slots: Slots) -> float:
        """The log probability of the names together, less that of each on its own."""
        if not slots:
            return 0.0
        if self.chances is None and not len(self.roster.match(slots).rows):  # As nearly always.
            return log(self.missing + _ABSENT)
        ways, absent = self.explain(slots)
        return log((absent + sum(way.total for way in ways)) / self.apart(slots) + 1e-30)

    def without(self, rows: Iterable[int]) -> "Belief":
        """After a "no" to these listings."""
        refused = (*self.refused, *rows)
        if self.chances is None:
            return replace(self, refused=refused)
        chances = self.chances.copy()
        chances[list(refused)] = 0
        total = chances.sum() + self.missing + _MISHEARD
        return Belief(self.roster, chances / total, self.missing / total, self.known, refused, True)

    def of_gender(self, gender: str | None) -> "Belief":
        if self.chances is None or not gender:
            return self
        chances = self.chances * self.roster.gender_shares("pronoun", gender, slice(None))
        return replace(self, chances=chances * self.listed / (chances.sum() or 1))

    def denying(self, attributes: Mapping[str, str]) -> "Belief":
        """After "not Helen", which rules out every Helen."""
        denied = [(name.removeprefix(NOT), v) for name, v in attributes.items() if NOT in name]
        if not (slots := slots_in(denied)):
            return self
        belief = self.without(self.roster.match(slots).rows.tolist())
        kept = slots_in(pair for pair in self.known if pair[0] not in dict(slots))
        if belief.listed > _MISHEARD or not kept:
            return belief
        # The rest of what was said still holds: another Smith.
        way, chances = belief._afresh(kept, 1.0), np.zeros(len(self.roster))
        chances[way.match.rows] = way.match.shares / (way.total or 1)
        return replace(belief, chances=chances, missing=0.0, known=kept)

    @cached_property
    def listed(self) -> float:
        return 0.0 if self.chances is None else float(self.chances.sum())

    def leaders(self, most: int, within: float = 0.02) -> list[int]:
        """The likeliest rows, down to that share of the first one's chance."""
        if self.chances is None or not self.listed:
            return []
        rows = np.flatnonzero(self.chances >= within * self.chances.max())
        return rows[np.argsort(-self.chances[rows], kind="stable")[:most]].tolist()

    def entropy(self, slot: str) -> float:
        """What the answer would tell. Listings that lack the slot cannot be asked about it."""
        assert self.chances is not None
        rows = np.flatnonzero(self.chances > 1e-3 * self.chances.max())
        values, which = np.unique(self.roster.values[slot][rows], return_inverse=True)
        shares = np.bincount(which, self.chances[rows]) / self.chances[rows].sum()
        return float(-(shares @ np.log(shares)) * shares[values != 0].sum() ** 3)
