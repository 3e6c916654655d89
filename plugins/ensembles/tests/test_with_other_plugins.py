"""Ensembles together with the conformal and geometric plugins."""

import numpy as np
import pytest

from stumpworks import BaseTransformer, Stump
from stumpworks_ensembles import BoostingClassifier, ForestClassifier, ForestRegressor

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


class Length(BaseTransformer):
    supported_data_types = ("text",)

    def transform(self, X):
        return np.array([[len(text)] for text in X], float)


@pytest.mark.parametrize("kind", [ForestClassifier, BoostingClassifier])
def test_text_beside_a_table_gets_its_share_of_the_importance(kind):
    rng = np.random.default_rng(0)
    table, sizes = rng.normal(size=(200, 3)), rng.integers(1, 9, 200)
    model = kind(5, base_stumps=["axis", Stump(Length())], random_state=0)
    model.fit(table, sizes > 4, X_txt=["a" * size for size in sizes])
    assert model.feature_importances_.round(2).tolist() == [0, 0, 0, 1]
    assert "100.0%" in pytest.importorskip("stumpworks_workbench").html_report(model)
