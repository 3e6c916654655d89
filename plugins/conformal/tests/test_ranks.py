import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks_conformal import CalibrationWarning, SplitConformal, conformal_quantile


@pytest.mark.parametrize(
    ("n", "alpha", "threshold"),
    [
        (6, 0.2, 6),
        (19, 0.1, 18),
        (74, 0.32, 51),
        (74, 1 - 0.68, 51),
        (9, 1 - 0.9, 9),
        (9, np.float32(0.1), 9),
        (2, 1 / 3, 2),
        (19, Fraction(1, 20), 19),
    ],
)
def test_the_rank_is_exact(n, alpha, threshold):
    scores = np.arange(n, 0, -1.0)
    assert conformal_quantile(scores, alpha) == threshold
    intervals = SplitConformal().calibrate(np.zeros(n), scores).predict_interval(0, alpha)
    assert intervals.tolist() == [-threshold, threshold]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-5, 5), max_size=60), st.integers(1, 999))
@pytest.mark.filterwarnings("ignore::stumpworks_conformal.CalibrationWarning")
def test_the_quantile_is_the_least_score_that_covers_enough(scores, thousandths):
    wanted = (len(scores) + 1) * (1000 - thousandths)
    enough = [t for t in scores if 1000 * sum(s <= t for s in scores) >= wanted]
    assert conformal_quantile(scores, thousandths / 1000) == min(enough, default=math.inf)


@pytest.mark.parametrize(
    ("n", "alpha", "needs"), [(8, 0.1, "9 "), (0, 0.5, "1 "), (3, 0, "endless")]
)
def test_a_rank_that_does_not_exist_is_infinite_and_says_so(n, alpha, needs):
    with pytest.warns(CalibrationWarning, match=f"needs {needs}") as caught:
        assert conformal_quantile(np.ones(n), alpha) == math.inf
    assert caught[0].filename == __file__


@pytest.mark.parametrize("alpha", [90, 1, -0.1, math.nan, "0.1", None, True])
def test_a_bad_level_is_refused(alpha):
    with pytest.raises(ValueError, match="alpha must be a number between 0 and 1"):
        conformal_quantile([1, 2, 3], alpha)


@pytest.mark.parametrize(("scores", "cause"), [([1, math.nan], "1 is NaN"), ([[1]], "dimensional")])
def test_bad_scores_are_refused(scores, cause):
    with pytest.raises(ValueError, match=cause):
        conformal_quantile(scores, 0.5)
