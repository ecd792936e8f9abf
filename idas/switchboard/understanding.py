"""What a turn means: its readings, weighed against the directory and the history."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile
from math import exp, expm1, inf

import numpy as np

from idas.switchboard.belief import NOT, Belief, slots_in
from idas.switchboard.grammar import FILLER, Grammar
from idas.switchboard.parser import Phrase
from idas.switchboard.roster import NAMES, SLOTS, STRANGE, Slots
from idas.switchboard.word_graph import NOISE, STRANGER, WORD, Arc
from lexicon.text import fold

_CUES = {(cue, named) for cue in ("connect", "want") for named in ("person", "unit")}
# The words outside any concept that a plain request may have, with one item and with more. Beyond
# them, the name may be only mentioned. A request asks outright, or hints, or is a bare name.
_OUTRIGHT, _HINTED, _BARE = (3.1, 8.0), (1.1, 4.6), (0.6, 1.1)
_PREDICATE = 1.2  # What a word after a bare name adds, as it may say something about that person.
_NO_CALL = {"question", "mention", "restart"}  # With these flags, a call may not be what is wanted.
_CHATTER = 2.5  # With this many more, speech is chatter: a long sentence always has a name in it.
_PHONES_A_WORD = 4
_SLIP = -4.5  # A typed name that fits worse than this is a guess.
# Offering a wrong name costs a turn, and calling one costs more. So before a listing counts as
# sure, each phone of a name that is in no list is made this much likelier, up to so many phones.
_CAUTION, _LONG_NAME = 0.7, 6
_NEGLIGIBLE = 1e-7


@dataclass(frozen=True)
class Understanding:
    belief: Belief  # If the turn named someone.
    best: Phrase = field(default_factory=lambda: Phrase(0.0, 0))
    flags: dict[str, float] = field(default_factory=dict)  # Each one's probability.
    named: float = 0.0  # The probability that it named someone, listed or not.
    plain: float = 0.0  # That it asked plainly for the likeliest listing.
    words: str = ""
    chance: float = 0.0  # Of the best reading.
    for_a_person: bool = False  # It probably asks outright for a listed person.
    typed: bool = False


def _spare_words(filler: Arc, grammar: Grammar) -> float:
    if filler.kind == NOISE and not filler.text:
        return len(filler.phones) / _PHONES_A_WORD
    return 0.5 if filler.text in grammar.words else 1.0


def _excess(reading: Phrase, grammar: Grammar, informing: bool) -> float:
    """How many more spare words it has than a plain request may."""
    given = dict(reading.attributes)
    spare = [_spare_words(filler, grammar) for filler in reading.fillers]
    concepts = [concept for concept in reading.concepts if concept != "polite"]
    cued = concepts[-1:] == ["there"] or "errand" in concepts or _CUES & set(pairwise(concepts))
    # "Con" asks for a call only on its own, or in a request: "se casó con Ana Gil".
    weak = "weak" in given and "request" not in given and (FILLER, "connect") in pairwise(concepts)
    if weak and not informing:
        allowed = _BARE
    elif informing or (cued and given.keys() & {"connect", "request"}):
        allowed = _OUTRIGHT
    elif "request" in given or "connect" in takewhile(lambda own: own != "person", concepts):
        allowed = _HINTED
    else:
        allowed, end = _BARE, max((a.end for a in reading.arcs if a.kind in SLOTS), default=inf)
        spare += [_PREDICATE for filler in reading.fillers if filler.text and filler.start >= end]
    return sum(spare) - allowed[len(given.keys() & {*SLOTS, "title"}) > 1]


def _is_half_a_name(reading: Phrase, grammar: Grammar) -> bool:
    """A stray word beside a lone name may be the rest of a stranger's: "Kristin jackson"."""
    names = [arc for arc in reading.arcs if arc.kind in NAMES]
    if len(names) != 1 or not names[0].phones:
        return False
    name, strays = names[0], (f for f in reading.fillers if f.text and f.text not in grammar.words)
    if name.kind == "first_name":
        return any(stray.start == name.end for stray in strays)
    return any(stray.end == name.start for stray in strays)


def _owns_nothing(reading: Phrase, grammar: Grammar) -> bool:
    """Whoever seems to say just "Alexa's" may have said Alexis."""
    clitics = {fold(clitic, grammar.language) for clitic in grammar.data["clitics"]}
    names = sum(arc.kind in NAMES for arc in reading.arcs)
    opening = reading.concepts[:1] == ("request",) and "errand" not in reading.concepts
    return opening and names == 1 and any(a.phones and a.text in clitics for a in reading.arcs)


