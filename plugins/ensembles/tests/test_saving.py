"""Every model survives its file, and refuses a damaged one."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

import stumpworks_ensembles as ensembles
from stumpworks import ModelFileError, load

rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"x": rng.normal(size=200), "kind": rng.choice(["a", "b", None], 200)})
TABLE["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(99, size=200), "D")
Y = TABLE.x * np.where(TABLE.kind == "a", 1, -1) + TABLE.day.dt.month
NAMES = [a + b for a in ("Forest", "Boosting", "Additive") for b in ("Classifier", "Regressor")]


def fitted(name):
    model = getattr(ensembles, name)(4, random_state=0)
    return model.fit(TABLE, np.digitize(Y, [1.5, 3]) if is_classifier(model) else Y)


@pytest.mark.parametrize("name", NAMES)
def test_a_loaded_model_is_the_same(name, tmp_path):
    model = fitted(name)
    model.save(tmp_path / "model.json")
    method = "predict_proba" if is_classifier(model) else "predict"
    for other in load(tmp_path / "model.json"), pickle.loads(pickle.dumps(model)):
        assert np.array_equal(getattr(other, method)(TABLE), getattr(model, method)(TABLE))
        assert np.array_equal(other.feature_importances_, model.feature_importances_)
        assert other.to_dict() == model.to_dict()


def drop_a_class(state):
    state["classes"] |= {"shape": [2], "data": [0, 1]}


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("ForestClassifier", drop_a_class),
        ("ForestRegressor", lambda state: state["trees"].pop()),
        ("ForestRegressor", lambda state: state["trees"][1]["column"]["data"].__setitem__(0, 7)),
        ("BoostingClassifier", drop_a_class),
        ("BoostingClassifier", lambda state: state["trees"].pop()),
        ("AdditiveClassifier", drop_a_class),
        ("AdditiveRegressor", lambda state: state["shapes"][0].update(columns=[7])),
        ("AdditiveRegressor", lambda state: state["shapes"][2].update(columns=[1])),
    ],
)
def test_a_damaged_model_is_refused(name, damage):
    model = fitted(name)
    document = model.to_dict()
    damage(document["model"]["state"])
    with pytest.raises(ModelFileError, match="damaged"):
        type(model).from_dict(document)
