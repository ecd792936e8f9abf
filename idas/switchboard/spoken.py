"""Speech as a word graph, and the verification of whole sentences that were found in it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np

from acoustic.audio import Matrix
from acoustic.graphs import phone_loop
from acoustic.mixtures import Indices
from acoustic.topology import SILENCE, Phones, phone_states
from idas.recognition.bundle import Bundle
from idas.recognition.evidence import Evidence, verify
from idas.recognition.hearing import Heard
from idas.recognition.sounds import Sounds, cached_sounds
from idas.switchboard.belief import Belief
from idas.switchboard.grammar import Grammar, common_words
from idas.switchboard.roster import NAMES, STRANGE, Roster
from idas.switchboard.word_graph import NOISE, STRANGER, WORD, Arc, WordGraph, through
from lexicon.spotting import spot
from lexicon.trie import WeightedTrie

_COMMON_WORDS = 4000
_LOOP_COST = 1.0  # Low, so that the loop marks every point at which a word may end.
_LONG_PHONE, _PAUSE = 7, 5  # Frames. A phone this long may be two: "Mike Clark".
_PHONE_COST = 3.4  # Of a sound that is no word.
_STRANGER_START, _STRANGER_COST = 1.0, 3.2  # Of a name that is in no list, and of each phone in it.
_CREDIT = 2.2  # A phone's cost in spotting, where more would stretch words over their neighbours.
_STRANGER_PHONES = range(2, 13)
_STRANGER_SPANS, _JOINED = 4, 6
_SPOTTING_BEAM, _PARTNER_BEAM, _GRAPH_BEAM = 11.0, 14.0, 14.0
_AT_A_POINT = 40  # Entries of one list that may end there.
_MOST_ARCS, _PLACES = 70, 3  # Of one list, and of one entry.
_SHARING, _SHARED = 25, 1.5  # The best arcs of a list may start a phone late, at this cost.
_LEADERS, _PARTNERS = 24, 30  # The arcs of one name whose partners are sought, and of those.
_IN_A_PHRASE = -3.0  # About the log probability of a word of the grammar in its place.


@dataclass(frozen=True, eq=False)
class _List:
    kind: str
    texts: Sequence[str]
    sounds: Sounds
    owners: Indices  # The text of each pronunciation.
    priors: Matrix
    expected: Matrix  # The priors that guide the search.
    most: int = _MOST_ARCS
    beam: float = _SPOTTING_BEAM

    @cached_property
    def tree(self) -> WeightedTrie:
        return self.sounds.trie.weighted(self.expected[self.owners])


@dataclass(frozen=True)
class _Spotted:
    """Pronunciations from one list, each between two points."""

    source: _List
    rows: Indices
    starts: Indices
    ends: Indices
    fits: Matrix
    scores: Matrix  # With the expected priors.

    def arcs(self, before: Matrix, after: Matrix, best: float) -> list[Arc]:
        """Those on the best paths, best first, with each entry in a few places only."""
        own, uses, taken = self.source, Counter[int](), dict[tuple[int, int, int], Arc]()
        shortfall = best - (before[self.starts] + self.scores + after[self.ends])
        order = np.argsort(shortfall)[: int((shortfall < _GRAPH_BEAM).sum())]
        columns = self.rows, own.owners[self.rows], self.starts, self.ends, self.fits
        for row, owner, start, end, fit in zip(*(c[order].tolist() for c in columns), strict=True):
            if len(taken) == own.most:
                break
            if uses[owner] < _PLACES and (owner, start, end) not in taken:
                uses[owner] += 1
                phones = own.sounds[row].tobytes().replace(b"\0", b"")
                arc = Arc(
                    start, end, own.kind, own.texts[owner], fit, own.priors.item(owner), phones
                )
                taken[owner, start, end] = arc
        return list(taken.values())


@lru_cache(8)
def word_lists(grammar: Grammar) -> tuple[_List, ...]:
    """The grammar's words, and the commonest of the rest."""
    language, own = grammar.language, grammar.words
    common = {k: w for k, (w, _) in islice(common_words(language).items(), _COMMON_WORDS)}
    others = {key: word for key, word in common.items() if key not in own}
    lists = []
    for table, sounds in (
        (own, Sounds.of(list(own.values()), language, given=grammar.data["sounds"])),
        (others, cached_sounds(list(others.values()), language, "")),
    ):
        priors = np.array([grammar.fillers[key] for key in table], np.float32)
        expected = np.maximum(priors, _IN_A_PHRASE) if table is own else priors
        most = _MOST_ARCS * (2 if table is own else 1)
        lists.append(_List(WORD, list(table), sounds, sounds.forms, priors, expected, most))
    return tuple(lists)


