import itertools

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from acoustic.graphs import Network
from acoustic.mixtures import Mixtures
from acoustic.topology import expand, independent_tying, parent_states
from acoustic.training.accumulation import accumulate
from acoustic.training.adaptation import adapted
from acoustic.training.baum_welch import soft_alignment
from acoustic.training.clustering import agglomerate, tie_further, tie_states
from acoustic.training.discriminant import fit_projection
from acoustic.training.splitting import MixtureEstimator, equal_numbers, in_proportion
from acoustic.training.statistics import Stretch, information_loss, moments_by, weighted_distance

RNG = np.random.default_rng(0)


def mixtures(rng, states, each, size=2):
    shape = states * each, size
    means, variances = rng.normal(size=shape).astype("f"), rng.uniform(0.5, 2, shape).astype("f")
    weights = np.full(states * each, 1 / each, "f")
    return Mixtures(means, variances, weights, each * np.arange(states + 1))


def cluster(rng, centre, frames=300):
    return moments_by(np.zeros(frames, int), rng.normal(centre, 1, (frames, 2)), 1)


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
    data = [[Stretch(frames, np.repeat([0, 1], 600))]]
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


def test_the_weighted_distance_follows_its_formula():
    a, b = np.array([[10, 0, 10], [30, 60, 30 * (4 + 4)]], float)  # Means 0, 2; variances 1, 4.
    assert weighted_distance(a, b) == pytest.approx(np.sqrt(10 * 30 / 40 * 2**2 / (1 * 2)))


@pytest.mark.parametrize("distance", [information_loss, weighted_distance])
def test_clustering_merges_what_trying_every_pair_would(distance):
    rng = np.random.default_rng(3)
    states = [cluster(rng, rng.normal(0, 2, 2), rng.integers(200, 900)) for _ in range(14)]
    left = {n: state[0] for n, state in enumerate(states)}
    for height, kept, absorbed in agglomerate(states, distance):
        pairs = {
            frozenset(p): distance(left[p[0]], left[p[1]]) for p in itertools.combinations(left, 2)
        }
        assert min(pairs, key=pairs.get) == {kept, absorbed}
        assert height == pytest.approx(min(pairs.values()))
        left[kept] = left[kept] + left.pop(absorbed)
    assert len(left) == 1


def test_states_with_several_gaussians_merge_by_their_modes_and_not_their_means():
    rng, tying = np.random.default_rng(4), independent_tying(3).copy()
    tying[1, 1, :, 0], tying[2, 1, :, 0] = 5, 6
    states = [cluster(rng, 0) for _ in range(7)]
    for state in (1, 6):
        states[state] = np.r_[cluster(rng, -3), cluster(rng, 3)]
    states[5] = moments_by(np.zeros(600, int), rng.normal(0, 10**0.5, (600, 2)), 1)
    fewer, merged = tie_further(tying, states, 6, information_loss)
    assert fewer[0, 1, 0, 0] == fewer[2, 1, 0, 0] != fewer[1, 1, 0, 0]
    assert merged[fewer[0, 1, 0, 0]] == pytest.approx(states[1] + states[6])
    assert parent_states(fewer).tolist() == [0, 1, 1, 2, 3, 4]


@pytest.mark.parametrize(("priority", "sizes"), [(equal_numbers, [4, 4]), (in_proportion, [6, 2])])
def test_gaussians_are_shared_out_equally_or_by_frames(priority, sizes):
    data = [[Stretch(RNG.normal(size=(8000, 2)).astype("f"), np.repeat([0, 1], [6000, 2000]))]]
    estimator = MixtureEstimator.single(data, 2, priority=priority)
    estimator.grow(data, range(3, 9))
    assert np.bincount(estimator.owners).tolist() == sizes


def test_forward_backward_gives_what_adding_up_every_path_does():
    rng, network = np.random.default_rng(5), Network()
    model, frames = mixtures(rng, 3, 2), rng.normal(size=(6, 2)).astype("f")
    network.chain(0, 0, [0], -0.5)
    network.chain(0, 0, [1, 2], -1.0)
    # Staying is free. State 0 may also leave and come back, and a path cannot end on state 1.
    steps = np.array([[np.logaddexp(0, -0.5), -1, -np.inf], [-np.inf, 0, 0], [-0.5, -1, 0]])
    scores, paths = model.score(frames), np.array(list(itertools.product(range(3), repeat=6)))
    totals = scores[np.arange(6), paths].sum(axis=1) + steps[paths[:, :-1], paths[:, 1:]].sum(
        axis=1
    )
    totals += np.array([-0.5, -1, -np.inf])[paths[:, 0]] + np.array([0, -np.inf, 0])[paths[:, -1]]
    likelihood, soft = soft_alignment(network.compile([0]), frames, model)
    assert likelihood == pytest.approx(logsumexp(totals), abs=1e-3)
    shares = np.exp(totals - logsumexp(totals)) @ (paths[:, :, None] == range(3)).reshape(-1, 18)
    sums = accumulate([[soft]], model)[0].sum(axis=1).reshape(3, 2, -1).sum(axis=1)[:, :3]
    assert sums == pytest.approx(shares.reshape(6, 3).T @ np.c_[np.ones(6), frames], abs=2e-3)


def test_no_frame_is_shared_out_where_no_path_fits():
    (network := Network()).chain(0, end := network.junction(), [0, 1, 2])
    assert not len(
        soft_alignment(network.compile([end]), np.zeros((2, 2), "f"), mixtures(RNG, 3, 1))[1].frames
    )


def test_the_projection_finds_the_direction_between_classes_however_the_data_is_cut():
    rng, labels = np.random.default_rng(6), np.tile([0, 1], 2000)
    frames = (50 + rng.normal(0, [1, 9, 9], (4000, 3)) + np.outer(labels, [4, 0, 0])).astype("f")
    halves = [[Stretch(frames[part], labels[part])] for part in (slice(1500), slice(1500, None))]
    for data in ([[Stretch(frames, labels)]], halves):
        projected = fit_projection(data, 2, 1)(frames)[:, 0]
        assert (abs(projected[labels == 1].mean()), projected[labels == 1].std()) == pytest.approx(
            (2, 1), abs=0.1
        )


def test_adaptation_carries_a_shift_to_gaussians_that_heard_nothing():
    model = mixtures(rng := np.random.default_rng(7), 40, 1)
    labels = rng.integers(30, size=9000)
    frames = rng.normal(model.means[labels] + [2, -1], np.sqrt(model.variances[labels]))
    moved = adapted(model, moments_by(labels, frames, 40)).means - model.means
    assert moved[30:] == pytest.approx(np.tile([2, -1], (10, 1)), abs=0.2)
    assert adapted(model, np.zeros((40, 5))).means == pytest.approx(model.means)
