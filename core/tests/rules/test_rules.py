"""The printed rule is the model."""

import datetime as dt
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import (
    ClassificationSplitter,
    Condition,
    RuleTreeClassifier,
    RuleTreeRegressor,
    Stump,
)


def draw(rng, n, levels):
    frame = pd.DataFrame(
        {"u": rng.normal(size=n), "v": rng.integers(5, size=n), "g": rng.choice(levels, n)}
    )
    return frame.mask(rng.random(frame.shape) < 0.15)


def holds(text, row):
    """Evaluate one printed condition, knowing nothing of the model."""
    test, gaps = re.fullmatch(r"(.*?)(?: \((or|not) missing\))?", text).groups()
    name = re.search(r"\b[uvg]\b", test)[0]
    if " is " in test:
        return pd.isna(row[name]) == test.endswith("is missing")
    if pd.isna(row[name]):
        return {"or": True, "not": False}[gaps]
    return eval(test, {letter: letter for letter in "abcde"} | row)


@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(st.integers(0, 2**32))
def test_the_printed_list_sends_every_row_where_the_model_does(seed):
    rng = np.random.default_rng(seed)
    model = RuleTreeRegressor(max_leaf_nodes=14).fit(draw(rng, 120, list("abcde")), rng.random(120))
    later = draw(rng, 60, list("abcdez"))
    on_thresholds = model.tree_.threshold[model.tree_.column == 0]
    later.loc[: len(on_thresholds) - 1, "u"] = np.nan_to_num(on_thresholds, posinf=0)
    premises = re.findall("^if (.*) then", model.format_rules(style="list"), re.MULTILINE)
    leaves = [rule.leaf for rule in model.list_rules()]
    for row, leaf in zip(later.to_dict("records"), model.apply(later), strict=True):
        met = [all(holds(text, row) for text in premise.split(" and ")) for premise in premises]
        assert np.array(leaves)[met].tolist() == [leaf]


def test_the_indented_tree_and_the_merged_list():
    frame = pd.DataFrame({"age": [10, 20, 30, 40, 50, 60, 70]})
    model = RuleTreeClassifier().fit(frame, ["no", "no", "no", "yes", "yes", "no", "no"])
    assert model.format_rules().splitlines() == [
        "|--- age <= 35",
        "|    output: no  (100.0% of 3 rows)",
        "|--- age > 35",
        "|   |--- age <= 55",
        "|   |    output: yes  (100.0% of 2 rows)",
        "|   |--- age > 55",
        "|   |    output: no  (100.0% of 2 rows)",
    ]
    assert "if 35 < age <= 55 then yes" in model.format_rules(style="list")
    assert list(model.get_predicates()) == ["R", "Rr"]
    assert model.root.right.stump.get_rule()["textual_rule"] == "age <= 55"
    assert model.root.stump.apply(np.array([[35.0], [36.0]])).tolist() == [True, False]


def test_a_split_on_gaps_alone_prints_no_infinity():
    model = RuleTreeClassifier().fit([[1], [2], [np.nan], [np.nan]], [0, 0, 1, 1])
    rules = model.get_rules()
    assert rules["textual_rule"] == "X_0 is not missing"
    assert rules["not_textual_rule"] == "X_0 is missing"


def test_awkward_names_and_levels_cannot_forge_a_rule():
    frame = pd.DataFrame({"a\n|--- b": ["x, y", "", "z", "z", "z"]})
    lines = RuleTreeClassifier().fit(frame, [1, 1, 0, 0, 0]).format_rules().splitlines()
    assert len(lines) == 4
    assert lines[0] == r"|--- 'a\n|--- b' in {'', 'x, y'}"


def test_one_leaf_and_several_targets():
    model = RuleTreeRegressor().fit([[0], [0]], [[1, 2], [2, 5]])
    assert model.format_rules(style="list") == "if always then (1.5, 3.5)  (2 rows)"


def test_days_and_moments_merge_into_one_condition():
    day, noon = dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 12)
    merged = Condition("d", day, day).intersect(Condition("d", noon, noon))
    assert (merged.above, merged.at_most) == (noon, day)


@pytest.mark.parametrize("style", ["tree", "list"])
@pytest.mark.parametrize("y", [["1000000.1", "1000000.4"], ["37.774929", "37.774951"]])
def test_predictions_far_from_zero_print_apart(y, style):
    text = RuleTreeRegressor().fit([[0], [1]], np.array(y, float)).format_rules(style=style)
    assert all(f" {value}  (1 row)" in text for value in y)


@pytest.mark.parametrize("method", ["partial_fit", "update_statistics"])
def test_a_stumps_test_of_a_column_mentions_gaps_that_a_later_batch_brought(method):
    X, y = np.arange(40.0)[:, None], np.arange(40) > 9
    stump = Stump(splitter=ClassificationSplitter(min_samples_leaf=2))
    texts = []
    for stumps in "axis", stump:
        tree = RuleTreeClassifier(base_stumps=stumps, max_depth=1).fit(X, y)
        texts.append(getattr(tree, method)(np.where(X < 5, np.nan, X), y).format_rules())
    assert "X_0 > 9.5 (or missing)" in texts[0]
    assert texts[1] == texts[0]
