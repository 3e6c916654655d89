"""The optimal search against a search of every tree."""

from functools import cache
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_search.optimal.orderings import _all_subsets


def every_split(X, rows, categorical):
    for j, column in enumerate(X[rows].T):
        missing, values = np.isnan(column), np.unique(column[~np.isnan(column)])
        if j in categorical:
            subsets = (s for size in range(len(values) + 1) for s in combinations(values, size))
            masks = [np.isin(column, subset) for subset in subsets]
        else:
            masks = [column <= value for value in values]
        yield from masks
        if missing.any():
            yield from (mask | missing for mask in masks)


def least_objective(model, X, y, weight):
    share, most = weight / weight.sum(), model.max_leaf_nodes
    is_classifier = isinstance(model, RuleTreeClassifier)

    @cache
    def costs(rows, depth):
        """The least cost by the number of leaves."""
        rows = np.array(rows)
        if is_classifier:
            leaf = share[rows].sum() - np.bincount(y[rows], share[rows]).max()
        else:
            errors = y[rows] - np.average(y[rows], axis=0, weights=share[rows])
            leaf = np.mean(share[rows] @ errors**2)
        found = {1: leaf}
        if not depth or len(rows) < model.min_samples_split:
            return found
        for mask in every_split(X, rows, model.categorical_features or ()):
            sides = rows[mask], rows[~mask]
            if min(map(len, sides)) < model.min_samples_leaf:
                continue
            if min(share[side].sum() for side in sides) < model.min_weight_fraction_leaf:
                continue
            left, right = (costs(tuple(side), depth - 1) for side in sides)
            for a in left:
                for b in right:
                    cost = left[a] + right[b] + model.ccp_alpha
                    found[a + b] = min(found.get(a + b, np.inf), cost)
        return found

    found = costs(tuple(range(len(y))), model.max_depth or (most or len(y)) - 1)
    return min(cost for leaves, cost in found.items() if leaves <= (most or leaves))


def objective(model, X, y, weight):
    if isinstance(model, RuleTreeClassifier):
        errors = model.predict(X) != y
    else:
        errors = (model.predict(X) - y) ** 2
    splits = model.get_n_leaves() - 1
    return np.average(errors, axis=0, weights=weight).mean() + model.ccp_alpha * splits


def random_problem(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    depth, leaves, price = pick(1, 2, 2, 3, 3, 4), pick(None, None, 2, 3, 4, 5, 6), pick(0, 0, 0.03)
    n = rng.integers(2, {1: 60, 2: 60, 3: 24, 4: 15}[depth])
    if depth == 4 and (leaves or price) and pick(False, True):
        depth = None
    X = np.column_stack([rng.integers(pick(2, 4, 30), size=n) for _ in range(3)]).astype(float)
    categorical = pick(None, [0])
    if categorical:
        X[:, 0] = rng.integers(pick(3, 5), size=n)
    signal = np.sin(X[:, 0]) + np.cos(X[:, 1] / 4) * pick(0, 1, 3) + rng.normal(size=n)
    X[rng.random(X.shape) < pick(0, 0, 0.2)] = np.nan
    task = pick("two", "many", "mean", "means")
    y = {
        "two": (signal > np.median(signal)) * 1,
        "many": np.floor(signal).astype(int) % 4,
        "mean": signal,
        "means": np.column_stack([signal, rng.normal(size=n)]),
    }[task]
    model = (RuleTreeRegressor if "mean" in task else RuleTreeClassifier)(
        search="optimal",
        max_depth=depth,
        max_leaf_nodes=leaves,
        ccp_alpha=price,
        categorical_features=categorical,
        min_samples_leaf=pick(1, 1, 1, 2, 4),
        min_samples_split=pick(2, 2, 2, 2, 7),
        min_weight_fraction_leaf=pick(0, 0, 0, 0, 0.1234567),
    )
    return model, X, y, pick(np.ones(n), rng.integers(1, 4, n) * 1.0, rng.lognormal(size=n))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_no_tree_is_better(seed):
    model, X, y, weight = random_problem(seed)
    model.fit(X, y, weight)
    least = pytest.approx(least_objective(model, X, y, weight), abs=1e-9)
    assert objective(model, X, y, weight) == least
    assert model.search_["objective"] == least
    assert model.search_["lower_bound"] == least
    assert model.search_["proved"]
    assert model.get_depth() <= (model.max_depth or np.inf)
    assert model.get_n_leaves() <= (model.max_leaf_nodes or np.inf)
    sizes = np.unique(model.apply(X), return_counts=True)[1]
    assert sizes.min() >= min(model.min_samples_leaf, len(y))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_threads_do_not_change_the_tree(seed):
    model, X, y, weight = random_problem(seed)
    alone = model.fit(X, y, weight).list_rules()
    assert model.set_params(n_jobs=3).fit(X, y, weight).list_rules() == alone


@pytest.mark.parametrize("n_levels", range(1, 10))
def test_the_orderings_of_a_category_give_every_subset(n_levels):
    orderings = _all_subsets(n_levels)
    found = {tuple(ranks <= rank) for ranks in orderings for rank in np.unique(ranks)[:-1]}
    assert len(found) == 2 ** (n_levels - 1) - 1
    assert not any(subset[-1] for subset in found)
