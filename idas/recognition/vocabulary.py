"""A list of names, compiled once for search, with a prior for each."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from idas.recognition.sounds import Sounds, cached_sounds
from lexicon.language import Language, load_language
from lexicon.phrases import load_phrases
from lexicon.text import fold
from lexicon.trie import Indices, Scores, WeightedTrie
from spelling.keypad import Keypad
from spelling.names import SpelledList, SpelledNames

MOST_NAMES = 2_000_000
LONGEST_NAME = 200  # Characters.
Aliases = Mapping[str, Sequence[str]]


class _Compiled:
    """What a vocabulary shares with its reweighted copies. Each part is built when first used."""

    def __init__(self, names: list[str], aliases: Aliases, language: Language, slot: str) -> None:
        self.names, self.language, self._slot = names, language, slot
        others = [(n, text) for n, name in enumerate(names) for text in aliases.get(name, ())]
        self.forms = names + [text for _, text in others]
        self.owners = np.r_[np.arange(len(names)), np.array([n for n, _ in others], np.int64)]
        # A name's aliases, taken together, are as likely as the name itself.
        self.log_shares = np.zeros(len(self.forms), np.float32)
        aliased = self.owners[len(names) :]
        self.log_shares[len(names) :] = -np.log(np.bincount(aliased)[aliased])

    @cached_property
    def sounds(self) -> Sounds:
        return cached_sounds(self.forms, self.language, self._slot)

    @cached_property
    def sound_owners(self) -> Indices:
        """The name that each pronunciation belongs to."""
        return self.owners[self.sounds.forms]

    @cached_property
    def spellings(self) -> SpelledNames:
        return SpelledNames(self.names, self.language)

    @cached_property
    def keypad(self) -> Keypad:
        return Keypad(self.names)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name.casefold(): number for number, name in enumerate(self.names)}


class Vocabulary:
    """The names to choose from: all equally likely, or a mapping from each to its count.

    Blank names are dropped, and names that differ only in case or spacing are one entry.
    `aliases` gives other ways to say a name. A list of just yes and no gets the usual ones.
    `slot` names a list that changes over time, so that only its new names are compiled again.
    """

    shortlist: int | None = None  # Sounds to verify, where the profile's number would be a waste.

    def __init__(
        self,
        names: Iterable[str] | Mapping[str, float],
        language: str,
        aliases: Aliases | None = None,
        slot: str = "",
    ) -> None:
        if isinstance(names, str):
            raise TypeError("names must be a list of names, not one string")
        counted = isinstance(names, Mapping)
        listed: dict[str, str] = {}
        counts: dict[str, float] = {}
        for name in names:
            if key := " ".join(name.split()).casefold():
                listed.setdefault(key, name.strip())
                counts[key] = counts.get(key, 0) + names[name] if counted else 1  # type: ignore[index]
        if not 0 < len(listed) <= MOST_NAMES:
            raise ValueError(f"a list needs 1 to {MOST_NAMES:,} names, not {len(listed):,}")
        if len(longest := max(listed, key=len)) > LONGEST_NAME:
            raise ValueError(f"the name {longest[:30]!r}… is over {LONGEST_NAME} characters long")
        entries, spoken = list(listed.values()), load_language(language)
        self.compiled = _Compiled(entries, aliases or replies(entries, spoken), spoken, slot)
        self.log_priors = _log_shares(list(counts.values()))

    @property
    def names(self) -> list[str]:
        return self.compiled.names

    def number(self, name: str) -> int | None:
        return self.compiled.numbers.get(name.strip().casefold())

    def homophones(self, name: str) -> list[int]:
        """The number of a listed name, then those of the names that share a pronunciation."""
        own, sounds = self.compiled.numbers[name.strip().casefold()], self.compiled.sounds
        owners = self.compiled.sound_owners
        alike = np.sort(sounds.trie.strings_at(sounds.trie.terminals[owners == own])[0])
        return list(dict.fromkeys([own, *owners[alike].tolist()]))

    def weighted(self, counts: ArrayLike) -> "Vocabulary":
        """The same compiled list with other counts. A name with none is never proposed."""
        other = object.__new__(Vocabulary)
        other.compiled, other.log_priors = self.compiled, _log_shares(counts)
        return other

    def without(self, refused: Iterable[str]) -> "Vocabulary":
        counts = np.exp(self.log_priors, dtype=np.float64)
        counts[[n for name in refused if (n := self.number(name)) is not None]] = 0
        return self.weighted(counts)

    @cached_property
    def tree(self) -> WeightedTrie:
        return self.compiled.sounds.trie.weighted(self.log_priors.take(self.compiled.sound_owners))

    @cached_property
    def spelled(self) -> SpelledList:
        return self.compiled.spellings.weighted(self.log_priors)


def replies(names: Sequence[str], language: Language) -> Aliases:
    """The other ways to say each name if the list is just yes and no, and otherwise nothing."""
    phrases = load_phrases(language)
    ways = {fold(words[0], language): words[1:] for words in (phrases.yes, phrases.no)}
    if len(names) != len(ways) or {fold(name, language) for name in names} != set(ways):
        return {}
    return {name: ways[fold(name, language)] for name in names}


def _log_shares(counts: ArrayLike) -> Scores:
    values = np.asarray(counts, np.float64)
    if not (np.isfinite(total := values.sum()) and values.min(initial=0) >= 0):
        raise ValueError("a name's count must be a number, zero or more")
    with np.errstate(divide="ignore"):
        return np.log(values / (total or 1)).astype(np.float32)
