"""Weights, limits and bad arguments."""

import numpy as np
import pandas as pd
import pytest

from stumpworks import RegressionSplitter, RuleTreeClassifier, RuleTreeRegressor, Stump

rng = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": rng.normal(size=300), "g": rng.choice(list("abcdefgh"), 300)})
FRAME.loc[::9, "x"] = np.nan
VALUES = FRAME.x.fillna(0) + FRAME.g.isin(list("adf")) + rng.normal(size=300)
LABELS = np.digitize(VALUES, [0, 1])


@pytest.mark.parametrize(
    "model",
    [
        RuleTreeClassifier(),
        RuleTreeClassifier(class_weight="balanced", max_leaf_nodes=12),
        RuleTreeRegressor(max_depth=5),
        RuleTreeRegressor(criterion="absolute_error", min_weight_fraction_leaf=0.05),
    ],
    ids=repr,
)
def test_a_whole_weight_repeats_its_row_and_zero_removes_it(model):
    weights = rng.integers(4, size=300)
    repeated = np.repeat(np.arange(300), weights)
    y = LABELS if isinstance(model, RuleTreeClassifier) else VALUES.to_numpy()
    weighted = model.fit(FRAME, y, weights).list_rules()
    expected = model.fit(FRAME.iloc[repeated], y[repeated]).list_rules()
    assert [rule.conditions for rule in weighted] == [rule.conditions for rule in expected]
    np.testing.assert_allclose([r.value for r in weighted], [r.value for r in expected])


def test_min_samples_counts_rows_whatever_their_weight():
    model = RuleTreeClassifier(min_samples_split=4)
    assert model.fit([[0], [1]], [0, 1], [3, 3]).get_n_leaves() == 1
    assert model.fit([[0], [1]] * 3, [0, 1] * 3).get_n_leaves() == 2


def test_leaves_use_sample_and_class_weights():
    X, y = np.zeros((4, 1)), ["a", "a", "a", "b"]
    by_sample = RuleTreeClassifier().fit(X, y, [1, 1, 1, 97])
    by_class = RuleTreeClassifier(class_weight={"a": 1, "b": 97}).fit(X, y)
    for model in by_sample, by_class:
        assert model.predict_proba(X[:1]).tolist() == [[0.03, 0.97]]


def test_category_splits_respect_the_leaf_size():
    model = RuleTreeRegressor(min_samples_leaf=50).fit(FRAME[["g"]], VALUES)
    assert model.get_n_leaves() > 2
    assert min(rule.n_samples for rule in model.list_rules()) >= 50


def test_monotonic_constraints_by_name_hold_everywhere():
    model = RuleTreeRegressor(monotonic_cst={"x": 1}).fit(FRAME, VALUES)
    for level in "abcdefgh":
        steps = np.diff(model.predict(pd.DataFrame({"x": np.linspace(-3, 3, 400), "g": level})))
        assert steps.min() >= 0 < steps.max()


def test_pruning_useless_leaves_keeps_the_predictions():
    full = RuleTreeClassifier(min_samples_leaf=9).fit(FRAME, LABELS)
    pruned = RuleTreeClassifier(min_samples_leaf=9, prune_useless_leaves=True).fit(FRAME, LABELS)
    assert pruned.get_n_leaves() < full.get_n_leaves()
    assert np.array_equal(pruned.predict(FRAME), full.predict(FRAME))
    for node in pruned.get_predicates().values():
        assert len({below.prediction for below in node.walk() if below.is_leaf}) > 1


def test_max_features_draws_by_seed_and_skips_columns_without_a_split():
    X = np.column_stack([np.zeros((300, 6)), rng.normal(size=(300, 4))])
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    trees = [RuleTreeClassifier(max_features=1, random_state=s).fit(X, LABELS) for s in (0, 0, 1)]
    assert trees[0].list_rules() == trees[1].list_rules() != trees[2].list_rules()
    assert RuleTreeClassifier(max_features=1).fit(X, LABELS).score(X, LABELS) == 1
    assert np.array_equal(np.random.get_state()[1], state)  # noqa: NPY002


@pytest.mark.parametrize(
    "params",
    [
        {"criterion": "mse"},
        {"max_depth": 0},
        {"max_depth": 2.5},
        {"max_leaf_nodes": -1},
        {"min_samples_leaf": 1.5},
        {"min_samples_split": 1},
        {"min_impurity_decrease": np.nan},
        {"max_features": "all"},
        {"ccp_alpha": -1},
        {"class_weight": "even"},
        {"monotonic_cst": [1]},
        {"monotonic_cst": {"g": 1}},
        {"categorical_features": ["absent"]},
        {"stump_selection": "first"},
        {"base_stumps": []},
        {"n_jobs": 0},
        {"random_state": -1},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        RuleTreeClassifier(**params).fit(FRAME, LABELS > 0)


@pytest.mark.parametrize(
    ("kind", "y", "weights", "cause"),
    [
        (RuleTreeClassifier, ["a", None, "b"], None, "missing.*position 1"),
        (RuleTreeClassifier, ["a", np.nan, "b"], None, "missing.*position 1"),
        (RuleTreeClassifier, ["a", 1, "b"], None, "mixes text and numbers"),
        (RuleTreeClassifier, [0.5, 1, 2], None, "continuous"),
        (RuleTreeRegressor, [1, np.nan, 2], None, "NaN.*position 1"),
        (RuleTreeRegressor, ["a", "b", "c"], None, "must hold numbers"),
        (RuleTreeRegressor, [1e200, 0, 0], None, "Rescale"),
        (RuleTreeRegressor, [1, 2], None, "3 rows"),
        (RuleTreeRegressor, [1, 2, 3], [1, -1, 1], "negative"),
        (RuleTreeRegressor, [1, 2, 3], [0, 0, 0], "weight of zero"),
    ],
)
def test_bad_targets_are_refused_and_leave_the_model_as_it_was(kind, y, weights, cause):
    X = [[0], [1], [2]]
    model = kind().fit(X, [4, 5, 6])
    with pytest.raises(ValueError, match=cause):
        model.fit(X, y, weights)
    assert model.predict(X).tolist() == [4, 5, 6]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"base_stumps": [(3, "axis"), (1, "axis")]}, "only with stump_selection='random'"),
        ({"base_stumps": Stump(None, RegressionSplitter("poisson")), "max_bins": 8}, "max_bins"),
        ({"base_stumps": Stump(None, RegressionSplitter("poisson")), "max_features": 1}, "axis"),
        ({"refine": "no"}, "True or False"),
    ],
)
def test_a_parameter_without_effect_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        RuleTreeRegressor(**options).fit([[0], [1]], [0, 1])


def test_too_many_classes_for_the_size_of_the_tree_are_refused():
    X, y = np.arange(20_000.0)[:, None], np.arange(20_000) // 2
    with pytest.raises(ValueError, match=r"10,000 classes.*max_leaf_nodes to at most 5,000"):
        RuleTreeClassifier().fit(X, y)
    assert RuleTreeClassifier(max_leaf_nodes=2).fit(X, y).get_n_leaves() == 2
