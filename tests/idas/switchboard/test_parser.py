import json
import random
from itertools import product
from math import exp, log

import pytest

from idas.switchboard.belief import Belief
from idas.switchboard.grammar import Grammar, GrammarError, load_grammar
from idas.switchboard.learning import reestimated, save_counts, with_counts
from idas.switchboard.parser import best_paths
from idas.switchboard.readings import typed
from idas.switchboard.roster import roster_of
from idas.switchboard.understanding import weigh
from idas.switchboard.word_graph import NOISE, WORD, Arc, WordGraph
from lexicon.language import load_language

EN = load_language("en")
RULES = {"person": ["3: @surname", "$title @surname"], "title": ["a {title=m}", "b [b] {title=f}"]}
# The same, written out: the words or list, the probability, and the title.
PHRASES = [
    (["surname"], 0.75, None),
    (["A", "surname"], 0.125, "m"),
    (["B", "surname"], 0.0625, "f"),
    (["B", "B", "surname"], 0.0625, "f"),
]


def small(rules=RULES):
    bigram = {"request": {"person": 3, "filler": 1}, "any": {"end": 2, "filler": 1}}
    return Grammar(EN, {"concepts": ["person"], "rules": rules, "bigram": bigram})


def every_reading(arcs, grammar):
    """Of one sequence of arcs: all fillers, or one person among them."""

    def score(concepts, own):
        steps = zip(["request", *concepts], [*concepts, "end"], strict=True)
        return own + sum(a.fit for a in arcs) + sum(grammar.bigram[a][b] for a, b in steps)

    keys = [arc.text if arc.kind == WORD else arc.kind for arc in arcs]
    if "surname" not in keys:
        yield (), score(["filler"] * len(arcs), sum(arc.prior for arc in arcs))
    for start, (phrase, chance, title) in product(range(len(arcs)), PHRASES):
        end = start + len(phrase)
        if keys[start:end] == phrase and keys.count("surname") == 1:
            priors = sum(arc.prior for arc in (*arcs[:start], *arcs[end - 1 :]))
            concepts = [*["filler"] * start, "person", *["filler"] * (len(arcs) - end)]
            meaning = (("surname", arcs[end - 1].text), *[("title", title)] * bool(title))
            yield meaning, score(concepts, log(chance) + priors)


@pytest.mark.parametrize("seed", range(8))
def test_the_search_agrees_with_parsing_every_path(seed):
    rng, grammar = random.Random(seed), small()
    entries = [(WORD, "A"), (WORD, "B"), ("surname", "Lee"), ("surname", "Ray")]
    arcs = [
        Arc(start, start + length, *entry, -3 * rng.random(), -5 * rng.random())
        for start, length, entry in product(range(4), (1, 2), entries)
        if start + length <= 4 and (rng.random() < 0.6 or (length, entry[1]) == (1, "A"))
    ]

    def paths(point):
        onward = ([arc, *rest] for arc in arcs if arc.start == point for rest in paths(arc.end))
        return [[]] if point == 4 else list(onward)

    best = {}
    for meaning, score in (
        reading for path in paths(0) for reading in every_reading(path, grammar)
    ):
        best[meaning] = max(best.get(meaning, -1e9), score)
    found = best_paths(WordGraph(5, arcs), grammar, lambda _: 0.0, "request", 100.0, 100)
    assert {path.attributes: path.score for path in found} == pytest.approx(best)


def test_the_constraints_overrule_a_likelier_pair_that_is_not_listed(staff):
    belief = Belief(roster_of(staff()))
    names = [
        (0, 1, "first_name", "Helen", 0),
        (1, 2, "surname", "White", 0),
        (1, 2, "surname", "Smith", -2),
    ]
    noise = [Arc(n, n + 1, "noise", "", 0, -30) for n in range(2)]
    graph = WordGraph(3, [*noise, *(Arc(*name, -2.0) for name in names)])
    free, bound = (
        best_paths(graph, load_grammar(EN), gain, "request", 40.0, 5)[0].attributes
        for gain in (lambda _: 0.0, belief.gain)
    )
    assert (dict(free)["surname"], dict(bound)["surname"]) == ("White", "Smith")


@pytest.mark.parametrize(
    ("said", "sure"),
    [("A María Blanco", True), ("… A María Blanco", False), ("CON Nuria CAMPO", False)],
)
def test_sounds_that_may_belong_to_a_name_make_it_doubtful(staff, said, sure):
    belief, grammar = Belief(roster_of(staff("es"))), load_grammar(load_language("es"))
    kinds = {"…": NOISE, "María": "first_name", "Nuria": "first_name", "Blanco": "surname"}
    arcs = [
        Arc(n, n + 1, kinds.get(word, WORD), word.strip("…"), 0.0, -3.0, b"\1" * len(word))
        for n, word in enumerate(said.split())
    ]
    paths = best_paths(WordGraph(len(arcs) + 1, arcs), grammar, belief.gain, "request", 40.0, 5)
    heard = weigh(paths, grammar, belief, lambda _: belief, lambda _: False)
    assert heard.named > 0.97
    assert (heard.plain > 0.97) == sure


@pytest.mark.parametrize(
    ("rule", "message"),
    [("(a|b", "brackets"), ("$nothing", r"no \$nothing"), ("$person a", "starts with itself")],
)
def test_a_faulty_rule_is_named(rule, message):
    with pytest.raises(GrammarError, match=message):
        small({"person": [rule]})


def test_reestimation_follows_the_calls_and_survives_a_file(staff, tmp_path):
    own, roster, path = load_grammar(EN), roster_of(staff()), tmp_path / "counts.json"
    save_counts(reestimated(own, roster, [("request", "fax for Priya")] * 200), path)
    learned = with_counts(EN, path)
    assert (
        exp(own.bigram["request"]["service"])
        < 0.1
        < 0.7
        < exp(learned.bigram["request"]["service"])
    )
    before, after = (typed("fax for Mike", g, Belief(roster), "request")[0] for g in (own, learned))
    assert after.attributes == before.attributes
    assert after.score > before.score + 3
    with pytest.raises(GrammarError, match="for the language en"):
        with_counts(load_language("es"), path)
    path.write_text(json.dumps({"format": 2}))
    with pytest.raises(GrammarError, match="needs a newer idas"):
        with_counts(EN, path)
