"""A damaged file still serves a request, or else gets an error that names the file."""

import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from idas.evaluation.switchboard_caller import read_callers
from idas.switchboard.conversation import Conversation
from idas.switchboard.grammar import GrammarError, load_grammar, read_grammar
from idas.switchboard.learning import save_counts, with_counts
from lexicon.language import load_language

EN = load_language("en")
GRAMMAR = (EN.folder / "grammar.toml").read_text("utf-8")
CALLERS = (
    "request,service,given,phone,first_name,surname\n"
    '"Mary White, please",connect,first_name surname,507,Mary,White\n'
    "lovely weather,,,,,\n"
)
PIECES = "", "\0", "\n", '"', ",", "[", "{", "(", "|", ":", "$", "-", "0", "nan", "1e999", "null"
edits = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 6), st.sampled_from(PIECES)), min_size=1, max_size=2
)
many = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def read_damaged(read, path, text, changes):
    for place, length, piece in changes:
        at = int(place * len(text))
        text = text[:at] + piece + text[at + length :]
    path.write_text(text, "utf-8")
    try:
        return read(path)
    except ValueError as error:
        assert str(path) in str(error)


def serves(directory, grammar):
    return Conversation(directory, grammar=grammar).ask("Priya Raman").listings[0].phone == "512"


@many
@given(changes=edits)
def test_a_damaged_grammar(staff, tmp_path, changes):
    grammar = read_damaged(lambda p: read_grammar(p, EN), tmp_path / "g.toml", GRAMMAR, changes)
    assert grammar is None or serves(staff(), grammar)


@many
@given(changes=edits)
def test_damaged_counts(staff, tmp_path, changes):
    save_counts(load_grammar(EN), path := tmp_path / "counts.json")
    grammar = read_damaged(lambda p: with_counts(EN, p), path, path.read_text("utf-8"), changes)
    assert grammar is None or serves(staff(), grammar)


@many
@given(changes=edits)
def test_damaged_callers(tmp_path, changes):
    path = tmp_path / "callers.csv"
    callers = read_damaged(lambda p: read_callers(p.parent), path, CALLERS, changes)
    assert callers is None or all(c.request and set(c.given) <= set(c.items) for c in callers)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"80: $name"', '"0: $name"', "needs a count above 0"),
        ("\nobjection = ", "\nother = ", "needs a row named objection"),
        ("\nany = ", "\nother = ", "needs a row named any"),
        ("{ yes = 55,", "{ yse = 55,", "'yse', which is no concept"),
        ("{ yes = 55,", "{ yes = -1,", "bigram"),
        ('"mɪstɜ"', '"m1ster"', "the sounds of 'mr'"),
        ("clitics = [", 'clitics = ["zz", ', "'zz' is in no rule"),
        ("telling = ", "teling = ", "teling"),
    ],
)
def test_a_mistake_in_a_grammar_is_named(write, old, new, cause):
    with pytest.raises(GrammarError, match=re.escape(cause)):
        read_grammar(write(GRAMMAR.replace(old, new), "grammar.toml"), EN)
