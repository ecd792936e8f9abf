"""The listed names in memory, to tell in microseconds which listings fit what was said."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from idas.directory.directory import Directory
from idas.directory.index import NameIndex, Weights
from idas.directory.listing import DirectoryError
from idas.switchboard.grammar import load_grammar
from lexicon.text import fold, words
from lexicon.trie import Indices

MOST_LISTINGS = 250_000
# What a caller may say to single out a listing, and the list that each comes from.
SLOTS = {
    "first_name": "first_name",
    "surname": "surname",
    "second_surname": "surname",
    "department": "department",
    "city": "city",
}
NAMES = ("first_name", "surname", "second_surname")
# How often a caller uses a title, or a pronoun, of the other gender.
GENDERED = {"title": 0.0, "pronoun": 0.02}
STRANGE = "?"  # The value of a name that is in no list.
Slots = tuple[tuple[str, str], ...]  # Sorted.
_NUMBERED = (*NAMES, "city")
_TEXTS = ("department", "company", "title", "gender", "aliases")
_PART = 0.3  # How often a department is called by one of its words or synonyms.
_ROLE_CALLS = 0.002  # The least share of the calls that a desk such as Reception gets.


@dataclass(frozen=True)
class Match:
    """Rows of the roster in order, and for each the chance that a caller would describe it so."""

    rows: Indices
    shares: Weights

    @classmethod
    def summed(cls, rows: Indices, shares: Weights) -> "Match":
        distinct, which = np.unique(rows, return_inverse=True)
        return cls(distinct, np.minimum(np.bincount(which, shares, len(distinct)), 1))

    def __and__(self, other: "Match") -> "Match":
        few, many = (self, other) if len(self.rows) < len(other.rows) else (other, self)
        at = many.rows.searchsorted(few.rows)
        both = many.rows.take(at, mode="clip") == few.rows
        return Match(few.rows[both], few.shares[both] * many.shares[at[both]])


NOBODY = Match(np.zeros(0, np.int64), np.zeros(0))


class _Column:
    """Which rows have which names of an index. A row may have several."""

    def __init__(self, index: NameIndex, rows: Indices, ids: Indices) -> None:
        places = index.places(ids)
        order = np.argsort(places, kind="stable")[np.count_nonzero(places < 0) :]
        self.index, self.rows, self.places = index, rows[order], places[order]
        self._starts = np.searchsorted(self.places, np.arange(len(index) + 1))

    def said_as(self, text: str) -> Match:
        if (form := self.index.place_of(text)) is None:
            return NOBODY
        places, shares = self.index.meant_by(form)
        firsts, lasts = self._starts[places], self._starts[places + 1]
        rows = [self.rows[first:last] for first, last in zip(firsts, lasts, strict=True)]
        return Match.summed(np.concatenate(rows), np.repeat(shares, lasts - firsts))


class Roster:
    """A snapshot of names only. Numbers are read from the directory when they are given."""

    def __init__(self, directory: Directory) -> None:
        self.language, self._customs = directory.language, directory.customs
        self._lore = load_grammar(self.language).data
        wanted = [*(f"{item}_id" for item in _NUMBERED), *_TEXTS]
        rows, aliases = directory.members(wanted, MOST_LISTINGS + 1)
        if len(rows) > MOST_LISTINGS:
            raise DirectoryError(f"the switchboard takes up to {MOST_LISTINGS:,} listings")
        ids, *columns = zip(*rows, strict=True) if rows else [()] * (1 + len(wanted))
        self.ids, texts = np.array(ids, np.int64), dict(zip(wanted, columns, strict=True))
        # The id of each row's own name in each slot; 0 if it has none.
        self.values = {item: np.array(texts[f"{item}_id"], np.int64) for item in _NUMBERED}
        self.is_role = (self.values["surname"] == 0) & (self.values["first_name"] == 0)
        self.genders = self._genders(texts["title"], texts["gender"])
        self.priors = np.where(self.is_role, max(1, _ROLE_CALLS * len(ids)), 1.0)
        self.priors /= self.priors.sum() or 1
        self.columns = {"department": self._departments(directory, texts)}
        others = np.array(list(map(tuple, aliases)), np.int64).reshape(-1, 3)
        others = others[np.isin(others[:, 0], self.ids)]
        for item in _NUMBERED:
            own, names = np.arange(len(ids)), self.values[item]
            if item in NAMES[:2]:
                at, more = self.ids.searchsorted(others[:, 0]), others[:, 1 + NAMES.index(item)]
                new = np.unique(np.c_[at, more][more != names[at]], axis=0)
                own, names = np.r_[own, new[:, 0]], np.r_[names, new[:, 1]]
            self.columns[item] = _Column(directory.index(item), own, names)
        self._one = lru_cache(20_000)(self._described)
        self._rows = lru_cache(20_000)(lambda *said: frozenset(self._one(*said).rows.tolist()))
        self.place = lru_cache(20_000)(self._place)
        self.match = lru_cache(5000)(self._match)

    def __len__(self) -> int:
        return len(self.ids)

    def _genders(self, titles: Sequence[str], genders: Sequence[str]) -> Any:
        """By the title, or else by whichever scheme of codes explains the most of the column."""
        keys = {text: self._customs.key(text).lower() for text in {*titles, *genders}}
        used = Counter(map(keys.__getitem__, genders))
        scheme = max(self._lore["genders"], key=lambda codes: sum(used[code] for code in codes))
        by_title = self._lore["titles"]
        return np.array(
            [
                by_title.get(keys[title]) or scheme.get(keys[gender], "")
                for title, gender in zip(titles, genders, strict=True)
            ],
            "U1",
        )

    def _can_stand_alone(self, word: str) -> bool:
        """To ask for help is not to ask for the Help Desk."""
        return len(word) > 1 and word.upper() not in load_grammar(self.language).words

    def _department_forms(self, name: str) -> Iterator[tuple[str, float]]:
        """Speech Recognition Group is also "speech recognition", "speech" and "recognition"."""
        lore, small = self._lore["departments"], self._customs.small_words
        yield name, 1.0
        yield " ".join(words(name, self.language)).lower(), 1.0  # R&D is "r and d".
        said = fold(name, self.language).lower().split()
        telling = [n for n, word in enumerate(said) if word not in (*lore["generic"], *small)]
        core = " ".join(said[telling[0] : telling[-1] + 1]) if telling else name
        yield from [(core, 1.0)] * self._can_stand_alone(core)
        yield from ((text, _PART) for text, _ in self._customs.forms("company", name).values())
        yield from ((said[n], _PART) for n in telling if self._can_stand_alone(said[n]))
        for synonyms in lore["synonyms"]:
            if self._customs.key(core) in map(self._customs.key, synonyms):
                yield from ((text, _PART) for text in synonyms)

    def _departments(self, directory: Directory, texts: Mapping[str, Sequence[str]]) -> _Column:
        """Companies, job titles, and the other names of a desk count as departments."""
        honorifics = {*self._lore["titles"], *self._customs.titles}
        jobs = {t for t in set(texts["title"]) if self._customs.key(t).lower() not in honorifics}
        pairs = [
            *enumerate(texts["department"]),
            *((row, text) for row, text in enumerate(texts["company"]) if text),
            *((row, text) for row, text in enumerate(texts["title"]) if text in jobs and text),
            *(
                (row, alias.strip())
                for row in np.flatnonzero(self.is_role).tolist()
                for alias in texts["aliases"][row].replace("|", ";").split(";")
            ),
        ]
        counts = Counter(text for _, text in pairs)
        ids = {text: self._customs.number("department", text) for text in counts}
        forms: dict[tuple[int, int], tuple[object, ...]] = {}
        for name in filter(ids.__getitem__, counts):
            for text, share in self._department_forms(name):
                if form := self._customs.number("department", text):
                    row = form, text, share, ids[name], name, counts[name]
                    forms.setdefault((form, ids[name]), row)
        rows = np.array([row for row, _ in pairs], np.int64)
        numbers = np.array([ids[text] for _, text in pairs], np.int64)
        self.values["department"] = numbers[: len(self)]
        return _Column(directory.own_index(list(forms.values()), "department"), rows, numbers)

    @cached_property
    def indexes(self) -> dict[str, NameIndex]:
        """Of the lists that have any names."""
        return {kind: c.index for kind in SLOTS.values() if len((c := self.columns[kind]).index)}

    def form_chances(self, kind: str, chances: Weights) -> Weights:
        """How likely each form in the list is to be said, given each row's chance."""
        index = self.indexes[kind]
        columns = (self.columns[slot] for slot in SLOTS if SLOTS[slot] == kind)
        names = [np.bincount(c.places, chances[c.rows], len(index)) for c in columns]
        return index.to_forms(np.mean([own for own in names if own.any()] or names, axis=0))

    @cached_property
    def frequencies(self) -> dict[str, Weights]:
        return {kind: self.form_chances(kind, self.priors) for kind in self.indexes}

    def _place(self, slot: str, form: str) -> int:
        place = self.columns[slot].index.place_of(form)
        assert place is not None
        return place

    def _described(self, slot: str, value: str) -> Match:
        return NOBODY if value == STRANGE else self.columns[slot].said_as(value)

    def gender_shares(self, slot: str, gender: str, rows: Indices | slice) -> Weights:
        """The chance that each row would be spoken of with that title or pronoun."""
        genders = self.genders[rows]
        return np.where((genders == gender) | (genders == ""), 1, GENDERED[slot])

    def _match(self, slots: Slots) -> Match:
        """The listings that fit. At least one of the slots is in `SLOTS`."""
        named = [pair for pair in slots if pair[0] in SLOTS]
        # Nearly all the pairs that a word graph suggests fit nobody, and sets tell that soonest.
        if len(named) > 1 and self._rows(*named[-1]).isdisjoint(self._rows(*named[-2])):
            return NOBODY
        matches = [self._one(*pair) for pair in named]
        if not all(len(match.rows) for match in matches):
            return NOBODY
        match = reduce(lambda a, b: a & b if len(a.rows) else a, matches)
        for slot, value in slots:
            if slot in GENDERED and len(match.rows):
                shares = match.shares * self.gender_shares(slot, value, match.rows)
                match = Match(match.rows[shares > 0], shares[shares > 0])
        return match


_loading = threading.Lock()
_rosters: "WeakKeyDictionary[Directory, tuple[str, Roster]]" = WeakKeyDictionary()


def roster_of(directory: Directory) -> Roster:
    """Made again whenever the directory has changed."""
    with _loading:
        revision = directory.revision()
        if directory not in _rosters or _rosters[directory][0] != revision:
            _rosters[directory] = revision, Roster(directory)
        return _rosters[directory][1]
