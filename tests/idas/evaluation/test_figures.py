import pytest

from idas.evaluation.figures import Paired, calibration_error, share


def test_calibration_error_is_the_weighted_gap_in_each_bin():
    assert calibration_error([0.75] * 4, [1, 1, 1, 0]) == 0
    assert calibration_error([0.95, 0.95, 0.15, 0.15], [1, 0, 0, 0]) == pytest.approx(0.3)


def test_a_share_has_its_wilson_interval():
    assert share([True] * 81 + [False] * 182) == "30.8% (26-37)"


def test_a_paired_test_counts_only_the_trials_that_changed():
    before, after = [False] * 9 + [True] * 51, [True] * 9 + [False] + [True] * 50
    assert Paired.of(before, after) == Paired(9, 1, pytest.approx(2 * 11 / 1024))
    verdicts = [
        Paired.of(*pair).verdict for pair in ((before, after), (after, before), (after, after))
    ]
    assert verdicts == ["better", "worse", "no clear difference"]