def _has_false_cue(reading: Phrase) -> bool:
    """A cue of one phone, after a noise, may be the end of a name: "[Ev]a María Pérez"."""
    arcs = reading.arcs
    return ("connect", "person") in pairwise(reading.concepts) and any(
        (noise.kind, cue.kind, len(cue.phones)) == (NOISE, WORD, 1) and name.kind in NAMES
        for noise, cue, name in zip(arcs, arcs[1:], arcs[2:], strict=False)
    )


def _is_doubtful(reading: Phrase, grammar: Grammar, informing: bool) -> bool:
    given = dict(reading.attributes)
    # With nothing yet to refuse, a "no" may be that of "no need to call Ann".
    negated = reading.concepts[:1] == ("request",) and "no" in given
    negated &= not any(name.startswith(NOT) for name in given)
    idle = _owns_nothing(reading, grammar)
    unwanted = not informing and (negated or idle or not _NO_CALL.isdisjoint(given))
    mistyped = any(a.kind in SLOTS and not a.phones and a.fit < _SLIP for a in reading.arcs)
    partial = _is_half_a_name(reading, grammar) or _has_false_cue(reading)
    return unwanted or mistyped or partial


def words_of(reading: Phrase, grammar: Grammar) -> str:
    """As text that `typed` can read again. What was not made out is shown as dots."""
    said = [
        grammar.written(arc.text) if arc.kind in (WORD, NOISE) and arc.text else arc.text or "…"
        for arc in reading.arcs
        if arc.text or arc.phones
    ]
    said = ["…" if word == STRANGE else word for word in said]
    kept = (word for before, word in pairwise(["", *said]) if word != "…" or before != "…")
    return " ".join(kept).replace(" '", "'")


def weigh(
    readings: Sequence[Phrase],
    grammar: Grammar,
    searched: Belief,
    held: Callable[[Phrase], Belief],
    informing: Callable[[Phrase], bool],
) -> Understanding:
    """`searched` gave the names their priors, and `held` is the belief that a reading leaves."""
    if not readings:
        return Understanding(searched)
    promises = [r.score + searched.gain(slots_in(r.attributes)) for r in readings]
    size, top = len(searched.roster), max(promises)
    chances, plain, missing, nameless = np.zeros(size), np.zeros(size), 0.0, 0.0
    flags: dict[str, float] = defaultdict(float)
    knowns: dict[Slots, float] = defaultdict(float)
    suspicion = 0.0
    best, most, before = readings[0], 0.0, searched
    for reading, promise in zip(readings, promises, strict=True):
        slots, weight, belief = slots_in(reading.attributes), exp(reading.score - top), searched
        if exp(promise - top) < _NEGLIGIBLE:
            continue
        excess = _excess(reading, grammar, informing(reading))
        spoken = any(arc.phones for arc in reading.arcs)
        if spoken and excess > _CHATTER:
            slots, weight = (), exp(promise - top)
        if slots:
            belief, weight = held(reading), weight / searched.apart(slots)
            heard = belief.restated(slots) if spoken else slots
            ways, absent = belief.explain(heard)
            is_plain = (
                heard == slots
                and excess <= 0
                and not _is_doubtful(reading, grammar, informing(reading))
            )
            for way in ways:
                chances[way.match.rows] += weight * way.match.shares
                plain[way.match.rows] += is_plain * weight * way.match.shares
                knowns[way.known] += weight * way.total
            missing += float(weight * absent)
            weight = float(weight * (absent + sum(way.total for way in ways)))
        else:
            nameless += weight
        strange = sum(len(a.phones) or _LONG_NAME for a in reading.arcs if a.kind == STRANGER)
        if any(value == STRANGE for _, value in slots):
            suspicion += weight * expm1(_CAUTION * min(strange, _LONG_NAME))
        for flag in {"no" if name.startswith(NOT) else name for name, _ in reading.attributes}:
            flags[flag] += weight
        if weight > most:
            best, most, before = reading, weight, belief
    named = float(chances.sum()) + missing
    total = named + nameless or 1.0
    known = max(knowns, key=knowns.__getitem__, default=())
    after = replace(before, chances=chances / (named or 1), missing=missing / (named or 1))
    sure = float(plain[chances.argmax()]) if size else 0.0
    against, sure = total + suspicion - sure, sure * exp(-best.doubt)
    return Understanding(
        replace(after, known=known, open_to_change=False),
        best,
        {flag: weight / total for flag, weight in flags.items()},
        named / total,
        sure / (sure + against) if sure else 0.0,
        words_of(best, grammar),
        most / total,
        bool(plain[~searched.roster.is_role].sum() > total / 2 and dict(known).keys() & NAMES),
    )
