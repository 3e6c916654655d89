"""XGBoost's gain, leaves and pruning, against the formulas."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import NoSplitFoundWarning, RuleTreeClassifier, RuleTreeRegressor
from stumpworks_ensembles import BoostingRegressor, XGBoostSplitter

X, Y = np.arange(4.0)[:, None], np.array([0.0, 0, 1, 1])


def one_tree(**params):
    return BoostingRegressor(1, learning_rate=1, min_samples_leaf=1, **params)


def test_gains_follow_the_library_not_the_paper():
    splitter = XGBoostSplitter(reg_lambda=1, base_score=0.5).fit(X, Y)
    assert (splitter.threshold_, splitter.gain_) == (1.5, pytest.approx(2 / 3))
    np.testing.assert_allclose(splitter.leaf_values_, [[-1 / 3], [1 / 3]])
    kept, pruned = (one_tree(reg_lambda=1, gamma=g).fit(X, Y).predict(X) for g in (0.5, 0.7))
    np.testing.assert_allclose(kept, 0.5 + np.array([-1, -1, 1, 1]) / 3)
    assert (pruned == 0.5).all()


def test_a_weak_split_stays_above_strong_ones():
    grid = np.array([[0, 0], [0, 1], [1, 0], [1, 1]] * 10, float)
    y = 1.0 * (grid[:, 0] != grid[:, 1])
    assert np.array_equal(one_tree(gamma=1).fit(grid, y).predict(grid), y)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(seed=st.integers(0, 999), penalty=st.floats(0, 5), cover=st.floats(0, 4))
def test_the_split_is_the_best_by_brute_force(seed, penalty, cover):
    rng = np.random.default_rng(seed)
    X, g, h = rng.integers(6, size=(25, 3)), rng.normal(size=25), rng.uniform(0.05, 1, 25)

    def merit(rows):
        return g[rows].sum() ** 2 / (h[rows].sum() + penalty)

    sides = (column <= t for column in X.T for t in np.unique(column)[:-1])
    allowed = [left for left in sides if min(h[left].sum(), h[~left].sum()) >= cover]
    best = max(merit(left) + merit(~left) - merit(...) for left in allowed)
    assert XGBoostSplitter(penalty, cover).fit_gradients(X, g, h).gain_ == pytest.approx(best)


def test_too_little_cover_means_no_split():
    with pytest.raises(NoSplitFoundWarning):
        XGBoostSplitter(min_cover=2.5).fit(X, Y)


def test_the_stump_serves_both_tasks_at_any_offset():
    assert RuleTreeRegressor(base_stumps="xgboost").fit(X, Y + 1e6).score(X, Y + 1e6) == 1
    assert (
        RuleTreeClassifier(base_stumps="xgboost").fit(X, list("abbc")).score(X, list("abbc")) == 1
    )
