"""From a word graph to a concept graph, and the best paths through that."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from heapq import nlargest
from math import inf
from typing import NamedTuple

from idas.switchboard.belief import NOT, slots_in
from idas.switchboard.grammar import END, FILLER, Attributes, Branch, Grammar
from idas.switchboard.roster import NAMES, STRANGE, Slots
from idas.switchboard.word_graph import NOISE, PAUSE, STRANGER, WORD, Arc, WordGraph, through

_Gain = Callable[[Attributes], float]
_CELL, _STATES = 30, 40  # Phrases kept for one symbol between two points; paths kept at a point.
_USUAL_STEP = -1.5  # In the concept bigram.
_FADING = 1.0  # What is hoped for may not be possible, so less is asked at each point.
_CORRECTING = "no"  # The concept after which a name replaces an earlier one.
_REQUESTS = "connect", "service"
_NAME_GOES_ON = "person", "want", "no"  # After others, an unknown word is no part of a name.


class Phrase(NamedTuple):
    """A stretch of the request as one symbol or, from point 0, as a sequence of concepts."""

    score: float
    end: int
    attributes: Attributes = ()
    arcs: tuple[Arc, ...] = ()
    rules: tuple[tuple[str, str], ...] = ()
    concepts: tuple[str, ...] = ()
    fillers: tuple[Arc, ...] = ()
    doubt: float = 0.0  # What a poor fit of its names takes from the log odds of being sure.


def _renamed(attributes: Attributes, name: str) -> Attributes:
    return tuple((name + own, value) for own, value in attributes) if name else attributes


class _Chart:
    """Top down, with every symbol's phrases from every point remembered."""

    def __init__(self, graph: WordGraph, grammar: Grammar, gain: _Gain, beam: float) -> None:
        self._grammar, self._gain, self._beam = grammar, gain, beam
        self._words: list[list[Arc]] = [[] for _ in range(graph.points)]
        self._names: dict[tuple[int, str], list[Arc]] = defaultdict(list)
        for arc in graph.arcs:
            if arc.kind == WORD:
                self._words[arc.start].append(arc)
            for kind in NAMES[:2] if arc.kind == STRANGER else [arc.kind]:
                self._names[arc.start, kind].append(arc)
        starts, ends = [a.start for a in graph.arcs], [a.end for a in graph.arcs]
        self._before, self._after = through(
            graph.points, starts, ends, [a.fit + a.prior for a in graph.arcs]
        )
        self._phrases: dict[tuple[str, int], list[Phrase]] = {}

    def _grow(self, branch: Branch, so_far: Phrase, floor: float) -> Iterator[Phrase]:
        score, at, attributes, arcs, rules, _, _, _ = so_far
        for share, constants, rule in branch.endings:
            yield Phrase(score + share, at, attributes + constants, arcs, (*rules, rule))
        for arc in self._words[at] if branch.words else ():
            following = branch.words.get(arc.text)
            if following and score + arc.fit + self._after[arc.end] >= floor:
                longer = Phrase(score + arc.fit, arc.end, attributes, (*arcs, arc), rules)
                yield from self._grow(following, longer, floor)
        for (kind, name), following in branch.lists.items():
            for arc in self._names.get((at, kind), ()):
                if (total := score + arc.fit + arc.prior) + self._after[arc.end] >= floor:
                    named = (*attributes, (name or kind, arc.text))
                    longer = Phrase(total, arc.end, named, (*arcs, arc), rules)
                    yield from self._grow(following, longer, floor)
        for (symbol, name), following in branch.symbols.items():
            for part in self.phrases(symbol, at):
                if score + part.score + self._after[part.end] < floor:
                    continue
                named = attributes + _renamed(part.attributes, name)
                longer = Phrase(
                    score + part.score, part.end, named, arcs + part.arcs, rules + part.rules
                )
                yield from self._grow(following, longer, floor)

    def promise(self, phrase: Phrase) -> float:
        return phrase.score + self._gain(phrase.attributes)

    def _best(self, cell: dict[Attributes, Phrase]) -> Iterable[Phrase]:
        return nlargest(_CELL, cell.values(), self.promise) if len(cell) > _CELL else cell.values()

    def phrases(self, symbol: str, start: int) -> list[Phrase]:
        if (symbol, start) not in self._phrases:
            floor = self._after[0] - self._before[start] - self._beam
            cells: dict[int, dict[Attributes, Phrase]] = defaultdict(dict)
            root, reachable = self._grammar.roots[symbol], self._after[start] >= floor
            for phrase in self._grow(root, Phrase(0.0, start), floor) if reachable else ():
                rival = cells[phrase.end].get(phrase.attributes)
                if rival is None or phrase.score > rival.score:
                    cells[phrase.end][phrase.attributes] = phrase
            self._phrases[symbol, start] = [p for cell in cells.values() for p in self._best(cell)]
        return self._phrases[symbol, start]


