"""Explanations, leaf values and measures of size."""

import numpy as np
import pandas as pd
import pytest

from stumpworks import BaseTransformer, RuleTreeClassifier, RuleTreeRegressor, Stump

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 4))
VALUES = X[:, 0] + X[:, 2] - 2 * (X[:, 3] > 0) + rng.normal(scale=0.1, size=200)
LABELS = np.digitize(VALUES, [-2, 0])


class Sum(BaseTransformer):
    def transform(self, X):
        return X[:, [0]] + X[:, [2]]

    def source_columns(self, feature):
        return {0: 1.0, 2: 3.0}


class Length(BaseTransformer):
    supported_data_types = ("text",)

    def transform(self, X):
        return np.array([[len(text)] for text in X])


def test_contributions_by_hand():
    frame = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]})
    model = RuleTreeRegressor().fit(frame, [0, 2, 10, 16])
    prediction, bias, parts = model.local_interpretation(frame)
    assert (prediction.tolist(), bias.tolist()) == ([0, 2, 10, 16], [7] * 4)
    assert parts.tolist() == [[-6, -1], [-6, 1], [6, -3], [6, 3]]
    assert model.local_interpretation(frame, joint=True).contributions[3] == {(0,): 6, (0, 1): 3}
    assert model.get_credited_names() == ["a", "b"]


@pytest.mark.parametrize(
    ("kind", "y"),
    [(RuleTreeClassifier, LABELS), (RuleTreeRegressor, np.column_stack([VALUES, X[:, 1]]))],
)
def test_contributions_sum_to_the_prediction_for_any_stump(kind, y):
    texts = ["x" * (2 + int(value > 0)) for value in X[:, 3]]
    model = kind(base_stumps=[Stump(Length()), Stump(Sum()), "axis"], max_depth=4, shrinkage=5)
    model.fit(X, y, X_txt=texts)
    expected = getattr(model, "predict_proba", model.predict)(X, X_txt=texts)
    prediction, bias, parts = model.local_interpretation(X, X_txt=texts)
    assert np.array_equal(prediction, expected)
    np.testing.assert_allclose(bias + parts.sum(axis=1), expected, atol=1e-12)
    joint = model.local_interpretation(X, X_txt=texts, joint=True).contributions
    np.testing.assert_allclose(bias + [sum(row.values()) for row in joint], expected, atol=1e-12)
    assert model.get_credited_names()[4] == "text"
    assert model.feature_importances_[4] > 0
    assert model.feature_importances_.sum() == pytest.approx(1)


def test_credit_goes_to_a_features_source_columns():
    model = RuleTreeRegressor(base_stumps=Stump(Sum()), max_depth=2).fit(X, VALUES)
    assert model.feature_importances_ == pytest.approx([0.25, 0, 0.75, 0])


def test_explain_gives_the_rule_that_the_model_follows():
    model = RuleTreeClassifier().fit([[0], [2]], [0, 1])
    on_threshold, above = model.explain([[1], [1.1]])
    assert (on_threshold.prediction, on_threshold.conditions[0].at_most) == (0, 1)
    assert (above.prediction, above.conditions[0].above) == (1, 1)


@pytest.mark.parametrize("level", [0, 0.1, 0.5, 0.9, 1])
def test_every_node_can_hold_a_weighted_quantile(level):
    weights = rng.integers(1, 4, 200)
    model = RuleTreeRegressor(max_leaf_nodes=6, leaf_quantile=level).fit(X, VALUES, weights)
    for node, rows in zip(model.tree_.value, model.decision_path(X).toarray().T, strict=True):
        repeated = np.repeat(VALUES, weights * rows)
        assert node[0] == np.quantile(repeated, level, method="averaged_inverted_cdf")


def test_shrinkage_damps_each_step_by_the_parents_weight():
    model = RuleTreeRegressor(shrinkage=2).fit([[0], [1], [2], [3]], [0, 2, 10, 16])
    assert model.predict([[3]]) == pytest.approx(7 + 6 * 4 / 6 + 3 * 2 / 4)


def test_size_measures():
    model = RuleTreeClassifier().fit(np.arange(8.0)[:, None], [0, 0, 0, 0, 1, 1, 0, 0])
    expected = {"leaves": 3, "splits": 2, "depth": 2, "mean_depth": 1.5}
    assert model.get_size() == expected | {"columns": 1, "conditions": 3}


@pytest.mark.parametrize("n_targets", [1, 2])
def test_log_probabilities_are_minus_infinity_for_an_absent_class(n_targets):
    y = np.tile([[0], [0], [1], [1]], n_targets).squeeze()
    tree = RuleTreeClassifier().fit([[0], [0], [0], [1]], y)
    expected = [[np.log(2 / 3), np.log(1 / 3)], [-np.inf, 0]]
    found = np.reshape(tree.predict_log_proba([[0], [1]]), (n_targets, 2, 2))
    assert np.allclose(found, expected)
