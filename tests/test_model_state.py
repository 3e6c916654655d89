"""What holds for the fitted state of every kind of model."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import model_digest
from stumpworks_cluster import RuleTreeCluster
from stumpworks_ensembles import AdditiveRegressor, BoostingClassifier, ForestRegressor
from stumpworks_workbench import export_graphviz, to_sql, tree_svg
from stumpworks_workbench.modelling.predictions import Predictor
from stumpworks_workbench.pictures.leaves import Leaves

MODELS = {
    "classifier": lambda: RuleTreeClassifier(max_depth=3),
    "regressor": lambda: RuleTreeRegressor(max_depth=3),
    "cluster": lambda: RuleTreeCluster(max_leaf_nodes=4, bic_eps=None),
    "forest": lambda: ForestRegressor(3, max_depth=3, random_state=0),
    "boosting": lambda: BoostingClassifier(3, random_state=0),
    "additive": lambda: AdditiveRegressor(5, random_state=0),
}


def table(n=300):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=n), "job": rng.choice(["cook", "vet", "nurse"], n)})
    return X, ((X.a > 0.3) | (X.job == "cook")).astype(int)


def reloaded(model, edit=lambda text: text):
    return type(model).from_dict(json.loads(edit(json.dumps(model.to_dict()))))


@pytest.fixture(params=MODELS)
def model(request):
    return MODELS[request.param]().fit(*table())


def test_the_digest_survives_saving_and_copying(model):
    others = reloaded(model), copy.deepcopy(model), pickle.loads(pickle.dumps(model))
    assert {model_digest(other.set_params(n_jobs=2)) for other in others} == {model_digest(model)}


def test_the_digest_notices_an_edited_level(model):
    level = model.to_dict()["model"]["state"]["schema"]["columns"][1]["levels"]["$tuple"][0]
    edited = reloaded(model, lambda text: text.replace(f'"{level}"', '"baker"'))
    assert model_digest(edited) != model_digest(model)


@pytest.mark.parametrize("array", ["threshold", "value"])
def test_the_digest_notices_the_last_bit(array):
    X, y = table()
    model = RuleTreeRegressor(max_depth=1).fit(X[["a"]], y)
    document = model.to_dict()
    data = document["model"]["state"]["tree"][array]["data"]
    data[0] = float(np.nextafter(data[0], 9))
    assert model_digest(RuleTreeRegressor.from_dict(document)) != model_digest(model)


def test_the_digest_notices_an_edited_stump():
    model = RuleTreeRegressor(max_depth=1, base_stumps="oblique").fit(*table())
    document = model.to_dict()
    assert model_digest(reloaded(model)) == model_digest(model)
    stump = document["model"]["state"]["tree"]["stumps"][0]["stump"]
    stump["state"]["splitter"]["state"]["threshold_"] += 0.5
    assert model_digest(RuleTreeRegressor.from_dict(document)) != model_digest(model)


def test_the_digest_is_the_same_in_every_release():
    model = RuleTreeClassifier().fit([[1.0], [2.0]], ["no", "yes"])
    assert model_digest(model) == "2aad07f7474de055446eb22e0b906e97aac5abf2a17975f5a9e437ea2835cdcd"


def test_a_subclass_with_its_own_predictions_says_so(model):
    def predict(self, X):
        return 0

    own = type("Own", (type(model),), {"predict": predict})
    mixed = type("Mixed", (type("Mixin", (), {"predict_proba": predict}), type(model)), {})
    vouched = type("Vouched", (own,), {"predicts_leaf_values": True})
    assert all(m.follows_rules for m in (model, type("Plain", (type(model),), {})(), vouched()))
    assert not any(m.follows_rules or m.has_constant_leaves for m in (own(), mixed()))


COPIES = [lambda model: model, reloaded, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]


@pytest.mark.parametrize("copied", COPIES)
def test_a_fitted_tree_is_read_only(model, copied):
    model = copied(model)
    for tree in getattr(model, "trees_", None) or [model.tree_]:
        for name in "left", "column", "threshold", "missing_left", "levels", "value", "is_leaf":
            with pytest.raises(ValueError, match="read-only"):
                getattr(tree, name)[:] = 0
        with pytest.raises(TypeError):
            tree.stumps[0] = None
    name = "trees_" if hasattr(model, "trees_") else "tree_"
    with pytest.raises(AttributeError):
        setattr(model, name, getattr(model, name))


@pytest.mark.parametrize("export", [to_sql, export_graphviz, tree_svg, Predictor])
def test_own_predictions_are_refused_by_name(model, export):
    model.__class__ = type("Doubled", (type(model),), {"predict": lambda self, X: 2})
    with pytest.raises(ValueError, match="Doubled makes its own predictions"):
        export(model)
    assert "image/svg+xml" not in model._repr_mimebundle_()


def test_own_predictions_have_no_rules():
    tree = type("Doubled", (RuleTreeRegressor,), {"predict": lambda self, X: 2})().fit(*table())
    for method in tree.list_rules, tree.get_rules, tree.print_rules, tree.explain:
        with pytest.raises(ValueError, match="Doubled makes its own predictions"):
            method()


def test_the_rule_column_names_a_missing_value():
    X, y = table()
    tree = RuleTreeClassifier(max_depth=1).fit(X[["a"]], y)
    later = pd.DataFrame({"a": [5, np.nan]})
    answers = Predictor(tree)(later)
    assert answers["rule"].to_list() == [f"a > {tree.tree_.threshold[0]}", "a is missing"]
    assert answers["prediction"].to_list() == tree.predict(later).tolist()


def test_pictures_show_observed_shares_and_label_the_weighted_prediction():
    tree = RuleTreeClassifier(class_weight={"bad": 9}).fit([[0]] * 4, ["bad", *["good"] * 3])
    assert [mark.end for mark in Leaves(tree, [tree.root]).marks(tree.root)] == [0.25, 1]
    assert "bad (weighted)" in export_graphviz(tree)


def test_the_shapes_of_an_additive_model_are_read_only():
    with pytest.raises(ValueError, match="read-only"):
        copy.deepcopy(MODELS["additive"]().fit(*table())).shapes_[0].values[:] = 0
