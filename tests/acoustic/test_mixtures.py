import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from acoustic.mixtures import Mixtures, SemiContinuous
from acoustic.model import Observation

RNG = np.random.default_rng(0)
FRAMES = RNG.normal(size=(9, 3)).astype("f")
MODEL = Mixtures(
    RNG.normal(size=(6, 3)).astype("f"),
    RNG.uniform(0.5, 2, (6, 3)).astype("f"),
    np.array([1, 0.3, 0.7, 0.2, 0.2, 0.6], "f"),
    np.array([0, 1, 3, 6]),
)
DENSITIES = norm.logpdf(FRAMES[:, None], MODEL.means, np.sqrt(MODEL.variances)).sum(
    axis=2
) + np.log(MODEL.weights)


def test_continuous_scores_are_the_sums_of_weighted_densities():
    expected = np.column_stack(
        [logsumexp(part, axis=1) for part in np.split(DENSITIES, [1, 3], axis=1)]
    )
    assert MODEL.score(FRAMES) == pytest.approx(expected, abs=3e-3)
    assert MODEL.score(FRAMES, np.array([2]))[:, 2] == pytest.approx(expected[:, 2], abs=3e-3)


def test_semi_continuous_states_weigh_one_codebook():
    weights = RNG.dirichlet(np.ones(6), 4).T.astype("f")
    expected = logsumexp(DENSITIES[:, :, None] + np.log(weights), axis=1)
    assert SemiContinuous(MODEL, weights).score(FRAMES) == pytest.approx(expected, abs=1e-3)


def test_an_observation_scores_each_state_once_whatever_the_lists(monkeypatch):
    expected, asked, score = MODEL.score(FRAMES), [], Mixtures.score
    monkeypatch.setattr(Mixtures, "score", lambda *a: asked.append(a[2].tolist()) or score(*a))
    heard = Observation(FRAMES, FRAMES)
    for states in ([2], [0, 2], [0], None):
        wanted = slice(None) if states is None else states
        found = heard.scores(MODEL, states and np.array(states))
        assert found[:, wanted] == pytest.approx(expected[:, wanted], abs=1e-4)
    assert asked == [[2], [0], [1]]
