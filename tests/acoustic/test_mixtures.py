import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from acoustic.mixtures import Mixtures, SemiContinuous
from acoustic.topology import expand
from acoustic.training.clustering import tie_states
from acoustic.training.splitting import MixtureEstimator
from acoustic.training.statistics import information_loss, moments_by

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


def test_information_loss_is_what_pooling_the_frames_costs():
    frames = np.r_[RNG.normal(0, 1, (50, 2)), RNG.normal(2, 1.5, (80, 2))].astype("f")
    labels = np.repeat([0, 1], [50, 80])

    def likelihood(part):
        return norm.logpdf(part, part.mean(axis=0), part.std(axis=0)).sum()

    expected = likelihood(frames[:50]) + likelihood(frames[50:]) - likelihood(frames)
    assert information_loss(*moments_by(labels, frames, 2)) == pytest.approx(expected, rel=1e-4)


def test_the_split_goes_to_the_state_with_two_modes_and_every_pass_gains():
    rng = np.random.default_rng(1)
    frames = rng.normal(size=(1200, 2)).astype("f")
    frames[600:900, 0] += 8
    data = [(frames, np.repeat([0, 1], 600))]
    estimator = MixtureEstimator.single(data, 2)
    likelihoods = [estimator.reestimate(data, 3 if step == 2 else 0) for step in range(8)]
    assert estimator.owners.tolist() == [0, 1, 1]
    assert sorted(estimator.mixtures.means[1:, 0]) == pytest.approx([0, 8], abs=0.3)
    assert np.diff(likelihoods).min() > -1e-3


def test_alike_contexts_are_tied_and_an_unseen_one_backs_off_to_its_biphone():
    rng, contexts, frames = np.random.default_rng(2), [], []
    for left, centre in ((1, 0.0), (2, 0.1), (3, 6.0)):
        contexts.append(expand(np.array([left, 1, 2], np.uint8))[2])
        frames.append(rng.normal(centre, 1, (300, 2)))
    moments = moments_by(np.repeat(range(3), 300), np.vstack(frames).astype("f"), 3)
    states = tie_states(np.array(contexts), moments, 4, 8)[:, 1, :, 0]
    assert states[1, 2] == states[2, 2] != states[3, 2]
    assert states[3, 1] == states[3, 2]
