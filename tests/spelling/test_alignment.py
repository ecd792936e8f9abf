import random
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicon.language import load_language
from spelling.alignment import Columns, best_names, mistake_costs
from spelling.keypad import Keypad
from spelling.mistakes import with_a_mistake
from spelling.names import SpelledNames, numbered

ES = load_language("es")
strings = st.text("ABHV", min_size=1, max_size=6)


def slowly(said, name):
    columns, name = Columns.said(numbered(said, ES), ES), numbered(name, ES)

    @cache
    def cost(i, j):
        ways = [] if i or j else [0.0]
        if i:
            ways.append(cost(i - 1, j) + columns.deletion[name[i - 1]])
        if j:
            ways.append(cost(i, j - 1) + columns.insertion[j - 1])
        if i and j:
            ways.append(cost(i - 1, j - 1) + columns.substitution[name[i - 1], j - 1])
        if i > 1 and j > 1:
            crossed = (
                columns.substitution[name[i - 1], j - 2] + columns.substitution[name[i - 2], j - 1]
            )
            ways.append(cost(i - 2, j - 2) + crossed + 5.5)
        return min(ways)

    return min([cost(len(name), len(said)), *(cost(i, len(said)) + 5 for i in range(3, len(name)))])


@given(strings, st.lists(strings, min_size=3, max_size=15))
def test_the_kernel_equals_the_recurrence_and_pruning_loses_nothing(said, names):
    expected, letters = [slowly(said, name) for name in names], numbered(said, ES)
    assert mistake_costs([letters], [numbered(n, ES) for n in names], ES)[0] == pytest.approx(
        expected
    )
    listed = SpelledNames(names, ES).weighted(np.zeros(len(names), "f"))
    assert [expected[n] for n in best_names(Columns.said(letters, ES), listed, 2)] == pytest.approx(
        sorted(expected)[:2]
    )


@given(st.integers(0, 999))
def test_one_mistake_still_finds_the_name(seed):
    names = ["Hernández", "Villalobos", "Giménez", "de la Peña"]
    said = with_a_mistake("VILLALOBOS", ES, random.Random(seed))
    listed = SpelledNames(names, ES).weighted(np.zeros(4, "f"))
    assert said != "VILLALOBOS"
    assert best_names(Columns.said(numbered(said, ES), ES), listed, 1).tolist() == [1]


def test_the_letter_model_comes_from_the_list():
    names = SpelledNames(["GOMEZ", "LOPEZ", "PEREZ"] * 20, ES)
    assert (
        names.log_probability(numbered("GOPEZ", ES))
        > names.log_probability(numbered("ZEPOG", ES)) + 10
    )


@pytest.mark.parametrize(
    ("keys", "paused", "names", "finished"),
    [
        ("6", False, ["Nguyen", "Muñoz", "Ng", "O'Brien"], False),
        ("64", False, ["Ng", "Nguyen"], False),
        ("64#", False, ["Ng"], True),
        ("64", True, ["Ng"], True),
        ("648", False, ["Nguyen"], True),
        ("686", False, ["Muñoz"], True),
        ("64*27", False, ["O'Brien"], True),
        ("99", False, [], True),
    ],
)
def test_keypad(keys, paused, names, finished):
    typed = Keypad(["Nguyen", "Muñoz", "Ng", "O'Brien"]).match(keys, paused)
    assert (typed.names, typed.finished) == (names, finished)
