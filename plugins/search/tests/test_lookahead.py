import functools
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import mean_poisson_deviance

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_search import LookaheadSearch
from stumpworks_search.lookahead.local_search import LocalSearch

BOLD = LookaheadSearch(caution=0)
CRITERIA = "gini", "entropy", "squared_error", "poisson"


def tree(criterion="gini", **options):
    kind = RuleTreeClassifier if criterion in CRITERIA[:2] else RuleTreeRegressor
    return kind(criterion=criterion, **options)


def loss(model):
    fitted = model.tree_
    return (fitted.impurity * fitted.weight)[fitted.is_leaf].sum()


def table(criterion, n=300, seed=0, classes=2):
    """Interacting numbers, one of them with missing values, and a category."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 4)).round(2), columns=list("abcd"))
    level = rng.integers(6, size=n)
    y = X.a * X.b + np.where(level % 2, X.c, -X.c) + X.d / 3 + rng.normal(size=n) / 2
    X["kind"] = np.array(list("uvwxyz"))[level]
    X.loc[rng.random(n) < 0.15, "b"] = np.nan
    if criterion in CRITERIA[:2]:
        return X, y.rank().to_numpy(int) * classes // (n + 1)
    return X, rng.poisson(np.exp(y / 2)) if criterion == "poisson" else y.to_numpy()


def checkers(n=2000):
    """No single split tells anything, except on a column that is a noisy copy of the class."""
    rng = np.random.default_rng(0)
    X = rng.random((n, 5))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
    X[:, 2] += y / 10
    return X, y


@pytest.mark.parametrize("size", [{"max_depth": 2}, {"max_leaf_nodes": 4}])
def test_finds_an_interaction_exactly(size):
    X, y = checkers()
    assert tree(**size).fit(X, y).score(X, y) < 0.8
    assert tree(search="lookahead", **size).fit(X, y).score(X, y) == 1


def test_finds_an_interaction_among_many_columns_that_tell_more_alone():
    X, y = checkers()
    X = np.hstack([X, np.random.default_rng(1).random((len(y), 20)) + y[:, None] / 20])
    assert tree(max_depth=2, search="lookahead").fit(X, y).score(X, y) == 1


def test_without_limits_it_finds_a_smaller_perfect_tree():
    X, y = checkers(400)
    model = tree(search="lookahead").fit(X, y)
    assert model.score(X, y) == 1
    assert model.get_n_leaves() < tree().fit(X, y).get_n_leaves() / 2


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(3))
def test_is_optimal_at_depth_two_on_binary_columns(criterion, seed):
    rng = np.random.default_rng(seed)
    X, weight = rng.integers(2, size=(200, 5)), rng.uniform(0.5, 2, 200)
    y = (X[:, 0] ^ X[:, 1]) + X[:, 2] * (rng.random(200) < 0.3) + rng.integers(2, size=200)

    y = (y > 1) * 1 if criterion == "gini" else y  # With many classes, errors would count too.

    def leaf(rows):
        values, w = y[rows], weight[rows]
        shares, mean = np.bincount(values, w) / w.sum(), np.average(values, weights=w)
        shares, rates = shares[shares > 0], values.clip(1e-300) / mean
        return {
            "gini": w.sum() * (1 - shares @ shares),
            "entropy": -w.sum() * shares @ np.log2(shares),
            "squared_error": w @ (values - mean) ** 2,
            "poisson": w @ (values * np.log(rates)),
        }[criterion]

    def best(rows, depth):
        sides = [(rows & (x == 0), rows & (x == 1)) for x in X.T] if depth else []
        splits = (best(a, depth - 1) + best(b, depth - 1) for a, b in sides if a.any() and b.any())
        return min([leaf(rows), *splits])

    model = tree(criterion, max_depth=2, search=BOLD).fit(X, y, weight)
    assert loss(model) == pytest.approx(best(np.ones(200, bool), 2))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    criterion=st.sampled_from(CRITERIA),
    n=st.sampled_from([3, 12, 60, 300]),
    seed=st.integers(0, 99),
    classes=st.integers(2, 4),
    weighted=st.booleans(),
    max_rows=st.sampled_from([100, 1000]),
    limits=st.fixed_dictionaries(
        {"max_leaf_nodes": st.integers(2, 12)},
        optional={
            "max_depth": st.integers(1, 4),
            "min_samples_leaf": st.integers(1, 20),
            "min_samples_split": st.integers(2, 50),
            "min_weight_fraction_leaf": st.floats(0, 0.2),
            "min_impurity_decrease": st.floats(0, 0.02),
        },
    ),
)
def test_keeps_the_limits_and_never_loses_to_greedy(
    criterion, n, seed, classes, weighted, max_rows, limits
):
    X, y = table(criterion, n, seed, classes)
    weight = np.random.default_rng(seed).uniform(0.1, 3, n) if weighted else None
    search = LookaheadSearch(caution=0, max_rows=max_rows)
    model = tree(criterion, search=search, **limits).fit(X, y, weight)
    assert loss(model) <= loss(tree(criterion, **limits).fit(X, y, weight)) + 1e-9
    fitted = model.tree_
    assert model.get_n_leaves() <= limits["max_leaf_nodes"]
    assert model.get_depth() <= limits.get("max_depth", n)
    assert (fitted.n_samples[1:] >= limits.get("min_samples_leaf", 1)).all()
    assert (fitted.n_samples[~fitted.is_leaf] >= limits.get("min_samples_split", 2)).all()
    shares = fitted.weight / fitted.weight[0]
    assert shares.min() >= limits.get("min_weight_fraction_leaf", 0) - 1e-9


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("limits", [{}, {"min_samples_leaf": 40}, {"min_impurity_decrease": 1e-3}])
def test_beats_greedy_on_new_rows(criterion, limits):
    X, y = table(criterion, 6000, classes=3)
    losses = []
    for search in "greedy", "lookahead":
        model = tree(criterion, max_leaf_nodes=10, search=search, **limits).fit(X[:3000], y[:3000])
        if criterion in CRITERIA[:2]:
            losses.append(np.square(model.predict_proba(X[3000:]) - np.eye(3)[y[3000:]]).sum())
        elif criterion == "poisson":
            losses.append(mean_poisson_deviance(y[3000:], model.predict(X[3000:])))
        else:
            losses.append(1 - model.score(X[3000:], y[3000:]))
    assert losses[1] < losses[0]


@pytest.mark.parametrize("criterion", CRITERIA)
def test_annealing_never_loses_to_the_rollouts_and_often_wins(criterion):
    falls = []
    for seed in range(4):
        X, y = table(criterion, 500, seed)
        searches = LookaheadSearch(caution=0, trials=0), BOLD
        models = (tree(criterion, max_leaf_nodes=10, search=s).fit(X, y) for s in searches)
        errors = (criterion == "gini") * len(y)  # They count too.
        falls.append(-np.diff([loss(m) + errors * (1 - m.score(X, y)) for m in models]))
    assert np.min(falls) >= -1e-9
    assert np.max(falls) > 0.5


@pytest.mark.parametrize("seed", range(4))
def test_five_leaves_are_optimal_on_a_small_grid(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(3, size=(150, 3)), rng.normal(size=150)

    @functools.cache
    def best(rows, n_leaves):
        own, values = X[list(rows)], y[list(rows)]
        masks = [x <= cut for x in own.T for cut in np.unique(x)[:-1]]
        sides = [[tuple(np.compress(side, rows)) for side in (mask, ~mask)] for mask in masks]
        splits = (best(a, k) + best(b, n_leaves - k) for a, b in sides for k in range(1, n_leaves))
        return min([values.var() * len(rows), *splits])

    search = LookaheadSearch(caution=0, trials=50)
    model = tree("squared_error", max_leaf_nodes=5, search=search).fit(X, y)
    assert loss(model) == pytest.approx(best(tuple(range(150)), 5))


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("direction", [1, -1])
def test_keeps_monotonic_constraints(criterion, direction):
    X, y = table(criterion, 1000)
    X["d"] *= direction
    options = {"max_leaf_nodes": 12, "monotonic_cst": [0, 0, direction, direction, 0]}
    model = tree(criterion, search=BOLD, **options).fit(X, y)
    assert model.get_rules() != tree(criterion, **options).fit(X, y).get_rules()
    predict = getattr(model, "predict_proba", lambda rows: model.predict(rows)[:, None])
    for name in "cd":
        answers = [predict(X.assign(**{name: x}))[:, -1] for x in np.linspace(-3, 3, 25)]
        assert (direction * np.diff(answers, axis=0) >= 0).all()


@pytest.mark.parametrize("search", ["lookahead", BOLD])
def test_whole_weights_repeat_rows(search):
    X, y = table("squared_error", 200)
    times = np.random.default_rng(0).integers(4, size=200)
    model = tree("squared_error", max_leaf_nodes=8, search=search)
    weighted = model.fit(X, y, times).predict(X)
    assert model.fit(X.loc[X.index.repeat(times)], y.repeat(times)).predict(X) == pytest.approx(
        weighted
    )


@pytest.mark.parametrize(("scale", "shift"), [(1e-30, 0), (1e30, 0), (1, 1e8)])
def test_the_target_s_units_do_not_matter(scale, shift):
    X, y = table("squared_error")
    model = tree("squared_error", max_leaf_nodes=8, search=BOLD)
    assert (model.fit(X, y).apply(X) == model.fit(X, y * scale + shift).apply(X)).all()


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_several_targets(criterion):
    X, y = checkers()
    Y = np.column_stack([y, X[:, 0] > 0.5]) * 1
    assert tree(criterion, max_depth=2, search="lookahead").fit(X, Y).score(X, Y) == 1


def test_axis_features_are_the_only_ones_tested():
    X, y = checkers()
    model = tree(max_leaf_nodes=6, search=BOLD, axis_features=[1, 2, 3]).fit(X, y)
    assert set(model.tree_.used_columns) <= {1, 2, 3}


def test_a_category_of_many_levels_takes_part():
    X, y = checkers()
    level = np.random.default_rng(1).integers(100, size=len(y))
    X = pd.DataFrame(X).add_prefix("x").assign(town=level.astype(str))
    y = y + 2 * (level % 2)
    assert tree(max_depth=3, search="lookahead").fit(X, y).score(X, y) == 1


def test_an_identifier_is_only_asked_whether_it_is_missing():
    X, y = checkers(600)
    names = np.where(X[:, 0] > 0.5, np.arange(600).astype(str), None)
    X = pd.DataFrame(X[:, 1:]).add_prefix("x").assign(name=names)
    model = tree(max_depth=2, search="lookahead").fit(X, y)
    assert model.score(X.assign(name=X.name + "new"), y) == 1


@pytest.mark.parametrize("stumps", [["axis"], ["axis", "oblique"]])
def test_annealed_tests_part_the_rows_as_their_bins_did(stumps, monkeypatch):
    pytest.importorskip("stumpworks_geometric")
    write, agree = LocalSearch._write, []

    def checked(self, subtree, node):
        agree.append(np.array_equal(np.sort(subtree.rows), node.rows))
        write(self, subtree, node)

    monkeypatch.setattr(LocalSearch, "_write", checked)
    for seed in range(4):
        (X, y), rng = table("squared_error", 500, seed), np.random.default_rng(seed)
        town, is_named = rng.integers(70, size=500), rng.random(500) < 0.5
        X = X.assign(town=town.astype(str), name=np.where(is_named, X.index.astype(str), None))
        y = y + town % 2 + is_named * X.d + 2 * X.b.isna() * X.c
        X.loc[rng.random(500) < 0.1, "kind"] = None
        tree("squared_error", max_leaf_nodes=12, search=BOLD, base_stumps=stumps).fit(X, y)
    assert agree
    assert all(agree)


def test_a_sample_keeps_a_rare_class():
    X, y = checkers(30_000)
    y &= X[:, 3] < 0.01
    model = tree(max_depth=3, search=LookaheadSearch(max_rows=2000)).fit(X, y)
    assert 1 - model.score(X, y) < (1 - tree(max_depth=3).fit(X, y).score(X, y)) / 10


def test_a_large_tree_is_improved_beneath_its_greedy_top():
    X, y = table("squared_error", 3000)
    models = (tree("squared_error", max_leaf_nodes=270, search=s) for s in (BOLD, "greedy"))
    ours, greedy = (model.fit(X, y) for model in models)
    assert loss(ours) < loss(greedy)
    assert ours.get_n_leaves() <= 270


@pytest.mark.parametrize("stumps", [["oblique"], ["axis", "oblique"], ["pivot"]])
def test_other_stumps(stumps):
    pytest.importorskip("stumpworks_geometric")
    X, y = table("squared_error", 3000)
    options = {"max_leaf_nodes": 8, "base_stumps": stumps, "random_state": 0}
    ours, greedy = (tree("squared_error", search=s, **options).fit(X, y) for s in (BOLD, "greedy"))
    assert loss(ours) < loss(greedy)


def test_the_tree_depends_on_neither_seed_nor_threads():
    X, y = table("gini", 3000)
    search = LookaheadSearch(max_rows=500)
    rules = [
        tree(max_leaf_nodes=8, search=search, random_state=seed, n_jobs=jobs).fit(X, y).get_rules()
        for seed, jobs in itertools.product((None, 1), (1, 2))
    ]
    assert all(each == rules[0] for each in rules)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"criterion": "absolute_error"}, "absolute_error"),
        ({"max_features": 2}, "max_features"),
        ({"search": LookaheadSearch(width=0)}, "width"),
        ({"search": LookaheadSearch(trials=-1)}, "trials"),
        ({"search": LookaheadSearch(caution=-1)}, "caution"),
        ({"search": LookaheadSearch(max_rows=0.5)}, "max_rows"),
    ],
)
def test_refusals_name_their_cause(options, named):
    with pytest.raises((ValueError, TypeError), match=named):
        RuleTreeRegressor(**{"search": "lookahead"} | options).fit(*checkers(50))
