import numpy as np
import pandas as pd
import pytest

from stumpworks import BaseLeafModel, PluginError, RuleTreeClassifier, RuleTreeRegressor
from stumpworks.testing import CheckFailedError, check_component
from stumpworks.toolkit import model_digest


class Slope(BaseLeafModel):
    """A line in the second column, for each leaf and slot."""

    def fit(self, tree, training):
        leaves, target = tree.apply(training.data, training.schema), training.target
        y = np.eye(target.n_slots)[target.labels.astype(int)] if target.n_classes else target.y
        x = training.schema.flatten(training.data)[:, 1]
        self.lines_, self.means_ = np.zeros((len(tree), 2, y.shape[1])), tree.value
        for leaf in np.unique(leaves):
            self.lines_[leaf] = np.polyfit(x[leaves == leaf], y[leaves == leaf], 1)
        return self

    def predict(self, data, schema, leaves):
        return self.lines_[leaves, 0] * schema.flatten(data)[:, [1]] + self.lines_[leaves, 1]

    def describe(self, node, schema):
        slope, intercept = self.lines_[node, :, -1].round(3) + 0
        return f"{intercept:g} + {slope:g} * {schema.names[1]}"

    def contributions(self, data, schema, leaves):
        parts = np.zeros((len(leaves), schema.n_flat_columns, self.means_.shape[1]))
        parts[:, 1] = self.predict(data, schema, leaves) - self.means_[leaves]
        return parts

    def get_state(self):
        return {"lines_": self.lines_, "means_": self.means_}

    def set_state(self, state):
        vars(self).update(state)
        return self


class Rounded(BaseLeafModel):
    is_constant = True

    def node_values(self, tree, training):
        return tree.value.round()


rng = np.random.default_rng(0)
X = pd.DataFrame({"side": rng.choice(["a", "b"], 200), "x": rng.random(200)})
y = np.where(X.side == "a", 1 + 2 * X.x, 20 + 3 * X.x)


@pytest.fixture
def model():
    return RuleTreeRegressor(max_depth=1, leaf_model=Slope()).fit(X, y)


def test_predictions_and_rules_come_from_the_leaf_model(model):
    np.testing.assert_allclose(model.predict(X), y)
    assert sorted(rule.formula for rule in model.list_rules()) == ["1 + 2 * x", "20 + 3 * x"]
    assert "then 1 + 2 * x  (" in model.format_rules(style="list")
    assert "output: 20 + 3 * x  (" in model.format_rules()
    assert model.explain(X[X.side == "a"])[0].formula == "1 + 2 * x"


def test_probabilities_and_classes_come_from_the_leaf_model():
    labels = np.where(X.x > 0.5, "high", "low")
    model = RuleTreeClassifier(min_samples_split=999, leaf_model=Slope()).fit(X, labels)
    assert model.score(X, labels) > 0.9
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()


def test_contributions_sum_to_the_prediction(model):
    prediction, bias, parts = model.local_interpretation(X)
    np.testing.assert_allclose([prediction, bias + parts.sum(axis=1)], [y, y])
    joint = model.local_interpretation(X, joint=True).contributions
    np.testing.assert_allclose(bias + [sum(row.values()) for row in joint], y)


def test_a_leaf_model_is_saved(model):
    loaded = RuleTreeRegressor.from_dict(model.to_dict(), [Slope])
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert model_digest(loaded) == model_digest(model)


def test_new_statistics_fit_the_leaves_again(model):
    np.testing.assert_allclose(model.update_statistics(X, -y).predict(X), -y)


def test_a_constant_leaf_model_sets_the_values():
    model = RuleTreeRegressor(max_depth=1, leaf_model=Rounded()).fit(X, y)
    assert model.has_constant_leaves
    assert set(model.predict(X)) == set(pd.Series(y).groupby(X.side).mean().round())


def test_the_kit_finds_a_wrong_leaf_model():
    check_component(Rounded(), X, y)
    with pytest.raises(CheckFailedError, match="even for missing inputs"):
        check_component(Slope(), X, y)


def test_what_needs_constant_leaves_refuses_by_name(model):
    assert not model.has_constant_leaves
    assert not hasattr(model, "partial_fit")
    with pytest.raises(ValueError, match="Slope"):
        model.subtree("Rl")
    with pytest.raises(ValueError, match=r"shrinkage .* Slope"):
        model.set_params(shrinkage=1).fit(X, y)
    with pytest.raises(PluginError, match="no leaf_model named 'cubic'"):
        RuleTreeRegressor(leaf_model="cubic").fit(X, y)
