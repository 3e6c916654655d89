"""What holds for the fitted state of every kind of model."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import model_digest, predicts_leaf_values
from stumpworks_cluster import RuleTreeCluster
from stumpworks_ensembles import AdditiveRegressor, BoostingClassifier, ForestRegressor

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
    assert model_digest(model) == "748cc6e695313b930e36dfe26a3ed3f7c88c3fc34601e83baa210350115eac5d"


def test_a_subclass_with_its_own_predictions_says_so(model):
    def predict(self, X):
        return 0

    own = type("Own", (type(model),), {"predict": predict})
    mixed = type("Mixed", (type("Mixin", (), {"predict_proba": predict}), type(model)), {})
    vouched = type("Vouched", (own,), {"predicts_leaf_values": True})
    assert predicts_leaf_values(model)
    assert predicts_leaf_values(type("Plain", (type(model),), {})())
    assert predicts_leaf_values(vouched())
    assert not any(map(predicts_leaf_values, [own(), mixed(), DecisionTreeRegressor()]))
