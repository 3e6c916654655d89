"""Sums of columns, against known boundaries and brute force."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

from stumpworks import RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks_geometric import HouseholderTransformer, SparseObliqueTransformer
from stumpworks_geometric.oblique.householder import reflections
from stumpworks_geometric.sample import Sample
from stumpworks_geometric.successive_halving import column_merits


def normal(n_rows, n_columns, seed=0):
    return np.random.default_rng(seed).normal(size=(n_rows, n_columns))


def one_split(stump="oblique", **options):
    return RuleTreeClassifier(base_stumps=stump, max_depth=1, **options)


def coefficients(tree):
    return {term.position: term.coefficient for term in tree.root.stump.transformer_.sums_[0]}


def best_gain(features, y):
    tree = DecisionTreeRegressor(max_depth=1).fit(features, y)
    return tree.score(features, y)


@pytest.mark.parametrize("n_rows", [1000, 20_000])
def test_a_sparse_boundary_is_recovered_in_its_own_units(n_rows):
    X = normal(n_rows, 12) * np.geomspace(1, 1e11, 12)
    tree = one_split().fit(X, X[:, 0] - 0.007 * X[:, 2] + 5e-6 * X[:, 5] > 0.3)
    assert coefficients(tree) == pytest.approx({0: 1, 2: -0.007, 5: 5e-6}, rel=0.05)


@pytest.mark.parametrize("max_terms", [1, 2, 3, 6])
def test_a_sum_has_at_most_max_terms(max_terms):
    X = normal(2000, 8)
    tree = one_split(Stump(SparseObliqueTransformer(max_terms))).fit(X, X.sum(axis=1) > 0)
    assert len(tree.root.stump.source_columns()) == max_terms


def test_a_sum_seldom_beats_a_true_axis_split_by_chance():
    sums = 0
    for seed in range(40):
        X = normal(150, 11, seed)
        tree = one_split(["axis", "oblique"]).fit(X[:, :10], (X[:, 0] > 0) ^ (X[:, 10] > 1.2))
        sums += len(tree.root.stump.source_columns()) > 1
    assert sums <= 2


def test_weights_choose_between_two_boundaries():
    X, first = normal(8000, 4), np.arange(8000) % 2 == 0
    y = np.where(first, X[:, 0] > X[:, 1], X[:, 2] > -X[:, 3])
    assert set(coefficients(one_split().fit(X, y, np.where(first, 1, 0.01)))) == {0, 1}
    assert set(coefficients(one_split().fit(X, y, np.where(first, 0.01, 1)))) == {2, 3}


def test_levels_enter_a_sum_as_an_indicator():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=2000), "job": rng.choice(list("abcde"), 2000)})
    y = X.x + 1.5 * X.job.isin(["b", "d"]) > 0.5
    tree = one_split().fit(X, y)
    assert "*[job in {b, d}]" in tree.format_rules()
    assert tree.score(X, y) > 0.99


def test_a_small_difference_of_large_columns_is_found_among_others():
    X = normal(2000, 10)
    X[:, 8] = 100 * X[:, 8]
    y = X[:, 9] > 0
    X[:, 9] += 1.2345 * X[:, 8]
    assert one_split().fit(X, y).score(X, y) > 0.98


def test_a_sum_without_a_numeric_column():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.random(500) < 0.5 for name in "abc"})
    y = X.sum(axis=1) >= 2
    assert one_split().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("seed", range(4))
def test_bivariate_nearly_matches_a_search_of_every_pair_and_angle(seed):
    X = normal(900, 8, seed)
    y = np.tanh(X @ normal(8, 1, seed + 9)[:, 0]) + normal(900, 1, 99)[:, 0] / 3
    Z, angles = X / X.std(axis=0), np.arange(10) * np.pi / 10
    every = [Z[:, pair] @ [np.cos(angles), np.sin(angles)] for pair in combinations(range(8), 2)]
    found = RuleTreeRegressor(base_stumps="bivariate", max_depth=1).fit(X, y).score(X, y)
    assert found == pytest.approx(best_gain(np.hstack(every), y), rel=0.015)


def test_reflections_are_orthogonal_and_hold_their_direction():
    directions = normal(20, 4)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    for direction, matrix in zip(directions, reflections(directions), strict=True):
        assert matrix @ matrix == pytest.approx(np.eye(4))
        assert matrix[direction.argmin()] == pytest.approx(direction)


def test_householder_cuts_across_a_long_cloud_and_heeds_the_labels():
    X = normal(2000, 6)
    cloud = np.c_[5 * X[:, 0] + X[:, 1], 5 * X[:, 0] - X[:, 1]]
    assert one_split("householder").fit(cloud, X[:, 1] > 0).score(cloud, X[:, 1] > 0) > 0.97
    y = X[:, 2] - 2 * X[:, 4] + X[:, 5] > 0
    assert one_split(Stump(HouseholderTransformer(max_terms=3))).fit(X, y).score(X, y) > 0.96


def test_estimated_gains_are_just_below_the_exact_ones():
    X = normal(800, 5) ** 3
    X[::9, 1] = np.nan
    y = np.digitize(np.cbrt(np.nansum(X, axis=1)), [-1, 1])
    sample = Sample.of_node(X, y, None, np.arange(800) % 3 + 1, None, 800)
    ratio = column_merits(sample) / sample.n_observations
    ratio /= sample.gains(list(range(5)))
    assert ((ratio > 0.93) & (ratio < 1 + 1e-9)).all()
