import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from idas.routing import kernel
from idas.routing.fusion import chances, fit_fusion, fit_plan
from idas.routing.method import NO_GARBAGE, Lesson, Request
from idas.routing.training import deal

LABELS = np.arange(3000) % 5


def noisy(strength, seed):
    """Its exact weight is `strength`."""
    return strength * np.eye(5)[LABELS] + np.random.default_rng(seed).normal(size=(3000, 5))


def test_methods_are_weighted_by_their_worth_and_the_result_is_calibrated():
    scores = {"good": noisy(2, 0), "fair": noisy(1, 1), "wrong": noisy(-1, 2)}
    fusion, _ = fit_fusion(scores, LABELS, NO_GARBAGE, dict.fromkeys(scores, 3.0))
    assert fusion.weights == pytest.approx({"good": 2, "fair": 1}, rel=0.2)
    logits = fusion.logits(scores, NO_GARBAGE)
    best, given = fusion.decide(logits)
    assert chances(logits)[:, :-1].max(axis=1).mean() == pytest.approx(
        np.mean(best == LABELS), abs=0.03
    )
    assert given[best == LABELS].mean() >= 0.998


def test_the_garbage_class_is_never_a_route():
    scores = {"only": noisy(3, 0)}
    fusion, _ = fit_fusion(scores, LABELS, 2, {"only": 3.0})
    best, given = fusion.decide(fusion.logits(scores, 2))
    assert 2 not in best
    assert given[LABELS == 2].mean() < 0.15 < 0.95 < given[LABELS != 2].mean()


def test_haste_costs_next_to_nothing():
    scores = {"slow": noisy(4, 0), "quick": noisy(3, 1)}
    full, quick = (
        fit_fusion(scores, LABELS, NO_GARBAGE, dict.fromkeys(names, 3.0))[0]
        for names in (scores, ["quick"])
    )
    plan = fit_plan(full, quick, scores, LABELS, NO_GARBAGE)
    shares = chances(quick.logits(scores, NO_GARBAGE))[:, :-1]
    hasty = shares.max(axis=1) > plan.enough
    assert hasty.mean() > 0.2
    assert np.sum(shares.argmax(axis=1)[hasty] != LABELS[hasty]) <= 2


def test_every_route_stays_in_every_fold_and_all_garbage_is_held_out():
    labels = np.r_[0, 1, 1, np.full(20_000, 2), np.full(30, 3)]
    folds = deal(labels, garbage=3)
    assert folds[0] == -1
    assert (folds[labels == 3] >= 0).all()
    for fold in set(folds) - {-1}:
        assert set(labels[folds != fold]) == {0, 1, 2, 3}


def clouds(count, seed):
    labels, rng = np.arange(count) % 3, np.random.default_rng(seed)
    vectors = rng.normal(size=(count, 2, 12)) + 2 * np.eye(12)[labels, None]
    return Lesson([Request(meaning=vector) for vector in vectors], labels)


def test_the_kernel_is_scikit_learns():
    taught = clouds(40, 0)
    model = kernel.MeaningKernel.fit(taught)
    peer = KernelRidge(kernel._RIDGE, kernel="rbf", gamma=kernel._SHARPNESS / 2)
    expected = peer.fit(model.anchors, np.eye(3)[taught.labels]).predict(model.anchors)
    assert model.scores(taught.requests) == pytest.approx(expected, abs=1e-3)


def test_a_large_set_is_projected_and_solved_in_parts(monkeypatch):
    for name, value in {"_AT_ONCE": 100, "_UNPROJECTED": 50, "_DIMENSIONS": 6}.items():
        monkeypatch.setattr(kernel, name, value)
    model, new = kernel.MeaningKernel.fit(clouds(350, 0)), clouds(200, 1)
    assert model.anchors.shape == (350, 6)
    assert np.mean(model.scores(new.requests).argmax(axis=1) == new.labels) > 0.9
