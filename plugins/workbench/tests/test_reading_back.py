"""Printed rules, and scikit-learn's trees, become models that predict as they do."""

import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_conformal import ConformalClassifier
from stumpworks_workbench import (
    PolicyTreeClassifier,
    PolicyTreeRegressor,
    calendar_stump,
    from_sklearn,
)

PIECES = (
    *("a", "A", "b", "é", "1", "2.5", "True", "?", "grow", "else", "always", "not ", "if ", " "),
    *(" and ", " or ", " then ", " in {", " is missing", " (or missing)", "hour of ", " is", " of"),
    *(" <= ", " > ", "<", "=", "≥", " - ", "+", "*", ",", ", ", "#", " # ", "  (3 rows)", "clip("),
    *"{}()[]'\"`\\\n\t“",
)
TEXT = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
START = datetime.datetime(2024, 1, 1)


def texts(count):
    return st.lists(TEXT, min_size=count, max_size=count, unique=True)


def table_of(names, levels, seed, n=150, share=0.15):
    """Return a column of every kind, of which every other has missing values."""
    rng = np.random.default_rng(seed)
    seconds = rng.integers(0, 10**8, n).tolist()
    lag = datetime.timedelta(seconds=[1, 60, 900, 86_400][seed % 4])
    columns = [
        pl.Series(rng.normal(size=n) * 1e-5),
        pl.Series(rng.integers(-9, 9, n) * 1_000_003),
        pl.Series(rng.choice(levels, n).tolist()),
        pl.Series(rng.choice(levels, n).tolist(), dtype=pl.Enum(levels)),
        pl.Series(rng.random(n) < 0.5),
        pl.Series([START + datetime.timedelta(0, s) for s in seconds]).dt.replace_time_zone("UTC"),
        pl.Series([START.date() + datetime.timedelta(s % 999) for s in seconds]),
        pl.Series([lag * (s % 97) + datetime.timedelta(0, 0, 5) for s in seconds]),
        pl.Series(2**62 + rng.integers(0, 50, n)),
    ]
    for j in range(seed % 2, len(columns), 2):
        columns[j] = columns[j].scatter(np.flatnonzero(rng.random(n) < share), None)
    return pl.DataFrame(dict(zip(names, columns, strict=True)))


KINDS = {
    "axis": {},
    "calendar": {"base_stumps": ["axis", calendar_stump(("hour", "weekday", "day", "month"), 1)]},
    "oblique": {"base_stumps": ["oblique", "householder", "bivariate"]},
    "linear": {"leaf_model": "linear", "min_samples_leaf": 25},
}


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=10, deadline=None, derandomize=True)
@given(texts(9), texts(4), texts(2), st.integers(0, 999), st.booleans())
def test_a_printed_list_reads_back_as_the_same_model(kind, names, levels, labels, seed, classes):
    if kind == "oblique":
        pytest.importorskip("stumpworks_geometric")
    X, rng = table_of(names, levels, seed), np.random.default_rng(seed + 1)
    y = rng.normal(size=len(X))
    if kind == "linear":
        parts = X[:, 0] * 1e5, X[:, 1] / 4e6, X[:, 2] == levels[0], X[:, 4]
        y = y / 4 + sum(part.cast(float).fill_null(3).to_numpy() for part in parts)
    cls, policy = RuleTreeRegressor, PolicyTreeRegressor
    options = {"criterion": "poisson"} if seed % 3 == 0 else {}
    if classes:
        cls, policy, options = RuleTreeClassifier, PolicyTreeClassifier, {}
    y = np.array(labels, object)[(y > np.median(y)) * 1] if classes else np.exp(y / 4)
    tree = cls(max_leaf_nodes=9, **KINDS[kind], **options).fit(X, y)

    printed = tree.format_rules(style="list")
    read = policy.from_dict(policy(printed, **options).fit(X, y).to_dict())
    new = pl.concat([X, table_of(names, levels, seed + 2)])
    new = pl.concat([new, new.with_columns(new[:, 2].replace(levels[1], "unseen"))])
    assert read.get_n_leaves() == tree.get_n_leaves()
    if classes:
        assert read.predict(new).tolist() == tree.predict(new).tolist()
        np.testing.assert_allclose(read.predict_proba(new), tree.predict_proba(new), atol=1e-12)
    else:
        np.testing.assert_allclose(read.predict(new), tree.predict(new), rtol=1e-12)
    # Two tests of one sum now merge into a range.
    assert kind == "oblique" or read.format_rules(style="list") == printed


