"""The printed rule is the model."""

import json
import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import ModelFileError, RuleTreeClassifier, RuleTreeRegressor, load
from stumpworks_leaf_models import coefficient_table


def draw(seed, n_rows=500):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)) * [1, 1e4, 1e-3], columns=list("abc"))
    X["job"] = rng.choice(list("vwxyz"), n_rows)
    score = np.where(X.a > 0, X.b / 5e3, -2 * X.c * 1e3) + 2 * X.job.isin(["v", "y"]) + X.a
    X.loc[rng.random(n_rows) < 0.1, "b"] = np.nan
    X.loc[rng.random(n_rows) < 0.1, "job"] = None
    return X, score + X.b.isna() + rng.normal(size=n_rows) / 3


def fitted(kind, X, y):
    options = {"max_leaf_nodes": 3, "leaf_model": "linear"}
    if kind == "logit":
        return RuleTreeClassifier(**options).fit(X, np.where(y > 1, "yes", "no"))
    if kind == "log":
        return RuleTreeRegressor(criterion="poisson", **options).fit(X, np.exp(y / 3).round())
    return RuleTreeRegressor(**options).fit(X, y)


def output(model, X):
    return model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)


def strange_rows(seed):
    X = draw(seed + 1, 60)[0]
    X.loc[::3, ["a", "b", "c"]] *= 50
    X.loc[::7, "job"], X.loc[::5, "c"], X.loc[::11, "a"] = "unseen", np.nan, np.nan
    return X


def evaluate(text, row):
    """Read a formula as a person would, from its text alone."""

    def clip(x, low, high, missing=None):
        return missing if pd.isna(x) else min(max(x, low), high)

    text = re.sub(r"\[(\w+) is missing\]", lambda m: str(pd.isna(row[m[1]])), text)
    indicator = r"\[(\w+) in \{(.*?)\}( \(not missing\))?\]"
    text = re.sub(indicator, lambda m: str(row[m[1]] in m[2].split(", ")), text)
    functions = {"clip": clip, "exp": math.exp, "logistic": lambda z: 1 / (1 + math.exp(-z))}
    return eval(text.removeprefix("P(yes) = "), functions, row)


@pytest.mark.parametrize("kind", ["identity", "log", "logit"])
@settings(max_examples=5, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10**6))
def test_the_text_of_a_rule_gives_its_prediction(kind, seed):
    model, X = fitted(kind, *draw(seed)), strange_rows(seed)
    rows = zip(model.explain(X), X.to_dict("records"), strict=True)
    read = [evaluate(str(rule.formula), row) for rule, row in rows]
    np.testing.assert_allclose(read, output(model, X), rtol=0 if kind == "identity" else 1e-14)
    assert all(str(rule.formula) in model.format_rules() for rule in model.list_rules())


def test_the_table_gives_the_predictions():
    X, y = draw(0)
    model, new = fitted("identity", X.drop(columns="job"), y), strange_rows(0).drop(columns="job")
    table = pd.DataFrame(coefficient_table(model))
    for leaf, rows in new.groupby(model.apply(new)):
        intercept, *terms = table[table.leaf == leaf].itertuples()
        total = pd.Series(intercept.coefficient, rows.index)
        for t in terms:
            x = rows[t.column]
            x = x.isna() if t.term.startswith("[") else x.clip(t.low, t.high).fillna(t.missing)
            total += t.coefficient * x
        np.testing.assert_array_equal(
            total.clip(intercept.low, intercept.high), model.predict(rows)
        )
    assert all(float(f"{c:.4g}") == c for c in table.coefficient[table.term != "intercept"])


def test_constant_leaves_have_no_table():
    with pytest.raises(ValueError, match="leaf_model='linear'"):
        coefficient_table(RuleTreeRegressor(max_depth=1).fit(*draw(0)))


@pytest.mark.parametrize("kind", ["identity", "log", "logit"])
def test_contributions_sum_to_the_prediction(kind):
    model, X = fitted(kind, *draw(0)), strange_rows(0)
    prediction, bias, parts = model.local_interpretation(X)
    np.testing.assert_allclose(bias + parts.sum(axis=1), prediction, atol=1e-9)
    np.testing.assert_array_equal(prediction.reshape(len(X), -1)[:, -1], output(model, X))


def test_columns_that_only_the_leaves_read_get_their_credit():
    X = np.random.default_rng(0).normal(size=(4000, 3))
    model = RuleTreeRegressor(leaf_model="linear").fit(X, 3 * X[:, 0] - X[:, 1])
    np.testing.assert_allclose(model.feature_importances_, [0.9, 0.1, 0], atol=0.01)
    parts = model.local_interpretation(X).contributions
    np.testing.assert_allclose(parts, (X - X.mean(axis=0)) * [3, -1, 0], atol=0.01)


@pytest.mark.parametrize("kind", ["identity", "log", "logit"])
def test_a_saved_model_answers_alike(kind, tmp_path):
    model, X = fitted(kind, *draw(0)), strange_rows(0)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    np.testing.assert_array_equal(output(loaded, X), output(model, X))
    assert loaded.format_rules() == model.format_rules()


@pytest.mark.parametrize(
    "change", [{"column": 9}, {"coefficient": "1"}, {"low": 1e9}, {"levels": {"$tuple": [0]}}]
)
def test_a_damaged_term_is_refused(change, tmp_path):
    fitted("identity", *draw(0)).save(path := tmp_path / "model.json")

    def damage(fields):
        return fields | change if {"coefficient", "low"} <= fields.keys() else fields

    path.write_text(json.dumps(json.loads(path.read_text(), object_hook=damage)))
    with pytest.raises(ModelFileError, match="formula"):
        load(path)


@pytest.mark.parametrize("kind", ["identity", "log", "logit"])
def test_sql_gives_the_predictions(kind):
    to_sql, duckdb = (
        pytest.importorskip("stumpworks_workbench").to_sql,
        pytest.importorskip("duckdb"),
    )
    model, X = fitted(kind, *draw(0)), strange_rows(0)
    with duckdb.connect() as database:
        database.register("rows", X)
        answers = database.sql(to_sql(model, "rows", dialect="duckdb")).df()
    name = "probability" if kind == "logit" else "prediction"
    np.testing.assert_allclose(answers[name], output(model, X), rtol=1e-12)
