"""The ways to read one turn: as a sentence that was said or typed, or as a spelled surname."""

from collections.abc import Mapping
from math import inf, log
from typing import TYPE_CHECKING

from idas.switchboard.belief import Belief, slots_in
from idas.switchboard.grammar import Grammar
from idas.switchboard.parser import Phrase, best_paths
from idas.switchboard.roster import NAMES, STRANGE
from idas.switchboard.typed import typed_graph
from idas.switchboard.word_graph import Arc

if TYPE_CHECKING:
    from idas.recognition.hearing import Heard
    from idas.recognition.recognizer import Recognizer

_TYPED_BEAM, _SPOKEN_BEAM = 40.0, 12.0
_VERIFIED = 50  # Sentences.
# A name may fit this much worse than free phones do. Past that, a lone one is confirmed. Beside
# another, said now or earlier, half of the excess is taken from the log odds of being sure.
_MISFIT, _BESIDE_ANOTHER = 3.5, 0.5
_SPELLED = 0.5  # The confidence from which an answer is taken for letters.


def typed(text: str, grammar: Grammar, belief: Belief, opening: str) -> list[Phrase]:
    graph = typed_graph(text, grammar, belief)
    return best_paths(graph, grammar, belief.gain, opening, _TYPED_BEAM, _VERIFIED)


def spoken(
    heard: "Heard", recognizer: "Recognizer", grammar: Grammar, belief: Belief, opening: str
) -> list[Phrase]:
    from idas.switchboard.spoken import Utterance  # Typed requests start sooner without it.

    utterance = Utterance(heard, recognizer.bundle)
    graph = utterance.graph(grammar, belief)
    if not (paths := best_paths(graph, grammar, belief.gain, opening, _SPOKEN_BEAM, _VERIFIED)):
        return []
    fits = utterance.verified([path.arcs for path in paths]).tolist()
    paths = [
        path._replace(score=path.score + fit - sum(arc.fit for arc in path.arcs))
        for path, fit in zip(paths, fits, strict=True)
    ]
    # No other entry may come near Anderson, and yet the caller may have said Henderson.
    best = max(paths, key=lambda path: path.score + belief.gain(slots_in(path.attributes)))
    names = [arc for arc in best.arcs if arc.kind in NAMES]
    own, *freed = utterance.verified([best.arcs, *(utterance.freed(best.arcs, n) for n in names)])
    if (excess := float(max(freed, default=own) - own) - _MISFIT) <= 0:
        return paths
    doubt = _BESIDE_ANOTHER * excess if len(names) > 1 or dict(belief.known).keys() & NAMES else inf
    return [path._replace(doubt=doubt) for path in paths]


def surnames(chances: Mapping[str, float]) -> list[Phrase]:
    """What the chances leave is for a name that is not listed."""
    every = {**chances, STRANGE: max(1e-3, 1 - sum(chances.values()))}
    return [
        Phrase(log(chance), 1, (("surname", name),), (Arc(0, 1, "surname", name, 0.0, 0.0),))
        for name, chance in every.items()
        if chance > 0
    ]


def spelled(heard: "Heard", recognizer: "Recognizer", belief: Belief) -> list[Phrase]:
    """None if it does not sound like any listed surname's letters."""
    result = recognizer.spell(heard, belief.roster.indexes["surname"].vocabulary)
    chances = {candidate.name: candidate.probability for candidate in result.candidates}
    return surnames(chances) if sum(chances.values()) >= _SPELLED else []


def keyed(keys: str, belief: Belief) -> list[Phrase]:
    index = belief.roster.indexes["surname"]
    names = index.vocabulary.compiled.keypad.match(keys, paused=True).names[:_VERIFIED]
    counts = {name: belief.apart((("surname", name),)) for name in names}
    return surnames({name: count / sum(counts.values()) for name, count in counts.items()})
