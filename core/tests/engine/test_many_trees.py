"""The factory and the sum of trees, against trees grown and walked one at a time."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import RuleTreeRegressor
from stumpworks.toolkit import Limits, Schema, Target, Training, TreeFactory, TreeSum

rng = np.random.default_rng(0)
X = np.column_stack([rng.normal(size=3000), rng.integers([5, 150], size=(3000, 2))])
Y = X[:, 0] + X[:, 1] % 2 + X[:, 2] % 3 + rng.normal(size=3000)
X[rng.random(X.shape) < 0.05] = np.nan
SCHEMA, DATA = Schema.learn({"tabular": X}, [1, 2])


def walk(tree, row):
    node = 0
    while not tree.is_leaf[node]:
        value, threshold = row[tree.column[node]], tree.threshold[node]
        left = value in tree.levels_of(node) if np.isnan(threshold) else value <= threshold
        node = tree.left[node] + (not (tree.missing_left[node] if np.isnan(value) else left))
    return node


def factory(**limits):
    return TreeFactory(
        Training(DATA, SCHEMA, Target(Y[:, None], "squared_error"), Limits(**limits))
    )


@pytest.mark.parametrize("least", [0, 1], ids=["some rows", "all rows"])
@pytest.mark.parametrize("max_bins", [None, 20])
def test_the_factory_reports_every_rows_leaf(least, max_bins):
    weight, leaves = rng.integers(least, 3, 3000).astype(float), np.empty(3000, np.intp)
    target = Target(Y[:, None], "squared_error", (), weight)
    tree = factory(max_depth=5, max_bins=max_bins).grow(target, 0, leaves=leaves)
    assert leaves.tolist() == [walk(tree, row) for row in DATA["tabular"]]
    assert np.array_equal(np.bincount(leaves, weight, len(tree)), tree.weight * tree.is_leaf)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_rows_of_weight_zero_are_as_if_removed(criterion):
    weight = np.random.default_rng(1).integers(3, size=3000).astype(float)
    schema, data = Schema.learn({"tabular": X})
    training = Training(data, schema, Target(Y[:, None], criterion), Limits(max_depth=6))
    grown = TreeFactory(training).grow(Target(Y[:, None], criterion, (), weight, weight), 0)
    alone = RuleTreeRegressor(criterion=criterion, max_depth=6).fit(X, Y, weight).tree_
    np.testing.assert_equal(vars(grown.subtree()), vars(alone.subtree()))


def test_the_factory_refuses_a_target_for_other_rows():
    with pytest.raises(ValueError, match="shape"):
        factory().grow(Target(Y[:10, None], "squared_error"), 0)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    depths=st.lists(st.sampled_from([1, 3, 6, 12]), min_size=1, max_size=4),
    size=st.sampled_from([1, 11, 12, 257, 1100]),
    layout=st.sampled_from([np.ascontiguousarray, np.asfortranarray, np.float32]),
)
def test_small_and_large_trees_are_summed_alike_on_few_and_many_rows(depths, size, layout):
    params, targets = {"categorical_features": [1, 2]}, np.column_stack([Y, -Y])
    trees = [RuleTreeRegressor(max_depth=d, **params).fit(X, targets).tree_ for d in depths]
    rows = DATA["tabular"][:size].copy()
    rows[::7, 1:], rows[1::50, 0] = -1, np.inf
    cuts = trees[0].threshold[trees[0].column == 0]
    rows[2::5, 0] = np.resize(np.append(cuts, np.nextafter(cuts, np.inf)), len(rows[2::5]))
    rows = layout(rows)
    expected = sum(tree.value[[walk(tree, row) for row in rows.astype(float)]] for tree in trees)
    total = TreeSum(trees, np.zeros(2), [0] * len(trees))
    assert np.array_equal(total.scores({"tabular": rows}, SCHEMA), expected)


@pytest.mark.parametrize("depth", [4, 12])
def test_the_sum_does_not_depend_on_the_number_of_threads(depth):
    tree = RuleTreeRegressor(max_depth=depth, categorical_features=[1, 2]).fit(X, Y).tree_
    total = TreeSum([tree] * 100, np.zeros(1), [0] * 100)
    assert np.array_equal(total.scores(DATA, SCHEMA, 3), total.scores(DATA, SCHEMA))


def test_the_sum_adds_each_tree_to_its_own_score_in_order():
    trees = [
        RuleTreeRegressor(max_depth=depth, categorical_features=[1, 2]).fit(X, Y).tree_
        for depth in (1, 9, 4)
    ]
    rows = DATA["tabular"][:300].copy()
    rows[:30, 1:], rows[30:40, 0] = -1, np.inf  # Unseen levels, and values beyond every threshold.
    a, b, c = (tree.value[[walk(tree, row) for row in rows], 0] for tree in trees)
    scores = TreeSum(trees, np.array([0.1, 0.2]), [1, 0, 1]).scores({"tabular": rows}, SCHEMA)
    assert np.array_equal(scores, np.column_stack([0.1 + b, 0.2 + a + c]))
    with pytest.raises(ValueError, match="do not match"):
        TreeSum(trees, np.zeros(1), [1, 0, 1])
