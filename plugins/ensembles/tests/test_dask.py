"""Members and folds that run on a Dask cluster equal those that run here."""

import joblib
import numpy as np
import pytest

from stumpworks import RuleTreeRegressor
from stumpworks_ensembles import ForestRegressor

distributed = pytest.importorskip("distributed")

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 4))
Y = X[:, 0] * X[:, 1] + rng.normal(size=200) / 4


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    with (
        distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def fit_on_cluster(client, model):
    """Fit a model, and make sure that the workers took part."""

    def count_tasks():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    before = count_tasks()
    with joblib.parallel_config("dask", client=client):
        model.fit(X, Y)
    assert count_tasks() > before
    return model


@pytest.mark.parametrize("stump", ["axis", "xgboost"])
def test_forest_members(client, stump):
    params = {"max_depth": 4, "oob_score": True, "base_stumps": stump, "random_state": 0}
    local = ForestRegressor(20, **params).fit(X, Y)
    remote = fit_on_cluster(client, ForestRegressor(20, **params))
    assert remote.to_dict() == local.to_dict()
    assert np.array_equal(remote.oob_prediction_, local.oob_prediction_)


def test_cv_plus_folds(client):
    conformal = pytest.importorskip("stumpworks_conformal")
    tree = RuleTreeRegressor(max_depth=3, base_stumps="xgboost", random_state=0)
    local = conformal.ConformalRegressor(tree, cv=4).fit(X, Y)
    remote = fit_on_cluster(client, conformal.ConformalRegressor(tree, cv=4))
    assert np.array_equal(remote.predict_interval(X), local.predict_interval(X))