def concept_graph(
    graph: WordGraph, grammar: Grammar, gain: _Gain, beam: float
) -> list[list[tuple[float, Phrase]]]:
    """The arcs that leave each point.

    Each is a concept, or else the best filler between its two points. With it comes the best score
    from its start to the end, and the best arcs are first.
    """
    chart, fillers = _Chart(graph, grammar, gain, beam), dict[tuple[int, int], Phrase]()
    for arc in graph.arcs:
        rival, score = fillers.get((arc.start, arc.end)), arc.fit + arc.prior
        if arc.kind in (WORD, NOISE, PAUSE) and (rival is None or score > rival.score):
            filler = Phrase(score, arc.end, (), (arc,), (), (FILLER,), (arc,))
            fillers[arc.start, arc.end] = Phrase(score, arc.end) if arc.kind == PAUSE else filler
    arcs = [(start, filler, filler.score) for (start, _), filler in fillers.items()]
    arcs += [
        (start, phrase._replace(concepts=(concept,)), chart.promise(phrase) + _USUAL_STEP)
        for start in range(graph.points - 1)
        for concept in grammar.concepts
        for phrase in chart.phrases(concept, start)
    ]
    starts, phrases, scores = zip(*arcs, strict=True)
    _, after = through(graph.points, starts, [phrase.end for phrase in phrases], scores)
    leaving: list[list[tuple[float, Phrase]]] = [[] for _ in range(graph.points)]
    for start, phrase, score in sorted(arcs, key=lambda arc: -arc[2] - after[arc[1].end]):
        leaving[start].append((score + after[phrase.end], phrase))
    return leaving


def _merged(old: Attributes, new: Attributes, last: str) -> Attributes | None:
    """None if they disagree, unless the caller is correcting a slip: "Helen, no, Peter"."""
    merged = dict(old)
    apart = last not in _NAME_GOES_ON and not merged.keys().isdisjoint(NAMES)
    # Nor is one that comes before the request itself: "Lemme speak to Ann".
    preamble = last in _REQUESTS and STRANGE in map(merged.get, NAMES)
    for name, value in new:
        if name in merged and name in NAMES and last == _CORRECTING:
            merged[NOT + name] = merged[name]
        elif name in NAMES and (name in merged or preamble or (apart and value == STRANGE)):
            return None
        if name not in NAMES and merged.get(name, value) != value:
            return None
        merged[name] = value
    return tuple(sorted(merged.items()))


_State = tuple[str, Attributes]  # The latest concept, and the meaning so far.
_Trail = tuple[Phrase, "_Trail"] | None  # The latest arc first.


def _whole(score: float, meaning: Attributes, trail: _Trail) -> Phrase:
    steps: list[Phrase] = []
    while trail:
        steps, trail = [trail[0], *steps], trail[1]
    _, ends, _, *parts, _ = zip(*steps, strict=True)
    arcs, rules, concepts, fillers = (sum(part, ()) for part in parts)
    return Phrase(score, ends[-1], meaning, arcs, rules, concepts, fillers)


def best_paths(
    graph: WordGraph,
    grammar: Grammar,
    gain: Callable[[Slots], float],
    opening: str,
    beam: float,
    most: int,
) -> list[Phrase]:
    """The best path for each of the `most` best meanings, and the best that names nobody.

    They are ranked with the gain, which their scores leave out. `opening` is the bigram's row for
    the first concept, and stands first among the concepts.
    """
    if not graph.arcs:
        return []
    by_slots = cache(gain)
    gained = cache(lambda attributes: by_slots(slots_in(attributes)))
    leaving = concept_graph(graph, grammar, gained, beam)
    reached: list[dict[_State, tuple[float, _Trail]]] = [{} for _ in leaving]
    reached[0][opening, ()] = 0.0, (Phrase(0.0, 0, concepts=(opening,)), None)
    # The best that a path through each point can hope for. Those far below it are not followed.
    hope = -inf
    for point, arcs in enumerate(leaving):
        here = reached[point]
        ranked = nlargest(_STATES, ((own[0] + gained(s[1]), s) for s, own in here.items()))
        if not ranked or not arcs:
            continue
        hope = max(hope - _FADING, ranked[0][0] + arcs[0][0])
        for rank, (promise, (last, meaning)) in enumerate(ranked):
            (score, trail), bigram = here[last, meaning], grammar.bigram[last]
            for outlook, arc in arcs:
                if promise + outlook < hope - beam and (
                    rank or arc.concepts not in ((), (FILLER,))
                ):
                    if rank:
                        break
                    continue  # The best path can always go on as a filler.
                merged = _merged(meaning, arc.attributes, last) if arc.attributes else meaning
                if merged is None:
                    continue
                state = arc.concepts[0] if arc.concepts else last, merged
                total = score + arc.score + (bigram[state[0]] if arc.concepts else 0)
                if state not in reached[arc.end] or total > reached[arc.end][state][0]:
                    reached[arc.end][state] = total, (arc, trail)
    meanings: dict[Attributes, tuple[float, _Trail]] = {}
    for (last, meaning), (score, trail) in reached[-1].items():
        if (total := score + grammar.bigram[last][END]) > meanings.get(meaning, (-inf,))[0]:
            meanings[meaning] = total, trail
    best = sorted(meanings, key=lambda meaning: -meanings[meaning][0] - gained(meaning))
    kept = [*best[:most], *[meaning for meaning in best[most:] if not slots_in(meaning)][:1]]
    return [_whole(meanings[meaning][0], meaning, meanings[meaning][1]) for meaning in kept]
