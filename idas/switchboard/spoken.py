"""Speech as a word graph, and the verification of whole sentences that were found in it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice

import numpy as np

from acoustic.audio import Matrix
from acoustic.graphs import phone_loop
from acoustic.mixtures import Indices
from acoustic.topology import SILENCE, phone_states
from idas.recognition.bundle import Bundle
from idas.recognition.evidence import Evidence, verify
from idas.recognition.hearing import Heard
from idas.recognition.sounds import Sounds, cached_sounds
from idas.switchboard.belief import Belief
from idas.switchboard.grammar import Grammar, common_words
from idas.switchboard.roster import NAMES, STRANGE
from idas.switchboard.word_graph import NOISE, STRANGER, WORD, Arc, WordGraph, through
from lexicon.spotting import spot
from lexicon.trie import WeightedTrie

_COMMON_WORDS = 4000
_LOOP_COST = 1.0  # Low, so that the loop marks every point at which a word may end.
_LONG_PHONE, _PAUSE = 7, 5  # Frames. A phone this long may be two: "Mike Clark".
_PHONE_COST = 3.2  # Of a sound that is no word.
_STRANGER_START, _STRANGER_COST = 1.0, 2.7  # Of a name that is in no list, and of each phone in it.
_STRANGER_PHONES = range(2, 13)
_STRANGER_SPANS, _JOINED = 4, 6
_SPOTTING_BEAM, _GRAPH_BEAM = 14.0, 16.0
_AT_A_POINT = 40  # Entries of one list that may end there.
_MOST_ARCS, _PLACES = 70, 3  # Of one list, and of one entry.
_IN_A_PHRASE = -3.0  # About the log probability of a word of the grammar in its place.


@dataclass(frozen=True, eq=False)
class _List:
    kind: str
    texts: Sequence[str]
    sounds: Sounds
    owners: Indices  # The text of each pronunciation.
    priors: Matrix
    expected: Matrix  # The priors that guide the search.

    @cached_property
    def tree(self) -> WeightedTrie:
        return self.sounds.trie.weighted(self.expected[self.owners])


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
        lists.append(_List(WORD, list(table), sounds, sounds.forms, priors, expected))
    return tuple(lists)


def _name_lists(belief: Belief) -> Iterator[_List]:
    for kind, index in belief.roster.indexes.items():
        compiled = index.vocabulary.compiled
        priors = np.log(belief.expected[kind] + 1e-30).astype(np.float32)
        owners = compiled.owners[compiled.sounds.forms]
        yield _List(kind, index.forms, compiled.sounds, owners, priors, priors)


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
        self._credit = np.r_[0, np.cumsum(entered > 0) * _PHONE_COST].astype(np.float32)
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

    def _spotted(self, own: _List) -> tuple[Indices, Indices, Indices, Matrix]:
        """Pronunciations, with their starts, ends and fits."""
        search = self._bundle.costs, self._points, self._credit, _AT_A_POINT, _SPOTTING_BEAM
        nodes, starts, ends, fits = spot(own.tree, self._scores, *search)
        rows, places = own.sounds.trie.strings_at(nodes)
        return rows, starts[places], ends[places], fits[places]

    def graph(self, grammar: Grammar, belief: Belief) -> WordGraph:
        lists, points = [*word_lists(grammar), *_name_lists(belief)], len(self._points)
        spotted = [self._spotted(own) for own in lists]
        scores = [
            fits + own.expected[own.owners[rows]]
            for own, (rows, _, _, fits) in zip(lists, spotted, strict=True)
        ]
        steps = np.arange(points - 1)
        before, after = map(
            np.array,
            through(
                points,
                np.concatenate([steps, *(found[1] for found in spotted)]).tolist(),
                np.concatenate([steps + 1, *(found[2] for found in spotted)]).tolist(),
                np.concatenate([-np.diff(self._credit[self._points]), *scores]).tolist(),
            ),
        )
        arcs, spans = list(self._noises()), set[tuple[int, int]]()
        for own, (rows, starts, ends, fits), score in zip(lists, spotted, scores, strict=True):
            shortfall = after[0] - (before[starts] + score + after[ends])
            order = np.argsort(shortfall)[: int((shortfall < _GRAPH_BEAM).sum())]
            columns = rows, own.owners[rows], starts, ends, fits
            uses, taken = Counter[int](), set[tuple[int, ...]]()
            for row, owner, start, end, fit in zip(
                *(column[order].tolist() for column in columns), strict=True
            ):
                if uses[owner] < _PLACES and (owner, start, end) not in taken:
                    uses[owner] += 1
                    taken.add((owner, start, end))
                    phones = own.sounds[row].tobytes().replace(b"\0", b"")
                    prior = float(own.priors[owner])
                    arcs.append(Arc(start, end, own.kind, own.texts[owner], fit, prior, phones))
                    if own.kind in NAMES and len(taken) <= _STRANGER_SPANS:
                        spans.add((start, end))
                    if len(taken) == _MOST_ARCS:
                        break
        # A name that is not listed may lie where a listed one seems to, or across the best words.
        joints = np.flatnonzero(before + after > after[0] - 1e-3).tolist()
        spans.update((a, b) for n, a in enumerate(joints) for b in joints[n + 1 : n + 1 + _JOINED])
        return WordGraph(points, [*arcs, *self._strangers(sorted(spans))])

    def verified(self, sentences: Sequence[Sequence[Arc]]) -> Matrix:
        """Each sentence's fit by all the models, with contexts across words, as fusion weighs it."""
        phones = [
            np.frombuffer(
                b"".join(a.phones + b"\0" * bool(self._paused[a.end]) for a in arcs).strip(b"\0"),
                np.uint8,
            )
            for arcs in sentences
        ]
        fits = np.array([sum(arc.fit for arc in arcs) for arcs in sentences], np.float32)
        none = np.zeros(0, np.int64)
        evidence = Evidence(none, none, none, phones, fits, {"preselector": fits}, {})
        verify(self._heard, evidence, self._bundle.acoustic)
        weights = self._bundle.calibration.verified.choice
        return np.sum([weights[name] * own for name, own in evidence.features.items()], axis=0)