def _name_lists(belief: Belief) -> Iterator[_List]:
    for kind, index in belief.roster.indexes.items():
        compiled = index.vocabulary.compiled
        priors = np.log(belief.expected[kind] + 1e-30).astype(np.float32)
        yield _List(kind, index.forms, compiled.sounds, compiled.sound_owners, priors, priors)


class Utterance:
    """Words may start and end only where a free phone loop changes phone."""

    def __init__(self, heard: Heard, bundle: Bundle) -> None:
        self._heard, self._bundle = heard, bundle
        frames, _, units = heard.preselector.shape
        by_state = np.empty((frames, phone_states(units).max() + 1), np.float32)
        by_state[:, phone_states(units).T] = heard.preselector
        loop = phone_loop(units, _LOOP_COST)
        path = loop.states[loop.best_path(by_state)[1]]
        self._scores = heard.preselector - by_state[np.arange(frames), path][:, None, None]
        starts = np.flatnonzero((np.diff(path, prepend=-1) != 0) & (path % 2 == 1))
        lengths = np.add.reduceat(path != SILENCE, starts) if len(starts) else starts
        middles = (starts + lengths // 2)[lengths >= _LONG_PHONE]
        self._points = np.unique(np.r_[0, starts[1:], middles, frames])
        entered = np.zeros(frames, np.uint8)
        entered[starts] = (path[starts] + 1) // 2
        self._credit = np.r_[0, np.cumsum(entered > 0) * _CREDIT].astype(np.float32)
        spans = zip(self._points, self._points[1:], strict=False)
        self._phones = [entered[a:b][entered[a:b] > 0].tobytes() for a, b in spans]
        quiet = np.r_[0, np.cumsum(path == SILENCE)]
        self._paused = np.r_[False, np.diff(quiet[self._points]) >= _PAUSE]

    def _noises(self) -> Iterator[Arc]:
        for start, phones in enumerate(self._phones):
            yield Arc(start, start + 1, NOISE, "", 0.0, -_PHONE_COST * len(phones), phones)

    def _strangers(self, spans: Iterable[tuple[int, int]]) -> Iterator[Arc]:
        for start, end in spans:
            if len(name := b"".join(self._phones[start:end])) in _STRANGER_PHONES:
                cost = _STRANGER_COST * len(name) + _STRANGER_START
                yield Arc(start, end, STRANGER, STRANGE, 0.0, -cost, name)

    def _spotted(self, own: _List, openings: Indices | None = None) -> _Spotted:
        search = self._bundle.costs, self._points, self._credit, _AT_A_POINT, own.beam
        nodes, starts, ends, fits = spot(own.tree, self._scores, *search, openings)
        rows, at = own.sounds.trie.strings_at(nodes)
        scores = fits[at] + own.expected[own.owners[rows]]
        return _Spotted(own, rows, starts[at], ends[at], fits[at], scores)

    def _partners(
        self, own: _List, others: Sequence[Arc], roster: Roster, before: Matrix, after: Matrix
    ) -> list[Arc]:
        """The surnames that are listed with these first names, right after them; or the reverse.

        A name that is said unusually is lost among its neighbours unless it is sought.
        """
        chances, beside = np.zeros(len(roster)), np.full(len(before), -np.inf)
        follows = own.kind == "surname"
        for arc in others:
            match, score = roster.match(((arc.kind, arc.text),)), arc.fit + arc.prior
            shortfall = after[0] - (before[arc.start] + score + after[arc.end])
            chances[match.rows] += np.exp(-shortfall / 2) * match.shares / (match.shares.sum() or 1)
            if follows:
                beside[arc.end] = max(beside[arc.end], before[arc.start] + score)
            else:
                beside[arc.start] = max(beside[arc.start], score + after[arc.end])
        if not chances.any():
            return []
        with np.errstate(divide="ignore"):
            expected = np.log(roster.form_chances(own.kind, chances / chances.sum()))
        sought = replace(
            own, expected=expected.astype(np.float32), most=_PARTNERS, beam=_PARTNER_BEAM
        )
        if follows:
            openings = np.flatnonzero(beside > -np.inf)
            return self._spotted(sought, openings).arcs(beside, after, after[0])
        return self._spotted(sought).arcs(before, beside, after[0])

    def graph(self, grammar: Grammar, belief: Belief) -> WordGraph:
        names, points = {own.kind: own for own in _name_lists(belief)}, len(self._points)
        spotted = list(map(self._spotted, (*word_lists(grammar), *names.values())))
        arcs = list(self._noises())
        steps = [(arc.start, arc.end, arc.prior) for arc in arcs]
        for own in spotted:
            steps += zip(own.starts.tolist(), own.ends.tolist(), own.scores.tolist(), strict=True)
        before, after = map(np.array, through(points, *zip(*steps, strict=True)))
        found = [own.arcs(before, after, after[0]) for own in spotted]
        leaders = [arc for own in found for arc in own[:_LEADERS] if arc.kind in NAMES]
        for kind in filter(names.__contains__, NAMES[:2]):
            others = [arc for arc in leaders if arc.kind != kind]
            found.append(self._partners(names[kind], others, belief.roster, before, after))
        for best in found:
            # Only a word's best start is known, and it may share a phone with the word before.
            late = (a._replace(start=a.start + 1, fit=a.fit - _SHARED) for a in best[:_SHARING])
            arcs += [*best, *(arc for arc in late if arc.end - arc.start > 1)]
        # A name that is not listed may lie where a listed one seems to, or across the best words.
        spans = {arc[:2] for own in found for arc in own[:_STRANGER_SPANS] if arc.kind in NAMES}
        joints = np.flatnonzero(before + after > after[0] - 1e-3).tolist()
        spans.update((a, b) for n, a in enumerate(joints) for b in joints[n + 1 : n + 1 + _JOINED])
        return WordGraph(points, [*dict.fromkeys(arcs), *self._strangers(sorted(spans))])

    def _sounded(self, arcs: Sequence[Arc]) -> Phones:
        """A phone that ends one word and starts the next is said once."""
        phones = b""
        for arc in arcs:
            phones = phones.removesuffix(arc.phones[:1]) + arc.phones
            phones += b"\0" * bool(self._paused[arc.end])
        return np.frombuffer(phones.strip(b"\0"), np.uint8)

    def freed(self, arcs: Sequence[Arc], name: Arc) -> list[Arc]:
        """The sentence with the loop's own phones in place of that name."""
        free = name._replace(fit=0.0, phones=b"".join(self._phones[name.start : name.end]))
        return [free if arc is name else arc for arc in arcs]

    def verified(self, sentences: Sequence[Sequence[Arc]]) -> Matrix:
        """Each sentence's fit by all the models, with contexts across words, fused as usual."""
        phones = list(map(self._sounded, sentences))
        fits = np.array([sum(arc.fit for arc in arcs) for arcs in sentences], np.float32)
        none = np.zeros(0, np.int64)
        evidence = Evidence(none, none, none, phones, fits, {"preselector": fits}, {})
        verify(self._heard, evidence, self._bundle.acoustic)
        weights = self._bundle.calibration.verified.choice
        scores = [weights[name] * own for name, own in evidence.features.items()]
        return np.sum(scores, axis=0)
