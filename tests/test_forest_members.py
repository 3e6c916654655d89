"""Forests whose members have another search or leaf model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier

from stumpworks import ModelFileError, RuleTreeRegressor, load
from stumpworks.testing import ReferenceCase, check_component
from stumpworks.toolkit import model_digest
from stumpworks_conformal import ConformalRegressor
from stumpworks_ensembles import ForestClassifier, ForestRegressor
from stumpworks_workbench import describe_model

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(700, 3)).round(2), columns=list("abc"))
X["kind"] = rng.choice(list("pqr"), 700)
Y = (np.where(X.a > 0, 2 * X.b, -X.b) + 0.6 * (X.kind == "q") + 0.2 * rng.normal(size=700)).values
X.loc[::17, "b"] = np.nan
X, Y, NEW, Y_NEW = X[:300], Y[:300], X[300:], Y[300:]
SMALL = {"n_estimators": 3, "max_depth": 2, "max_leaf_nodes": 3, "random_state": 0}
FORESTS = [
    ForestRegressor(leaf_model="linear", **SMALL),
    ForestClassifier(leaf_model="linear", **SMALL),
    ForestRegressor(search="optimal", **SMALL),
    ForestClassifier(search="lookahead", **SMALL),
]


@pytest.mark.parametrize("forest", FORESTS, ids=repr)
def test_a_forest_is_the_mean_of_its_members_wherever_it_runs(forest, tmp_path):
    y, method = (Y > 0, "predict_proba") if is_classifier(forest) else (Y, "predict")
    check_component(ReferenceCase(forest, X, y, NEW[:40]))  # Saving, and every exporter that runs.
    fitted = clone(forest).fit(X, y)
    assert "prediction" in describe_model(fitted).outputs
    fitted.save(tmp_path / "forest.json")
    loaded = load(tmp_path / "forest.json")
    members = np.mean([getattr(tree, method)(NEW) for tree in loaded.estimators_], axis=0)
    np.testing.assert_allclose(getattr(fitted, method)(NEW), members)
    assert model_digest(loaded) == model_digest(fitted)


def test_a_member_is_the_tree_that_the_search_finds_on_its_sample():
    forest = ForestRegressor(search="optimal", min_samples_leaf=1, **SMALL).fit(X, Y)
    for member, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        alone = RuleTreeRegressor(search="optimal", max_depth=2, max_leaf_nodes=3)
        alone.fit(X.iloc[rows], Y[rows])
        np.testing.assert_allclose(member.predict(X.iloc[rows]), alone.predict(X.iloc[rows]))


def test_linear_leaves_predict_out_of_bag_and_are_calibrated():
    forest = ForestRegressor(25, leaf_model="linear", max_leaf_nodes=2, oob_score=True)
    model = ConformalRegressor(forest.set_params(random_state=0), cv="oob", random_state=0)
    fitted = model.fit(X, Y).estimator_
    seen = np.array([np.isin(np.arange(300), rows) for rows in fitted.estimators_samples_])
    by_member = np.ma.array([tree.predict(X) for tree in fitted.estimators_], mask=seen)
    np.testing.assert_allclose(fitted.oob_prediction_, by_member.mean(axis=0))
    assert fitted.oob_score_ > 0.8
    assert fitted.feature_importances_.argmax() == 1
    lower, upper = model.predict_interval(NEW).T
    assert 0.84 < np.mean((lower <= Y_NEW) & (upper >= Y_NEW)) < 0.96


def test_what_a_member_refuses_is_named():
    with pytest.raises(ValueError, match="monotonic_cst"):
        ForestRegressor(leaf_model="linear", monotonic_cst={"a": 1}).fit(X, Y)
    with pytest.raises(ValueError, match="no search named 'best'"):
        ForestRegressor(search="best").fit(X, Y)


def test_a_file_with_too_few_leaf_models_is_refused():
    document = clone(FORESTS[0]).fit(X, Y).to_dict()
    document["model"]["state"]["leaf_models"].pop()
    with pytest.raises(ModelFileError, match="damaged"):
        ForestRegressor.from_dict(document)
