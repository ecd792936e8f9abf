import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicon.access import frame_scores, search
from lexicon.costs import EditCosts
from lexicon.trie import Trie

UNITS = 5
lists = st.lists(
    st.lists(st.integers(1, UNITS - 1), min_size=1, max_size=4), min_size=1, max_size=12
)


def trie_of(words):
    return Trie.build(np.concatenate(words).astype(np.uint8), np.array(list(map(len, words))))


def score_alone(word, scores, costs):
    """Each phone is deleted or takes two runs of frames, and fillers may come anywhere between."""
    substituted, filler = frame_scores(scores, costs)
    best = [filler[:t].sum() for t in range(len(scores) + 1)]
    for phone in word:
        said = [value - costs.deletion[phone] for value in best]
        for end in range(len(best)):
            for start in range(end):
                for middle in range(start + 1, end):
                    own = (
                        substituted[start:middle, 0, phone].sum()
                        + substituted[middle:end, 1, phone].sum()
                    )
                    said[end] = max(said[end], best[start] + own)
        best = [max(said[s] + filler[s:t].sum() for s in range(t + 1)) for t in range(len(said))]
    return best[-1]


@given(lists, st.integers(0, 99))
def test_the_trie_search_equals_scoring_every_word(words, seed):
    rng = np.random.default_rng(seed)
    scores = rng.normal(0, 2, (7, 2, UNITS)).astype("f")
    costs = EditCosts.learn([tuple(rng.integers(1, UNITS, (2, 30), np.uint8))], UNITS)
    trie = trie_of(words)
    nodes, totals = search(trie.weighted(np.zeros(len(words), "f")), scores, costs, 99, 99)
    found = dict(zip(nodes, totals, strict=True))
    assert [found[n] for n in trie.terminals] == pytest.approx(
        [score_alone(w, scores, costs) for w in words], abs=1e-3
    )
    assert (np.diff(totals) <= 0).all()


@given(lists)
def test_a_masked_word_is_never_found_and_a_heavy_prior_wins_in_a_narrow_beam(words):
    words = [*words, [1] * 5, [2] * 5]
    trie, priors = trie_of(words), np.array([-50] * (len(words) - 2) + [0, -np.inf], "f")
    nodes, _ = search(
        trie.weighted(priors), np.zeros((10, 2, UNITS), "f"), EditCosts.learn([], UNITS), 99, 1
    )
    assert nodes[0] == trie.terminals[-2] == trie.find(np.ones(5, np.uint8))
    assert trie.terminals[-1] not in nodes


def test_usual_errors_become_cheap():
    costs = EditCosts.learn(
        [(np.array([1, 2, 3], np.uint8), np.array([4, 2], np.uint8))] * 20, UNITS
    )
    assert costs.substitution[1, 4] < 1 < costs.substitution[1, 3]
    assert costs.deletion[3] < 1 < costs.deletion[2]
