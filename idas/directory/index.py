"""One kind of name in memory: every form of every listed name, for voice and for typing."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from idas.directory.names import Customs
from idas.recognition.vocabulary import Vocabulary
from lexicon.language import PAUSE
from lexicon.pronunciation import pronounce
from lexicon.trie import Indices

Weights = NDArray[Any]  # Doubles.
_MOST_ALIKE = 12


class Counts(NamedTuple):
    """Some of the names, by their places in order, and the listings of each."""

    places: NDArray[Any]
    listings: Weights


def respelled(text: str, respellings: Mapping[str, str], customs: Customs) -> str:
    whole = respellings.get(customs.key(text))
    return whole or " ".join(respellings.get(customs.key(word), word) for word in text.split())


def _outline(keys: Sequence[str]) -> tuple[Indices, NDArray[np.uint32]]:
    """Each key's length, and a bit for each letter that it has."""
    lengths = np.fromiter(map(len, keys), np.int64)
    codes = np.frombuffer("".join(keys).encode("utf-32-le", "replace"), np.uint32)
    letters = np.zeros(len(keys), np.uint32)
    np.bitwise_or.at(letters, np.repeat(np.arange(len(keys)), lengths), np.uint32(1) << codes % 32)
    return lengths, letters


class NameIndex:
    """`rows` are (form's id, form's text, share, name's id, name's text, listings)."""

    def __init__(
        self,
        rows: Sequence[Sequence[object]],
        customs: Customs,
        respellings: Mapping[str, str],
        slot: str,
    ) -> None:
        form_ids, texts, shares, name_ids, names, listed = (
            zip(*rows, strict=True) if rows else [()] * 6
        )
        self.form_ids, first, self._form = np.unique(
            np.array(form_ids, np.int64), return_index=True, return_inverse=True
        )
        self.ids, own, self._name = np.unique(
            np.array(name_ids, np.int64), return_index=True, return_inverse=True
        )
        self.forms: list[str] = [str(texts[row]) for row in first.tolist()]
        self.names: list[str] = [str(names[row]) for row in own.tolist()]
        self.counts, self._shares = np.array(listed, np.float64)[own], np.array(shares, np.float64)
        self._customs, self._respellings, self._slot = customs, respellings, slot
        self._bounded_ids = np.r_[self.ids, -1]
        self.said_as = lru_cache(1000)(self._said_as)

    def __len__(self) -> int:
        return len(self.ids)

    def places(self, ids: ArrayLike) -> Indices:
        """Where these names are in `names`; -1 for those that are not."""
        wanted = np.asarray(ids, np.int64)
        at = np.searchsorted(self.ids, wanted)
        return np.where(self._bounded_ids[at] == wanted, at, -1)

    def to_forms(self, names: Weights) -> Weights:
        """How often each form is said, given how often each name is meant."""
        return np.bincount(self._form, names.take(self._name) * self._shares, len(self.forms))

    def to_names(self, forms: Weights) -> Weights:
        """Each name's likelihood, given each form's."""
        return np.bincount(self._name, forms.take(self._form) * self._shares, len(self.ids))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """Entry k is form k."""
        others = {}
        for form in self.forms if self._respellings else ():
            if (said := respelled(form, self._respellings, self._customs)) != form:
                others[form] = [said]
        compiled = Vocabulary(self.forms, self._customs.language.code, others, self._slot)
        return compiled.weighted(self.to_forms(self.counts))

    def compile(self) -> None:
        """Do now, and keep on disk, the work that the first call would wait for."""
        if len(self):
            _ = self.vocabulary.compiled.sounds

    @cached_property
    def _keys(self) -> list[str]:
        return list(map(self._customs.key, self.forms))

    @cached_property
    def _sorted(self) -> tuple[list[str], Indices]:
        order = sorted(range(len(self.forms)), key=self._keys.__getitem__)
        return [self._keys[form] for form in order], np.array(order, np.int64)

    @cached_property
    def _outlines(self) -> tuple[Indices, NDArray[np.uint32]]:
        return _outline(self._keys)

    def _slips(self, key: str) -> Iterator[tuple[int, int]]:
        """The forms that are a slip or two from `key`, each after its distance."""
        most = min(2, (len(key) + 1) // 4)
        (lengths, letters), (length, own) = self._outlines, _outline([key])
        # A slip adds one letter at most, and takes one away.
        apart = np.maximum(np.bitwise_count(letters & ~own), np.bitwise_count(own & ~letters))
        close = np.flatnonzero(apart <= most)
        near = close[np.abs(lengths[close] - length) <= most].tolist()
        keys = [self._keys[form] for form in near]
        for _, distance, at in process.extract(
            key, keys, scorer=OSA.distance, score_cutoff=most, limit=None
        ):
            yield int(distance), near[at]

    def alike(self, text: str) -> list[list[int]]:
        """The ids of the forms that sound like `text`, then of those one slip away, then two."""
        if not len(self):
            return []
        language, compiled = self._customs.language, self.vocabulary.compiled
        sounds = [language.encode(v.replace(PAUSE, "")) for v in pronounce([text], language)[0]]
        trie = compiled.sounds.trie
        nodes = np.array([node for sound in sounds if (node := trie.find(sound))], np.int64)
        tiers: list[list[int]] = [
            compiled.sound_owners[trie.strings_at(nodes)[0]].tolist(),
            [],
            [],
        ]
        for distance, form in self._slips(self._customs.key(text)):
            tiers[max(1, distance)].append(form)
        priors, seen = self.vocabulary.log_priors, {self._customs.key(text)}
        for tier in tiers:
            new = {form for form in tier if self._keys[form] not in seen}
            tier[:] = sorted(new, key=lambda form: (-priors[form], form))[:_MOST_ALIKE]
            seen.update(self._keys[form] for form in tier)
        return [self.form_ids[tier].tolist() for tier in tiers]

    def warm(self) -> None:
        """Do now the work that the first keystroke would wait for."""
        if len(self) and "_outlines" not in vars(self):
            self.alike(self._sorted[0][-1])

    def place_of(self, text: str) -> int | None:
        """Where it is in `forms`."""
        (keys, order), key = self._sorted, self._customs.key(text)
        return int(order[at]) if keys[(at := bisect_left(keys, key)) : at + 1] == [key] else None

    @cached_property
    def _by_form(self) -> tuple[Indices, Indices]:
        order = np.argsort(self._form, kind="stable")
        return order, np.searchsorted(self._form[order], np.arange(len(self.forms) + 1))

    def meant_by(self, form: int) -> tuple[Indices, Weights]:
        """The places of the names that may be said in this form, and how often each is."""
        order, starts = self._by_form
        rows = order[starts[form] : starts[form + 1]]
        return self._name[rows], self._shares[rows]

    def form_of(self, text: str) -> str | None:
        """As `forms` writes it."""
        return None if (place := self.place_of(text)) is None else self.forms[place]

    def _said_as(self, text: str) -> tuple[int, ...]:
        """The ids of this form, and of those that sound the same."""
        form = self.form_of(text)
        return tuple(self.form_ids[self.vocabulary.homophones(form)].tolist()) if form else ()

    def by_name(self, forms: Mapping[str, float]) -> Weights:
        """For each name, the greatest value among the given forms of it."""
        values, own = np.zeros(len(self.forms)), np.zeros(len(self))
        for text, value in forms.items() if len(self) else ():
            if (place := self.vocabulary.number(text)) is not None:
                values[place] = value
        rows = np.flatnonzero(values[self._form])
        np.maximum.at(own, self._name[rows], values[self._form[rows]])
        return own

    def placed(self, counted: Sequence[Sequence[int]]) -> Counts:
        """From pairs of an id and a count."""
        ids, counts = np.fromiter(chain.from_iterable(counted), np.int64).reshape(-1, 2).T
        places, rows = np.unique(self.places(ids), return_inverse=True)
        return Counts(
            places[places >= 0].astype(np.int32),
            np.bincount(rows, counts)[places >= 0].astype(np.float32),
        )

    @cached_property
    def everyone(self) -> Counts:
        return Counts(np.arange(len(self)), self.counts)

    def spread(self, counts: Counts) -> Weights:
        """A count for every name."""
        return np.bincount(*counts, len(self)).astype(np.float64)

    def completions(
        self, prefix: str, counts: Weights, limit: int, forgiving: bool = True
    ) -> Indices:
        """Places: of the name typed in full, then of those that start so, or else are alike."""
        keys, order = self._sorted
        key, marked = self._customs.key(prefix), np.zeros(len(self.forms))
        marked[order[bisect_left(keys, key) : bisect_left(keys, key + "\U0010ffff")]] = 1
        if (own := self.place_of(prefix)) is not None:
            marked[own] = 1e30
        weights = self.to_names(marked) * counts
        if key and forgiving and not weights.any():
            for rank, ids in enumerate(self.alike(prefix)):
                marked[np.searchsorted(self.form_ids, ids)] = 1e-3**rank
            weights = self.to_names(marked) * counts
        found = np.flatnonzero(weights)
        if len(found) > limit:
            found = found[np.argpartition(-weights[found], limit)[:limit]]
        return found[np.argsort(-weights[found], kind="stable")]
