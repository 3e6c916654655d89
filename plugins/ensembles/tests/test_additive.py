"""Additive models recover known shapes, and predict exactly what their tables say."""

import numpy as np
import pandas as pd
import pytest

from stumpworks_ensembles import AdditiveClassifier, AdditiveRegressor, BoostingRegressor

rng = np.random.default_rng(0)
TABLE = pd.DataFrame(rng.uniform(-2, 2, (3000, 4)), columns=list("abcd"))
TABLE["kind"] = rng.choice(list("uvw"), 3000)
MAIN = TABLE.a**2 + 2 * (TABLE.kind == "v") + rng.normal(size=3000) / 4
Y = MAIN + np.sign(TABLE.b * TABLE.c)
TABLE.loc[rng.random(3000) < 0.05, ["d", "kind"]] = None
NEW = TABLE[:200].assign(kind=lambda table: table.kind.mask(table.a > 1, "unseen"))
NEW.loc[:20, "b"] = np.nan


@pytest.fixture(scope="module")
def model():
    return AdditiveRegressor(random_state=0).fit(TABLE, Y)


def look_up(model, shape, table):
    cells = []
    for position, edges in zip(shape.columns, shape.edges, strict=True):
        column = model.schema_.columns[position]
        values = table[column.name]
        if edges is None:
            cell = pd.Index(column.levels).get_indexer(values)
            cells.append(np.where(values.isna(), -2, cell))
        else:
            cells.append(np.where(values.isna(), -1, (values.to_numpy()[:, None] > edges).sum(1)))
    return shape.values[tuple(cells)][:, 0]


def test_predictions_are_the_intercept_plus_the_tables(model):
    parts = np.column_stack([look_up(model, shape, NEW) for shape in model.shapes_])
    assert np.array_equal(model.contributions(NEW), parts)
    assert np.array_equal(model.predict(NEW), sum(parts.T, model.intercept_[0]))


def test_shapes_are_centred_and_true(model):
    parts = model.contributions(TABLE)
    np.testing.assert_allclose(parts.mean(axis=0), 0, atol=1e-12)
    assert np.abs(parts[:, 0] - (TABLE.a**2 - 4 / 3)).mean() < 0.15
    assert model.shapes_[0].importance == pytest.approx(np.abs(parts[:, 0]).mean())


def test_screening_finds_a_pair_without_main_effects_and_invents_none(model):
    assert model.shapes_[5].name == "b & c"
    assert model.score(TABLE, Y) > 0.9
    assert len(AdditiveRegressor(random_state=0).fit(TABLE, MAIN).shapes_) == 5


def test_an_identifier_is_not_learned():
    table = TABLE.assign(customer=np.random.default_rng(1).integers(600, size=3000).astype(str))
    assert AdditiveRegressor(random_state=0).fit(table, Y).feature_importances_[-1] < 0.02


def test_one_column_is_plain_boosting():
    params = {"n_estimators": 20, "max_leaf_nodes": 3, "early_stopping": False}
    additive, boosted = (
        kind(**params).fit(TABLE[["d"]], Y).predict(TABLE[["d"]])
        for kind in (AdditiveRegressor, BoostingRegressor)
    )
    np.testing.assert_allclose(additive, boosted)


def test_each_class_has_its_own_shapes():
    labels = np.digitize(MAIN, [1, 2.5])
    model = AdditiveClassifier(30, random_state=0).fit(TABLE, labels)
    scores = model.intercept_ + model.contributions(NEW).sum(axis=1)
    np.testing.assert_allclose(model.decision_function(NEW), scores)
    assert model.score(TABLE, labels) > 0.8


def test_a_monotonic_column_joins_no_pair():
    model = AdditiveRegressor(20, monotonic_cst={"b": 1}, random_state=0).fit(TABLE, Y + TABLE.b)
    assert (model.predict(TABLE.assign(b=TABLE.b + 0.2)) >= model.predict(TABLE)).all()


def test_noise_columns_take_little_of_the_fit():
    draw = np.random.default_rng(0)
    X = draw.normal(size=(500, 30))
    y = 2 * X[:, 0] + np.abs(X[:, 1]) + draw.normal(scale=0.5, size=500)
    model = AdditiveRegressor(n_pairs=0, random_state=0).fit(X, y)
    assert model.feature_importances_[2:].sum() < 0.4  # 0.6 if no column ever rested.
