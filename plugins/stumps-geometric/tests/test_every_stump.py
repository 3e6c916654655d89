"""What all the stumps promise."""

import copy
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stumpworks import ModelFileError, RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks.testing import parametrize_with_checks
from stumpworks_geometric import (
    BivariateTransformer,
    HouseholderTransformer,
    MultiplePivotTransformer,
    PartialPivotTransformer,
    PivotTransformer,
    SparseObliqueTransformer,
    presets,
)


@parametrize_with_checks("geometric")
def test_conformance(check):
    check()


def test_units_do_not_matter(fit, stump):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4))
    y = X[:, 0] - X[:, 1] + X[:, 2] ** 2 / 2
    # Coefficients are rounded in the columns' units, so sums follow only powers of ten exactly.
    is_sum = stump in ("oblique", "householder", "bivariate")
    other = X * ([1e-9, 1e3, 1, 1e12] if is_sum else [3.7e-9, 1609.3, 1, 2.2e12]) + [0, 0, 273, 0]
    assert (fit(stump, X, y).apply(X) == fit(stump, other, y).apply(other)).all()


def test_the_units_of_the_target_do_not_matter(stump, people):
    X, y = people()
    tree = RuleTreeRegressor(base_stumps=stump, max_depth=3, random_state=0)
    leaves = [tree.fit(X, each).apply(X) for each in (y, y * 1e-9, y * 1e9 + 1e10)]
    assert (leaves[0] == leaves[1]).all()
    assert (leaves[0] == leaves[2]).all()


def test_weights_act_as_repeated_rows(fit, stump, people):
    X, y = people(500)
    weight = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.arange(len(y)).repeat(weight)
    repeated = fit(stump, X.iloc[rows], y[rows], max_depth=2)
    assert fit(stump, X, y, weight, max_depth=2).predict(X) == pytest.approx(repeated.predict(X))


def test_leaves_keep_their_least_size(fit, stump, people):
    X, y = people()
    sizes = np.unique(fit(stump, X, y, min_samples_leaf=70).apply(X), return_counts=True)[1]
    assert len(sizes) > 2
    assert sizes.min() >= 70


def test_a_large_node_needs_little_memory_and_keeps_a_rare_class(stump):
    X = np.random.default_rng(0).normal(size=(50_000, 3))
    y = np.arange(len(X)) % 5000 == 0
    X[y, :2] += 12
    tree = RuleTreeClassifier(base_stumps=stump, max_depth=2, random_state=0)
    tree.fit(X[:99], y[:99])
    tracemalloc.start()
    tree.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * len(X)
    assert tree.score(X, y) == 1


def test_a_wild_value_spoils_nothing(stump):
    X = np.random.default_rng(0).normal(size=(1000, 3))
    y, wild = X[:, 0] > X[:, 1], X.copy()
    wild[0, 0], wild[1, 1] = 1e12, -1e9
    tree = RuleTreeClassifier(base_stumps=stump, max_depth=1, random_state=0)
    assert tree.fit(wild, y).score(X, y) > tree.fit(X, y).score(X, y) - 0.05


def test_dates_text_alone_and_several_targets(stump):
    days = pd.date_range("2020-01-01", periods=60)
    tree = RuleTreeClassifier(base_stumps=stump, random_state=0)
    late, letters = days > "2020-02-10", np.array(list("abc") * 20)
    assert "2020-0" in tree.fit(pd.DataFrame({"day": days}), late).format_rules()
    assert tree.fit(pd.DataFrame({"c": letters}), letters).get_n_leaves() == 3
    X, Y = pd.DataFrame({"day": days, "c": letters, "x": range(60)}), np.c_[late, letters == "a"]
    assert tree.fit(X, Y).score(X, Y) == 1
    assert RuleTreeRegressor(base_stumps=stump, random_state=0).fit(X, Y * 1.0).score(X, Y) == 1


CELLS = st.sampled_from([0, 1, -1, 0.1, 1e-300, 5e-324, 1e300, -1.7e308, 1.7e308, np.nan])


