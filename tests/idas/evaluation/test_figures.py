import pytest

from idas.evaluation.figures import calibration_error, share


def test_calibration_error_is_the_weighted_gap_in_each_bin():
    assert calibration_error([0.75] * 4, [1, 1, 1, 0]) == 0
    assert calibration_error([0.95, 0.95, 0.15, 0.15], [1, 0, 0, 0]) == pytest.approx(0.3)


def test_a_share_has_its_wilson_interval():
    assert share([True] * 81 + [False] * 182) == "30.8% (26-37)"
