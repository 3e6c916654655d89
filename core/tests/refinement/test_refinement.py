"""Refinement lowers the loss, for any stump, and keeps every limit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes
from sklearn.model_selection import cross_val_score

from stumpworks import (
    MODEL_TYPE_REG,
    BaseTransformer,
    RegressionSplitter,
    RuleTreeClassifier,
    RuleTreeRegressor,
    Stump,
)


class Differences(BaseTransformer):
    """A stranger's transformer, which has not asked for invented rows."""

    def fit(self, X):
        assert np.isin(X[:, 0], TABLE[:, 0]).all()

    def transform(self, X):
        return np.column_stack([X, X[:, 0] - X[:, 1]])


class NumbersOnly(RegressionSplitter):
    task = MODEL_TYPE_REG

    def fit(self, X, y, sample_weight=None, context=None):
        assert y.dtype == float
        return super().fit(X, y, sample_weight=sample_weight, context=context)


rng = np.random.default_rng(0)
TABLE = rng.uniform(-1, 1, size=(6000, 3))
# The best first split, on the third column, is no part of the best tree.
QUADRANTS = (TABLE[:, 0] > 0.3) ^ (TABLE[:, 1] > -0.2)
TABLE[:, 2] += 0.8 * QUADRANTS
SMOOTH = np.sin(3 * TABLE[:, 0]) + TABLE[:, 1] * TABLE[:, 2]


@pytest.mark.parametrize("most_asked", [40_000, 500])
def test_a_greedy_first_split_is_undone(most_asked, monkeypatch):
    monkeypatch.setattr("stumpworks.refinement.refining._MAX_ROWS_ASKED", most_asked)
    greedy = RuleTreeClassifier(max_leaf_nodes=4).fit(TABLE, QUADRANTS)
    refined = RuleTreeClassifier(max_leaf_nodes=4, refine=True).fit(TABLE, QUADRANTS)
    assert greedy.tree_.column[0] == 2
    assert refined.score(TABLE, QUADRANTS) > greedy.score(TABLE, QUADRANTS) + 0.05


@pytest.mark.parametrize(
    "stump", ["axis", Stump(Differences()), Stump(Differences(), NumbersOnly())], ids=str
)
def test_the_training_loss_falls_with_any_stump(stump):
    model = RuleTreeRegressor(max_leaf_nodes=7, base_stumps=stump)
    greedy = model.fit(TABLE, SMOOTH).score(TABLE, SMOOTH)
    assert model.set_params(refine=True).fit(TABLE, SMOOTH).score(TABLE, SMOOTH) > greedy
    assert model.get_n_leaves() == 7
    model.fit(TABLE[:200], SMOOTH[:200])  # The transformer checks that its rows are real.


def test_a_small_table_is_not_overfitted():
    X, y = load_diabetes(return_X_y=True)
    greedy, refined = (
        cross_val_score(RuleTreeRegressor(max_leaf_nodes=16, refine=refine), X, y, cv=3).mean()
        for refine in (False, True)
    )
    assert refined > greedy + 0.03


