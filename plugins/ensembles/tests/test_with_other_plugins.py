"""Ensembles together with the conformal and geometric plugins."""

import numpy as np
import pytest

from stumpworks_ensembles import BoostingClassifier, ForestRegressor

rng = np.random.default_rng(0)
X = rng.normal(size=(3000, 4))


def test_out_of_bag_intervals_cover_new_rows():
    conformal = pytest.importorskip("stumpworks_conformal")
    y = X[:, 0] + np.random.default_rng(1).normal(size=3000)
    model = conformal.ConformalRegressor(ForestRegressor(40, random_state=0), cv="oob")
    lower, upper = model.fit(X[:600], y[:600]).predict_interval(X[600:]).T
    assert np.mean((lower <= y[600:]) & (y[600:] <= upper)) == pytest.approx(0.9, abs=0.04)


def test_oblique_boosting_learns_a_slanted_border():
    pytest.importorskip("stumpworks_geometric")
    y = X[:, :3].sum(axis=1) > 0
    axis, oblique = (
        BoostingClassifier(5, max_depth=2, base_stumps=stump, random_state=0)
        .fit(X[:600], y[:600])
        .score(X[600:], y[600:])
        for stump in ("axis", "oblique")
    )
    assert oblique > axis + 0.1
