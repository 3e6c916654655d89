"""Distances to examples, against SciPy and brute force."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.tree import DecisionTreeRegressor

from stumpworks import RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks_geometric import (
    MultiplePivotTransformer,
    ObliquePivotTransformer,
    PartialPivotTransformer,
    PartialProximityTransformer,
    PivotTransformer,
)
from stumpworks_geometric.pivots.subsets import draw_subsets, read_sizes


def normal(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns))


def standardised(X):
    low, high = np.quantile(X, [0.16, 0.84], axis=0, method="inverted_cdf")
    return X / (high - low)


def one_split(transformer):
    return RuleTreeClassifier(base_stumps=Stump(transformer), max_depth=1, random_state=0)


def rows_of(examples, X):
    return [np.flatnonzero((example == X).all(axis=1)).item() for example in examples.values]


@pytest.mark.parametrize(("metric", "peer"), [("euclidean",) * 2, ("manhattan", "cityblock")])
def test_features_are_distances_to_training_rows_and_include_the_medoids(metric, peer):
    X = normal(301, 4) * [1, 10, 100, 1000]
    y = (X[:, 0] > 0).astype(int)
    transformer = PivotTransformer(metric).fit(X, y)
    rows, distances = rows_of(transformer.examples_, X), cdist(*[standardised(X)] * 2, peer)
    assert transformer.transform(X) == pytest.approx(distances[:, rows], abs=1e-8)
    for members in np.flatnonzero(y), np.flatnonzero(1 - y):
        assert members[distances[np.ix_(members, members)].sum(axis=1).argmin()] in rows


@pytest.mark.parametrize("n_rows", [101, 1201])
def test_the_pivot_is_nearly_the_best_of_all_rows(n_rows):
    X = normal(n_rows, 5)
    y = np.linalg.norm(X - 1, axis=1) + normal(n_rows, 1, 1)[:, 0] / 2
    every = cdist(*[standardised(X)] * 2)
    best = DecisionTreeRegressor(max_depth=1).fit(every, y).score(every, y)
    found = RuleTreeRegressor(base_stumps="pivot", max_depth=1).fit(X, y).score(X, y)
    assert found == pytest.approx(best, rel=0.01)


@pytest.mark.parametrize("directions", [None, "bivariate", "householder"])
def test_a_pair_joins_two_classes_and_the_nearer_wins(directions):
    X = normal(301, 3)
    y = X.sum(axis=1) > 0
    tree = one_split(MultiplePivotTransformer(directions=directions)).fit(X, y)
    first, second = rows_of(tree.root.stump.transformer_.examples_, X)
    distances = cdist(standardised(X), standardised(X)[[first, second]])
    assert y[first] != y[second]
    assert (tree.root.stump.apply(X) == (distances[:, 0] <= distances[:, 1])).all()
    assert tree.score(X, y) > 0.9


@pytest.mark.parametrize("directions", ["bivariate", "householder"])
def test_a_sum_of_distances_beats_one_distance_on_a_plane(directions):
    X = normal(1000, 6)
    y = X.sum(axis=1) > 0
    summed = one_split(ObliquePivotTransformer(directions=directions)).fit(X, y)
    assert summed.score(X, y) > one_split(PivotTransformer()).fit(X, y).score(X, y) + 0.02


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"size": 0.25},
        {"size": (1, 4)},
        {"size": "all", "subsets": "greedy"},
        {"subsets": "greedy"},
        {"subsets": "gap"},
        {"subsets": "gap", "combine": False, "selection": "cluster", "n_pivots": 30},
        {"subsets": "knee"},
        {"selection": "all"},
    ],
    ids=str,
)
def test_a_partial_pivot_finds_a_disc_among_noise(options):
    X = normal(600, 8)
    y = np.hypot(X[:, 2], X[:, 5]) < 1.1
    tree = one_split(PartialPivotTransformer(**options)).fit(X, y)
    if options.get("size") == "all":  # The best single column is taken before the best pair.
        assert set(tree.root.stump.source_columns()) & {2, 5}
    else:
        assert set(tree.root.stump.source_columns()) == {2, 5}
        assert tree.score(X, y) > 0.85


def test_random_partial_pivots_do_not_repeat():
    X = normal(4, 3)
    examples = (
        PartialPivotTransformer(selection="random", random_state=0).fit(X, [0, 1, 0, 1]).examples_
    )
    assert len(np.unique(examples.values, axis=0)) == len(examples) == 8


def test_proximity_pairs_share_their_columns_unless_asked():
    X = normal(300, 40)
    for same in True, False:
        transformer = PartialProximityTransformer(same_columns=same, random_state=0)
        used = transformer.fit(X, X[:, 0] > 0).examples_.used
        assert (used[::2] == used[1::2]).all() == same


def test_subsets_are_drawn_evenly_by_size_without_listing_them():
    subsets = draw_subsets(598, read_sizes("all", 300), np.ones(300), np.random.default_rng(0))
    assert sorted(subsets.sum(axis=1)) == sorted([*range(1, 300)] * 2)
    assert list(read_sizes(9, 4)) == [4]


def test_a_model_holds_only_the_values_that_it_prints():
    X = normal(200, 6)
    tree = one_split(PartialPivotTransformer()).fit(X, X[:, 0] > X[:, 1])
    for text in json.dumps(tree.to_dict()), tree.format_rules():
        assert sum(repr(value) in text for value in X.ravel().tolist()) == 2


def test_names_stay_out_of_the_rules():
    X = pd.DataFrame({"name": [f"person {i}" for i in range(200)], "x": range(200)})
    assert "person" not in one_split(PivotTransformer()).fit(X, X.x > 80).format_rules()
