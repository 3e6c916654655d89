"""Categories with a level for every few rows stay out of the rules."""

import numpy as np
import pandas as pd
import pytest

from stumpworks import RuleTreeClassifier, RuleTreeRegressor, Stump


class Custom(Stump):
    pass


def table(n_rows=600, n_levels=10**9):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=n_rows), "z": rng.normal(size=n_rows)})
    X["ref"] = [f"{code}@mail" for code in rng.integers(n_levels, size=n_rows)]
    return X, X["x"].to_numpy() + rng.normal(scale=0.5, size=n_rows)


@pytest.mark.parametrize("n_levels", [400, 10**9])
@pytest.mark.parametrize("weight", [None, 2, 0.5, np.arange(600) % 7 * 100])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_features": 1, "random_state": 0},
        {"max_bins": 32},
        {"max_leaf_nodes": 32, "refine": True},
        {"max_leaf_nodes": 32, "base_stumps": Custom()},
    ],
    ids=str,
)
def test_no_rule_reads_an_identifier(options, weight, n_levels):
    X, y = table(n_levels=n_levels)
    assert "ref" not in RuleTreeRegressor(**options).fit(X, y, weight).format_rules()


@pytest.mark.parametrize("n_levels", [100, 10**9])
@pytest.mark.parametrize("scale", [2, 1000])
def test_the_scale_of_the_weights_changes_no_split(scale, n_levels):
    X, y = table(n_levels=n_levels)
    plain, scaled = (RuleTreeRegressor(max_leaf_nodes=16).fit(X, y, w) for w in (None, scale))
    assert np.array_equal(plain.apply(X), scaled.apply(X))


@pytest.mark.parametrize("options", [{}, {"refine": True}, {"max_bins": 32}], ids=str)
def test_a_rule_may_say_that_an_identifier_is_missing(options):
    X, y = table()
    X.loc[::3, "ref"], y = None, y + 5 * (np.arange(600) % 3 == 0)
    tree = RuleTreeRegressor(max_leaf_nodes=8, **options).fit(X, y)
    tree = RuleTreeRegressor.from_dict(tree.to_dict())
    assert "ref is missing" in tree.format_rules()
    assert "@" not in tree.format_rules()
    assert tree.score(X.assign(ref=X["ref"] + "new"), y) == tree.score(X, y) > 0.9


def test_a_later_batch_may_split_on_whether_an_identifier_is_missing():
    X, y = table()
    X.loc[::3, "ref"], y = None, y + 5 * (np.arange(600) % 3 == 0)
    tree = RuleTreeRegressor(max_leaf_nodes=8).partial_fit(X[1:2], y[1:2]).partial_fit(X, y)
    assert "@" not in tree.format_rules()
    assert tree.score(X, y) > 0.9


def test_small_levels_that_tell_the_target_are_used():
    X = pd.DataFrame({"code": np.arange(100).repeat(2).astype(str)})
    y = np.arange(100).repeat(2) % 2
    assert RuleTreeClassifier(max_depth=1).fit(X, y).score(X, y) == 1


def test_the_weights_of_a_frequency_table_count_as_rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"state": rng.integers(30, size=9000), "sex": rng.integers(2, size=9000)})
    X["y"] = rng.random(9000) < 0.2 + 0.4 * (X["state"] % 2) + 0.1 * X["sex"]
    counts = X.astype({"state": str}).value_counts().reset_index()
    tree = RuleTreeClassifier(max_depth=1)
    tree.fit(counts[["state", "sex"]], counts["y"], counts["count"])
    assert tree.tree_.used_columns == [0]


def test_a_batch_with_few_rows_to_a_level_follows_the_earlier_splits():
    X = pd.DataFrame({"code": np.tile(np.arange(40), 10).astype(str)})
    y = np.arange(400) % 2
    tree = RuleTreeRegressor(max_depth=1).fit(X, y).partial_fit(X[:40], y[:40])
    assert np.array_equal(tree.predict(X), y)


def test_an_identifier_that_is_mostly_missing_is_one_too():
    X, y = table()
    X.loc[60:, "ref"] = None
    assert "@" not in RuleTreeRegressor().fit(X, y).format_rules()
