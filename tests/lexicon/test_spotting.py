from itertools import combinations

import numpy as np
import pytest

from lexicon.access import search
from lexicon.costs import EditCosts
from lexicon.spotting import spot
from lexicon.trie import Trie

UNITS = 5


@pytest.mark.parametrize("seed", range(5))
def test_spotting_agrees_with_matching_every_word_between_every_two_points(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.integers(2, 5, 12)
    trie = Trie.build(rng.integers(1, UNITS, lengths.sum()).astype(np.uint8), lengths)
    tree = trie.weighted(-rng.random(len(lengths)).astype(np.float32))
    costs = EditCosts(
        *(rng.uniform(30, 40, shape).astype(np.float32) for shape in ((UNITS, UNITS), UNITS, UNITS))
    )
    scores = -rng.random((30, 2, UNITS)).astype(np.float32)
    scores[:, :, 0] -= 4  # So that no word does better to start early and wait in silence.
    points, credit = np.array([0, 9, 20, 30]), np.linspace(0, 9, 31, dtype=np.float32)

    best, charged = {}, scores.copy()
    charged[:, 0, 0] -= np.diff(credit)
    for start, end in combinations(range(len(points)), 2):
        first, last = points[start], points[end]
        for node, fit in zip(*search(tree, charged[first:last], costs, 99, 99), strict=True):
            rated = fit + credit[last] - credit[first], start, fit
            best[node, end] = max(best.get((node, end), rated), rated)

    nodes, starts, ends, fits = spot(tree, scores, costs, points, credit, 20, 1000.0)
    assert set(zip(nodes, ends, strict=True)) == set(best)
    for node, start, end, fit in zip(nodes, starts, ends, fits, strict=True):
        assert (start, fit) == pytest.approx(best[node, end][1:], abs=1e-3)