def test_a_calibrated_list_reads_back_and_routes_unforeseen_missing_values_alike(customers):
    X, y = customers.drop("churn", "spend"), customers["churn"]
    tree = RuleTreeClassifier(max_leaf_nodes=5).fit(X[:400], y[:400])
    model = ConformalClassifier(tree, probability="auto", cost=5).calibrate(X[400:], y[400:])
    read = PolicyTreeClassifier(model.format_rules(style="list")).fit(X[:400], y[:400])
    for name in X.columns:
        gapped = X.with_columns(X[name].clone().scatter(range(0, 600, 2), None))
        assert (read.predict(gapped) == model.predict(gapped)).all()


@pytest.mark.parametrize("stump", ["pivot", "multi-pivot", "oblique-pivot", "partial-proximity"])
def test_distances_are_refused_by_name(customers, stump):
    pytest.importorskip("stumpworks_geometric")
    X, y = customers.select("income", "age", "city"), customers["churn"]
    printed = (
        RuleTreeClassifier(max_depth=1, base_stumps=stump).fit(X, y).format_rules(style="list")
    )
    with pytest.raises(ValueError, match=r"line 1: .*pivot stumps"):
        PolicyTreeClassifier(printed).fit(X, y)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.sampled_from([DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier]),
    st.integers(1, 2),
    st.booleans(),
    st.integers(0, 999),
)
def test_a_converted_tree_predicts_as_scikit_learn_does(cls, n_targets, has_missing, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(80, 4)) * [1e-3, 1, 1e9, 4]
    X[:, 3] = X[:, 3].round()
    X[rng.random(X.shape) < 0.15 * has_missing] = np.nan
    y = rng.integers(0, [3, 2][:n_targets], (80, n_targets)).squeeze()
    peer = cls(max_leaf_nodes=20, random_state=seed).fit(X, y, rng.random(80) if seed % 2 else None)
    ours = from_sklearn(peer)
    ours = type(ours).from_dict(ours.to_dict())

    rows, paths = [X, np.where(rng.random(X.shape) < 0.3, np.nan, X)], peer.decision_path(X).tocsc()
    for node in np.flatnonzero((peer.tree_.feature >= 0) & np.isfinite(peer.tree_.threshold)):
        single = np.float32(threshold := peer.tree_.threshold[node])
        near = np.nextafter(single, np.float32([-np.inf, single, np.inf])).astype(float)
        near = np.r_[threshold, near, (near[1:] + near[:-1]) / 2]
        near = np.r_[near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf)]
        rows.append(X[[paths[:, [node]].indices[0]] * len(near)])
        rows[-1][:, peer.tree_.feature[node]] = near
    new = np.vstack(rows)
    np.testing.assert_array_equal(ours.predict(new), peer.predict(new))
    if n_targets == 1 and cls is not DecisionTreeRegressor:
        np.testing.assert_allclose(ours.predict_proba(new), peer.predict_proba(new), rtol=1e-14)


def test_a_converted_tree_keeps_its_names_and_can_be_calibrated(customers):
    X, y = customers.select("income", "age", "member"), customers["churn"].to_numpy()
    peer = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X[:400], y[:400])
    model = ConformalClassifier(from_sklearn(peer)).calibrate(X[400:], y[400:])
    read = PolicyTreeClassifier(model.estimator_.format_rules(style="list"))
    assert (model.predict(X) == peer.predict(X)).all()
    numbers = X.cast(pl.Float64)
    assert (read.fit(numbers, y).predict(numbers) == peer.predict(X)).all()
    with pytest.raises(ValueError, match="one decision tree"):
        from_sklearn(model)