@pytest.mark.filterwarnings("error")
def test_extreme_numbers_fit_save_and_route_alike(stump):
    @settings(derandomize=True, deadline=None, max_examples=20)
    @given(arrays(float, (16, 3), elements=CELLS, fill=st.nothing()))
    def check(X):
        y = np.arange(16) % 3 * 1.0
        tree = RuleTreeRegressor(base_stumps=stump, max_depth=3, random_state=0).fit(X, y)
        leaves = RuleTreeRegressor.from_dict(tree.to_dict()).apply(X)
        assert tree.predict(X) == pytest.approx([y[leaves == leaf].mean() for leaf in leaves])

    check()


def test_a_stump_works_outside_a_tree(stump):
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = X[:, 0] + X[:, 1] > 0
    left = getattr(presets, stump.replace("-", "_"))().fit(X, y).apply(X)
    assert abs((left == y).mean() - 0.5) > 0.3


def test_only_stumps_without_examples_learn_from_invented_rows(stump):
    transformer = getattr(presets, stump.replace("-", "_"))().transformer
    assert transformer.learns_from_invented_rows == (
        stump in ("oblique", "householder", "bivariate")
    )


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (SparseObliqueTransformer, "max_terms", 0),
        (SparseObliqueTransformer, "penalty", -1),
        (SparseObliqueTransformer, "max_rows", 1.5),
        (BivariateTransformer, "n_orientations", 0),
        (HouseholderTransformer, "tau", "small"),
        (PivotTransformer, "metric", "cosine"),
        (PivotTransformer, "n_pivots", 0),
        (MultiplePivotTransformer, "directions", "up"),
        (PartialPivotTransformer, "size", (3, 2)),
        (PartialPivotTransformer, "size", "some"),
        (PartialPivotTransformer, "subsets", "best"),
        (PartialPivotTransformer, "selection", "best"),
        (PartialPivotTransformer, "n_candidates", 10**9),
    ],
)
def test_a_bad_parameter_is_named(kind, name, value, people):
    with pytest.raises(ValueError, match=name):
        RuleTreeRegressor(base_stumps=Stump(kind(**{name: value}))).fit(*people(30))


def places(document, key):
    if isinstance(document, dict):
        yield from [document] if key in document else []
        document = list(document.values())
    for item in document if isinstance(document, list) else ():
        yield from places(item, key)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("oblique", "position", -1),
        ("oblique", "coefficient", "1); DROP TABLE t"),
        ("oblique", "codes", [99]),
        ("oblique", "sums", [[]]),
        ("oblique", "plain", [-1]),
        ("pivot", "positions", [0]),
        ("pivot", "scales", [1.0, 1.0, 1.0, 1.0]),
        ("pivot", "scales", [-1.0, 1.0, 0.0, 0.0]),
        ("pivot", "values", [[1.0, 1.0, 77.0, 0.0]]),
        ("pivot", "used", [[True]]),
        ("pivot", "metric", "other"),
        ("oblique-pivot", "position", 5),
    ],
)
def test_an_unsound_file_is_refused(name, key, value, people):
    document = RuleTreeRegressor(base_stumps=name, max_depth=1).fit(*people()).to_dict()
    damaged = copy.deepcopy(document)
    for place in places(damaged, key):
        place[key] = value
    with pytest.raises(ModelFileError):
        RuleTreeRegressor.from_dict(damaged)


@pytest.mark.parametrize("name", ["bivariate", "pivot"])
def test_a_stump_that_reads_past_the_table_says_so(name):
    X = np.random.default_rng(0).normal(size=(200, 2))
    stump = RuleTreeRegressor(base_stumps=name, max_depth=1).fit(X, X.sum(axis=1)).root.stump
    with pytest.raises(ValueError, match="reads column 1, but the table has 1"):
        stump.apply(X[:, :1])


def test_the_named_stumps_import_no_estimator_of_scikit_learn():
    code = "import sys, stumpworks_geometric.presets; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn.cluster", "sklearn.ensemble"} & set(imported)
