"""The printed rule, the SQL and the saved model all send a row where `predict` does."""

import ast
import math
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlglot

from stumpworks import Stump, load
from stumpworks_geometric import ObliquePivotTransformer, PivotTransformer

NAME = r"`[^`]+`|[a-z]+"


def level(text):
    return ast.literal_eval(text) if text[0] in "'\"" or text in ("True", "False") else text


def read_distance(function, text, row):
    total = 0.0
    for cell in text.removesuffix("; missing counts as 1").split(", "):
        name, value, scale = re.fullmatch(
            rf"({NAME})(?:=([^±]+)(?:±(.+))?| is missing)", cell
        ).groups()
        own = row[name.strip("`")]
        if value is None or pd.isna(own):
            gap = float(pd.isna(own) != (value is None))
        else:
            gap = (own - float(value)) / float(scale) if scale else float(own != level(value))
        total += gap * gap if function == "distance" else abs(gap)
    return math.sqrt(total) if function == "distance" else total


def holds(rule, row):
    """Evaluate a rule from its text alone."""
    if_missing = rule.endswith(("(or missing)", "is missing"))
    rule = re.sub(r" \((or|not) missing\)$", "", rule)
    rule = re.sub(r" is (not )?missing$", lambda m: " > -1e999" if m[1] else " > 1e999", rule)
    values = []

    def note(value):
        values.append(value)
        return f"_[{len(values) - 1}]"

    def among(match):
        own = row[match[1].strip("`")]
        return note(own in map(level, match[2].split(", ")))

    rule = re.sub(r"^(not )?([a-z]+)$", r"\2 \1in {True}", rule)
    if plain := re.fullmatch(r"([\w-]+) (not )?in \{(.*)\}", rule):
        inside = row[plain[1]] in map(level, plain[3].split(", "))
        return if_missing if pd.isna(row[plain[1]]) else inside != bool(plain[2])
    rule = re.sub(r"^net-pay (?=[<>])", "`net-pay` ", rule)
    rule = re.sub(
        r"(distance|manhattan)\((.*?)\)", lambda m: note(read_distance(*m.groups(), row)), rule
    )
    rule = re.sub(rf"\[({NAME}) in \{{(.*?)\}}\]", among, rule)
    rule = re.sub(rf"(?<!\d)({NAME})", lambda m: note(row[m[1].strip("`")]), rule)
    return if_missing if any(map(pd.isna, values)) else eval(rule, {"_": values})


def splits(model):
    return [node.stump for node in model.root.walk() if not node.is_leaf]


def check_text(model, X):
    table = model.encode(X)["tabular"]
    for split in splits(model):
        rule, left = split.get_rule(), split.apply(table)
        for row, goes_left in zip(X.to_dict("records"), left, strict=True):
            assert holds(rule["textual_rule"], row) == goes_left, (rule, row)
            assert holds(rule["not_textual_rule"], row) != goes_left, (rule, row)


def check_sql(database, model, X):
    table = model.encode(X)["tabular"]
    formulas, expected = [], {}
    for k, split in enumerate(splits(model)):
        transformer, feature = split.transformer_, split.splitter_.feature_
        formulas.append(f"{transformer.sql_expression(feature, 'column_{}'.format)} AS f{k}")
        expected[f"f{k}"] = transformer.transform(table)[:, feature]
    (query,) = sqlglot.transpile(f"SELECT {', '.join(formulas)} FROM t", write=database.dialect)
    found = database.run(query, pl.DataFrame(table, orient="row").fill_nan(None))
    for name, values in expected.items():
        np.testing.assert_array_equal(np.array(found[name], float), values)


@pytest.fixture
def new_people(people):
    X, _ = people(60, seed=1)
    X.loc[:5, "job"], X.loc[4:9, "age"] = "unseen", np.nan
    return X


def test_text_and_file_agree_with_predict(fit, stump, people, new_people, tmp_path):
    model = fit(stump, *people())
    assert model.get_n_leaves() > 3
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.format_rules() == model.format_rules()
    assert (loaded.apply(new_people) == model.apply(new_people)).all()
    check_text(loaded, new_people)


def test_sql_agrees_with_transform(database, fit, stump, people, new_people, tmp_path):
    fit(stump, *people()).save(tmp_path / "model.json")
    check_sql(database, load(tmp_path / "model.json"), new_people)


@pytest.mark.parametrize("kind", [PivotTransformer, ObliquePivotTransformer])
def test_manhattan_distances_agree_too(database, fit, kind, people, new_people):
    model = fit(Stump(kind(metric="manhattan")), *people())
    assert "manhattan(" in model.format_rules()
    check_text(model, new_people)
    check_sql(database, model, new_people)


def test_a_row_alone_has_the_same_feature_to_the_bit(fit, stump, people):
    X, y = people()
    model = fit(stump, X, y, max_depth=1)
    table, transform = model.encode(X)["tabular"], model.root.stump.transformer_.transform
    alone = np.vstack([transform(table[[i]]) for i in range(50)])
    np.testing.assert_array_equal(alone, transform(table)[:50])


def test_credit_goes_to_the_columns_in_the_rule(fit, stump, people):
    X, y = people()
    for split in splits(fit(stump, X, y)):
        shares, rule = split.source_columns(), split.get_rule()["textual_rule"]
        assert sum(shares.values()) == pytest.approx(1)
        assert set(shares) == {j for j, name in enumerate(X) if re.search(rf"\b{name}\b", rule)}


def test_no_threshold_falls_between_values_that_only_rounding_parts(fit, stump):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 12, (1500, 3)) / 10
    model = fit(stump, X, 3 * (X[:, 0] + X[:, 1] - 1.1) + rng.normal(size=1500), max_depth=5)
    assert all(len(repr(split.splitter_.threshold_)) < 14 for split in splits(model))