@settings(derandomize=True, deadline=None, max_examples=12, database=None)
@given(
    seed=st.integers(0, 99),
    rows=st.sampled_from([3, 40, 150, 5200]),
    criterion=st.sampled_from(["gini", "entropy", "squared_error", "absolute_error", "poisson"]),
    targets=st.integers(1, 2),
)
def test_limits_hold_and_statistics_are_those_of_the_real_rows(seed, rows, criterion, targets):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=rows), "g": rng.choice(list("abcde"), rows)})
    X["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(99, size=rows), "D")
    signal = (X.x > 0).to_numpy() + (X.g < "c").to_numpy(int) + (X.day.dt.month == 2).to_numpy()
    y, weights = signal[:, None] + rng.integers(2, size=(rows, targets)), rng.uniform(1, 2, rows)
    X = X.mask(rng.random(X.shape) < 0.1)
    kind = RuleTreeClassifier if criterion in ("gini", "entropy") else RuleTreeRegressor
    limits = {"max_leaf_nodes": 6, "max_depth": 3, "min_samples_leaf": 0.08}
    model = kind(criterion=criterion, refine=True, **limits).fit(X, y, weights)
    assert model.get_n_leaves() <= 6
    assert model.get_depth() <= 3
    assert ":" not in " ".join(str(c.at_most) for r in model.list_rules() for c in r.conditions)
    leaves = kind.from_dict(model.to_dict()).apply(X)
    for rule in model.list_rules():
        inside = leaves == rule.leaf
        assert rule.n_samples == inside.sum() >= 0.08 * rows
        assert rule.weight == pytest.approx(weights[inside].sum())
        alone = kind(criterion=criterion, max_leaf_nodes=1).fit(
            X[inside], y[inside], weights[inside]
        )
        assert rule.prediction == pytest.approx(alone.root.prediction)


def test_refinement_needs_no_seed_to_repeat():
    model = RuleTreeRegressor(max_leaf_nodes=6, refine=True)
    first, second = (model.fit(TABLE[:100], SMOOTH[:100]).list_rules() for _ in range(2))
    assert first == second


def test_a_stump_with_constraints_of_its_own_is_refused():
    class Constrained(Stump):
        refinable = False

    model = RuleTreeClassifier(max_leaf_nodes=4, base_stumps=Constrained())
    with pytest.raises(ValueError, match="refine=False"):
        model.set_params(refine=True).fit(TABLE, QUADRANTS)
    with pytest.raises(ValueError, match="one fit"):
        model.partial_fit(TABLE, QUADRANTS)


@pytest.mark.parametrize("rows", [400, 6000])
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "gini"])
def test_monotonic_constraints_hold(rows, criterion):
    X, y = TABLE[:rows], SMOOTH[:rows]  # The target falls again at both ends of the first column.
    kind, y = (RuleTreeClassifier, y > 0) if criterion == "gini" else (RuleTreeRegressor, y)
    model = kind(criterion=criterion, max_leaf_nodes=10, refine=True, monotonic_cst=[1, -1, 0])
    model.fit(X, y)
    for column, direction in (0, 1), (1, -1):
        moved = (np.where(np.arange(3) == column, x, X) for x in np.linspace(-1, 1, 21))
        values = [model.tree_.value[model.apply(each), -1] for each in moved]
        assert (direction * np.diff(values, axis=0) >= 0).all()
    assert 0 in model.tree_.used_columns


@pytest.mark.parametrize("n_levels", [200, 600, 10**9])
def test_a_noise_column_of_many_levels_stays_out_of_a_small_table(n_levels):
    draw = np.random.default_rng(n_levels)
    X = pd.DataFrame(TABLE[:600]).assign(code=draw.integers(n_levels, size=600).astype(str))
    y = SMOOTH[:600] + draw.normal(scale=0.3, size=600)
    tree = RuleTreeRegressor(max_leaf_nodes=12, refine=True).fit(X, y)
    assert 3 not in tree.tree_.used_columns


def test_a_column_of_many_levels_that_matters_is_not_blurred():
    gains = []
    for draw in map(np.random.default_rng, range(4)):
        code, numbers = draw.integers(80, size=6000), draw.uniform(-1, 1, size=(6000, 8))
        y = numbers[:, :4].sum(axis=1) + 0.8 * draw.normal(size=80)[code]
        y += draw.normal(scale=0.3, size=6000)
        X = pd.DataFrame(numbers).assign(code=code.astype(str))
        trees = (RuleTreeRegressor(max_leaf_nodes=16, refine=refine) for refine in (False, True))
        greedy, refined = (t.fit(X[:700], y[:700]).score(X[700:], y[700:]) for t in trees)
        gains.append(refined - greedy)
    assert np.mean(gains) >= 0


@pytest.mark.parametrize(
    ("outlier", "options"),
    [(99999, {}), (-300, {}), (99999, {"min_samples_leaf": 5}), (9e4, {"criterion": "poisson"})],
    ids=str,
)
def test_an_outlier_leaves_refinement_no_worse_than_greedy(outlier, options):
    draw = np.random.default_rng(0)
    X = draw.normal(size=(1500, 2))
    y = 20 + 3 * X[:, 0] + draw.normal(size=1500)
    y[0] = outlier
    errors = []
    for refine in False, True:
        tree = RuleTreeRegressor(max_leaf_nodes=16, refine=refine, **options).fit(X, y)
        elsewhere = tree.apply(X) != tree.apply(X[:1])
        errors.append(1 - tree.score(X[elsewhere], y[elsewhere]))
        assert elsewhere.sum() > 1490
    assert errors[1] <= errors[0] + 0.002
