"""Further batches, new statistics and subtrees."""

import numpy as np
import pandas as pd
import pytest

from stumpworks import RuleTreeClassifier, RuleTreeRegressor, Stump

rng = np.random.default_rng(0)
X = rng.normal(size=(400, 3))
VALUES = np.exp(X[:, 0] / 2 + X[:, 1] * X[:, 2] / 4)
LABELS = np.digitize(VALUES + rng.normal(scale=0.3, size=400), [0.8, 1.3])
WEIGHTS = rng.uniform(0.5, 2, 400)
STATISTICS = ("n_samples", "weight", "impurity", "value")
CASES = [
    (RuleTreeClassifier, "gini", LABELS),
    (RuleTreeClassifier, "entropy", np.column_stack([LABELS, X[:, 1] > 0])),
    (RuleTreeRegressor, "squared_error", np.column_stack([VALUES, X[:, 1]])),
    (RuleTreeRegressor, "poisson", VALUES),
]


class Custom(Stump):
    pass


@pytest.mark.parametrize(
    ("kind", "criterion", "y"), [*CASES, (RuleTreeRegressor, "absolute_error", VALUES)]
)
def test_updating_with_the_training_rows_changes_nothing(kind, criterion, y):
    model = kind(criterion=criterion, max_depth=4).fit(X, y, WEIGHTS)
    before = model.tree_
    model.update_statistics(X[:90], y[:90])
    assert model.root.n_samples == 90
    model.update_statistics(X, y, WEIGHTS)
    for name in STATISTICS:
        np.testing.assert_allclose(getattr(model.tree_, name), getattr(before, name))


@pytest.mark.parametrize("stump", ["axis", Custom()])
@pytest.mark.parametrize(("kind", "criterion", "y"), CASES)
def test_batches_pool_to_the_statistics_of_all_the_rows(kind, criterion, y, stump):
    model = kind(criterion=criterion, max_leaf_nodes=6, base_stumps=stump)
    for part in np.split(np.arange(400), [200, 203, 300]):
        model.partial_fit(X[part], y[part], sample_weight=WEIGHTS[part])
    pooled = model.tree_
    model.update_statistics(X, y, WEIGHTS)
    for name in STATISTICS:
        np.testing.assert_allclose(getattr(pooled, name), getattr(model.tree_, name), atol=1e-12)


def test_a_batch_grows_leaves_without_forgetting_earlier_rows():
    model = RuleTreeRegressor().partial_fit([[0]] * 6, [1] * 6).partial_fit([[0], [1]], [1, 9])
    assert model.predict([[0], [1]]).tolist() == [1, (3 * 1 + 9) / 4]
    assert (model.root.weight, model.root.prediction) == (8, 2)


def test_later_batches_may_bring_classes_levels_and_gaps():
    first = pd.DataFrame({"g": ["m", "m", "n", "n"], "x": [None] * 4})
    second = pd.DataFrame({"g": ["a"] * 9 + ["n"] * 9 + [None] * 9, "x": 1.0})
    model = RuleTreeClassifier().partial_fit(first, ["cat", "cat", "dog", "dog"], classes=["eel"])
    assert model.predict_proba(first[:1]).tolist() == [[1, 0, 0]]
    model.partial_fit(second, ["ant"] * 9 + ["dog"] * 9 + ["eel"] * 9)
    assert model.schema_.columns[0].levels == ("m", "n", "a")
    model = RuleTreeClassifier.from_dict(model.to_dict())
    assert model.classes_.tolist() == ["ant", "cat", "dog", "eel"]
    rows = pd.DataFrame({"g": ["a", "m", "n", None], "x": 1.0})
    assert model.predict(rows).tolist() == ["ant", "cat", "dog", "eel"]
    assert [column.kind for column in model.schema_.columns] == ["category", "number"]
    assert "g is missing" in model.format_rules()
    with pytest.raises(ValueError, match="another type"):
        model.partial_fit(first, [1, 1, 2, 2])
    assert len(model.classes_) == 4


def test_nodes_that_new_rows_do_not_reach_keep_their_values_and_classes():
    model = RuleTreeClassifier().fit([[0], [1], [2]], ["a", "b", "c"])
    model.update_statistics([[0], [0], [0]], ["b", "b", "a"])
    assert model.predict([[0], [1], [2]]).tolist() == ["b", "b", "c"]
    assert [rule.n_samples for rule in model.list_rules()] == [3, 0, 0]


