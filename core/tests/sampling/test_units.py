import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from stumpworks import Modalities, RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import SamplingUnits, fingerprint_rows, has_fingerprint


def measured(n, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 4)), rng.normal(size=n)


FORMS = {
    "array": lambda X: X,
    "list": lambda X: X.tolist(),
    "pandas": lambda X: pd.DataFrame(X).assign(sign=np.where(X[:, 0] > 0, "up", None)),
    "polars": lambda X: pl.DataFrame(X),
    "sparse": sparse.csr_array,
    "text": lambda X: [str(row) for row in X],
    "series": lambda X: X.reshape(-1, 2, 2),
    "ragged": lambda X: [row[: 2 + (row[0] > 0)] for row in X],
    "records": lambda X: [dict(enumerate(row)) for row in X.tolist()],
    "modalities": lambda X: Modalities(tabular=X[:, :1], ts=X[:, None]),
}


@pytest.mark.parametrize("form", FORMS)
def test_copies_are_one_unit_in_any_input(form):
    X, y = measured(100)
    source = np.random.default_rng(1).integers(100, size=400)
    units = SamplingUnits.read(FORMS[form](X[source]), y[source])
    assert (np.equal.outer(units.unit, units.unit) == np.equal.outer(source, source)).all()


def test_copies_are_found_with_one_column_and_two_classes():
    X, y = measured(200)
    source = np.random.default_rng(1).integers(200, size=600)
    assert len(SamplingUnits.read(X[source, :1], y[source] > 0)) == len(set(source))


def test_an_oversampled_class_is_copies():
    X, _ = measured(520)
    source = np.r_[np.arange(500), np.arange(500, 520).repeat(25)]
    assert len(SamplingUnits.read(X[source].round(1), source >= 500)) == 520


def coinciding(kind, rng, n=3000):
    if kind == "three levels":
        X = rng.integers(3, size=(n, 1))
    elif kind == "five categories":
        X = rng.integers(4, size=(n, 5))
    elif kind == "one-hot":
        X = np.eye(4)[rng.integers(4, size=(n, 4))].reshape(n, -1)
    elif kind == "shops":
        X = rng.normal(size=(80, 3))[rng.integers(80, size=n)]
    elif kind == "dependent":
        X = (rng.random((n, 1)) + rng.random((n, 20)) / 3 > 0.7).astype(int)
    else:
        X = rng.normal(size=(n, 8)) * (rng.random((n, 1)) < 0.7)
        return X, X[:, 0] > 0
    return X, rng.random(n) < 0.2 + 0.5 * (X[:, 0] > 0)


@pytest.mark.parametrize(
    "kind", ["three levels", "five categories", "one-hot", "shops", "dependent", "zeros"]
)
def test_rows_that_coincide_by_chance_are_not_copies(kind):
    X, y = coinciding(kind, np.random.default_rng(0))
    assert SamplingUnits.read(X, y).are_rows


