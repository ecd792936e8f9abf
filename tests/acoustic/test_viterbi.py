from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acoustic.graphs import phone_loop, phones_on, spike_list, word_list
from acoustic.topology import expand, independent_tying, tied

UNITS = 4
words = st.lists(st.integers(1, UNITS - 1), min_size=1, max_size=2).map(
    lambda w: np.array(w, np.uint8)
)


def squeezed(path):
    return [state for n, state in enumerate(path) if n == 0 or state != path[n - 1]]


def best_of_every_path(scores, states, fits):
    paths = product(sorted({0, *states}), repeat=len(scores))
    return max(
        (scores[range(len(scores)), p].sum() for p in paths if fits(squeezed(p))), default=-np.inf
    )


@given(st.lists(words, min_size=1, max_size=3), st.integers(1, 5), st.integers(0, 99))
def test_a_word_list_scores_as_trying_every_path(listed, frames, seed):
    scores = np.random.default_rng(seed).normal(size=(frames, 2 * UNITS - 1)).astype(np.float32)
    tying = independent_tying(UNITS)
    for word, total in zip(listed, word_list(listed, tying).end_scores(scores), strict=True):
        states = tied(expand(word), tying).tolist()
        ways = [states, [0, *states], [*states, 0], [0, *states, 0]]
        expected = best_of_every_path(scores, states, ways.__contains__)
        assert total < -1e20 if np.isinf(expected) else total == pytest.approx(expected, abs=1e-4)


@given(words, st.integers(3, 5), st.integers(0, 99))
def test_spikes_follow_the_rules_of_ctc(word, frames, seed):
    scores = np.random.default_rng(seed).normal(size=(frames, UNITS)).astype(np.float32)
    expected = best_of_every_path(
        scores, word.tolist(), lambda path: [s for s in path if s] == word.tolist()
    )
    assert spike_list([word]).end_scores(scores)[0] == pytest.approx(expected, abs=1e-4)


def test_the_phone_loop_finds_a_planted_path():
    planted = [0, 0, 5, 5, 6, 1, 2, 2, 1, 2, 0]
    scores = np.full((len(planted), 2 * UNITS - 1), -9, np.float32)
    scores[range(len(planted)), planted] = 0
    loop = phone_loop(UNITS, 1.0)
    total, nodes = loop.best_path(scores)
    assert (total, loop.states[nodes].tolist()) == (-3, planted)
    assert phones_on(loop.states[nodes]).tolist() == [3, 1, 1]