def test_partial_fit_is_absent_where_batches_cannot_be_pooled():
    assert not hasattr(RuleTreeRegressor(criterion="absolute_error"), "partial_fit")
    assert not hasattr(RuleTreeClassifier(class_weight="balanced"), "partial_fit")


def test_a_subtree_is_a_model_of_its_own():
    model = RuleTreeRegressor(max_depth=4, base_stumps=Custom()).fit(X, VALUES)
    node = model.root.right.left
    rows = model.decision_path(X)[:, node.index].toarray().ravel() > 0
    for name in node, "Rrl", node.index:
        branch = RuleTreeRegressor.from_dict(model.subtree(name).to_dict(), trusted=[Custom])
        assert (branch.get_depth(), model.get_depth()) == (2, 4)
        assert np.array_equal(branch.predict(X[rows]), model.predict(X[rows]))


def test_a_batch_may_lack_a_weighted_class():
    tree = RuleTreeClassifier(class_weight={"a": 5}, max_depth=1)
    assert tree.partial_fit([[0]], ["b"]).partial_fit([[0]], ["a"]).root.value == pytest.approx(
        (5 / 6, 1 / 6)
    )
    assert tree.update_statistics([[0]], ["b"]).root.value == (0, 1)
    with pytest.raises(ValueError, match="class_weight"):
        tree.fit([[0], [1]], ["A", "b"])


def test_weights_in_the_place_of_classes_are_not_ignored():
    with pytest.raises(ValueError, match="sample_weight="):
        RuleTreeRegressor().partial_fit(X, VALUES, WEIGHTS)


def test_rules_mention_gaps_that_a_later_batch_of_series_brings():
    tree = RuleTreeRegressor(max_depth=1).fit(X[:, None], VALUES)
    assert "missing" not in tree.format_rules()
    assert "(or missing)" in tree.partial_fit(np.full((1, 1, 3), np.nan), [1]).format_rules()


def test_a_subtree_needs_a_node_of_this_tree():
    tree, other = (RuleTreeRegressor(max_depth=depth).fit(X, VALUES) for depth in (2, 3))
    with pytest.raises(ValueError, match="another tree"):
        tree.subtree(other.root.left)


def test_a_batch_may_miss_a_leaf_of_a_poisson_tree():
    model = RuleTreeRegressor(criterion="poisson").fit([[0], [1]], [1, 5])
    assert model.partial_fit([[1]], [7]).predict([[0], [1]]).tolist() == [1, 6]


@pytest.mark.parametrize(("first", "size", "least"), [(1, 1, 1), (30, 1, 1), (8, 8, 5)])
def test_a_stream_of_batches_that_cannot_split_is_refused(first, size, least):
    model = RuleTreeClassifier(min_samples_leaf=least)

    def stream():
        for part in np.split(np.arange(400), range(first, 400, size)):
            model.partial_fit(X[part], LABELS[part])

    with pytest.raises(ValueError, match="larger, shuffled batches"):
        stream()
    assert model.root.n_samples <= 2 * max(first, 10)


def test_single_rows_may_top_up_a_tree_or_feed_a_full_one():
    growing = RuleTreeRegressor().fit(X[:300], VALUES[:300])
    full = RuleTreeRegressor(max_depth=1).fit(X[:9], VALUES[:9])
    for row in range(300, 340):
        for model in growing, full:
            model.partial_fit(X[[row]], VALUES[[row]])
    assert (growing.root.n_samples, full.root.n_samples) == (340, 49)


@pytest.mark.parametrize("classes", [None, ["bad", "good"]])
def test_a_misspelt_class_weight_is_refused(classes):
    tree, y = RuleTreeClassifier(class_weight={"Bad": 5}), np.where(LABELS, "good", "bad")
    with pytest.raises(ValueError, match="class_weight names 'Bad'"):
        tree.partial_fit(X, y, classes=classes)
    assert not hasattr(tree, "tree_")
    assert len(tree.partial_fit(X, y, classes=["Bad"]).classes_) == 3