def test_a_table_of_categories_pasted_three_times_counts_once():
    X, y = coinciding("five categories", np.random.default_rng(0), 500)
    assert len(SamplingUnits.read(np.tile(X, (3, 1)), np.tile(y, 3))) == 500


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.booleans(), st.booleans())
def test_parts_and_folds_never_share_a_unit_and_follow_time(seed, by_entity, by_time):
    rng = np.random.default_rng(seed)
    X, y = measured(300, seed)
    source = rng.integers(300, size=330)
    entity, time = rng.integers(40, size=300)[source], rng.integers(20, size=300)[source]
    units = SamplingUnits.read(
        X[source], y[source], entity if by_entity else None, time if by_time else None
    )
    key = entity if by_entity else source
    parts = units.hold_out([len(units) // 5] * 2, seed)
    for before, after in [parts[:2], parts[1:], parts[::2], *units.folds(4, seed)]:
        if by_time:
            assert time[before].max() < time[after].min() or by_entity
        assert not set(key[before]) & set(key[after]) or (by_time and by_entity)
    assert sum(len(set(key[part])) for part in parts) == len(set(key[np.concatenate(parts)]))
    if by_time:
        assert time[parts[0]].max() < time[parts[1]].min() <= time[parts[1]].max()
        assert time[parts[1]].max() < time[parts[2]].min()
    if not (by_time and by_entity):
        assert sorted(np.concatenate(parts)) == list(range(330))
    drawn = units.one_row_each(parts[1], seed)
    assert sorted(key[drawn]) == sorted(set(key[parts[1]]))


def test_entities_that_share_a_copied_row_are_one():
    X, y = measured(40)
    X[39], y[39] = X[0], y[0]
    units = SamplingUnits.read(X, y, np.arange(40) // 4)
    assert len(units) == 9
    assert units.unit[1] == units.unit[38]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"entities": [1, 2]}, "needs one entity"),
        ({"time": ["May"] * 9}, "not text"),
        ({"time": [None, *range(8)]}, "missing in 1 row"),
        ({"time": [1] * 9}, "too few different times"),
    ],
)
def test_bad_entities_and_times_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        SamplingUnits.read(*measured(9), **arguments).hold_out([2], 0)


@pytest.mark.parametrize("cls", [RuleTreeRegressor, RuleTreeClassifier])
def test_a_tree_knows_its_training_rows_in_any_order_after_loading(cls):
    X, y = measured(200)
    X, y = FORMS["pandas"](X).add_prefix("c"), (y * 2).round()
    tree = cls(max_depth=2).fit(X, y, sample_weight=np.linspace(0, 1, 200))
    tree, order = cls.from_dict(tree.to_dict()), np.random.default_rng(0).permutation(200)
    assert tree.was_fitted_on(X.iloc[order, ::-1], y[order])
    assert not tree.was_fitted_on(X, y[order])
    assert not tree.was_fitted_on(X.assign(c1=-X["c1"]), y)
    assert not tree.was_fitted_on(X[:100], y[:100])


def test_small_samples_that_agree_by_chance_are_not_the_same_rows():
    X, y = np.array([[0], [1]] * 10), np.array([0, 1] * 10)
    assert not has_fingerprint(fingerprint_rows(X, y), X, y)
    X, y = measured(20)
    assert has_fingerprint(fingerprint_rows(X, y), X[::-1], y[::-1])


@pytest.mark.parametrize("refine", [False, True])
def test_axis_features_keeps_the_other_columns_out(refine):
    X, _ = measured(300)
    y = 5 * X[:, 0] + X[:, 2]
    tree = RuleTreeRegressor(max_leaf_nodes=6, axis_features=[1, 2], refine=refine).fit(X, y)
    assert 2 in tree.tree_.used_columns
    assert set(tree.tree_.used_columns) <= {1, 2}


def test_a_sketch_knows_a_part_of_its_rows_and_no_single_one():
    X, y = measured(3000)
    known = fingerprint_rows(X[:2000], y[:2000], sketch=True)
    assert has_fingerprint(known, X[500:600], y[500:600])
    assert has_fingerprint(known, X[1500:], y[1500:])
    assert not has_fingerprint(known, X[2000:], y[2000:])
    assert not has_fingerprint(known, X[:10], y[:10])
    twice = np.tile(np.arange(1000), 2)
    assert has_fingerprint(fingerprint_rows(X[twice], y[twice], sketch=True), X[:200], y[:200])


@pytest.mark.parametrize("n_levels", [3, 20, 40, 100])
def test_new_rows_that_recur_by_chance_are_not_taken_for_seen_ones(n_levels):
    rng = np.random.default_rng(0)
    for _ in range(30):
        old, new = (rng.integers(0, n_levels, (n, 2)) for n in (1000, 3000))
        assert not has_fingerprint(fingerprint_rows(*old.T, sketch=True), *new.T)
