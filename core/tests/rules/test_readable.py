"""Rules read as a person would write them, and their text is still exactly the model."""

import datetime
import operator
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stumpworks import RuleTreeClassifier, RuleTreeRegressor, Stump, load
from stumpworks.toolkit import format_condition, format_estimate, format_value

GRADES = ["poor", "fair", "good", "fine", "best"]
COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def make_table(rng, n_rows, gaps=0.0):
    X = pd.DataFrame(
        {
            "age": rng.integers(-5, 40, n_rows),
            "rate": rng.normal(size=n_rows),
            "smoker": pd.array(rng.random(n_rows) < 0.5, "boolean"),
            "sex": rng.choice(["f", "m"], n_rows),
            "job": rng.choice(["cook", "clerk", "nurse"], n_rows),
            "grade": pd.Categorical(rng.choice(GRADES, n_rows), GRADES, ordered=True),
        }
    )
    return X.mask(rng.random(X.shape) < gaps) if gaps else X


def holds(text, row):
    """Evaluate a printed condition, knowing nothing of the model."""
    name = next(name for name in row if re.search(rf"\b{name}\b", text))
    if pd.isna(value := row[name]):
        return text.endswith(("(or missing)", "is missing", "is anything"))
    text = re.sub(r" \((or|not) missing\)$", "", text)
    if " is " in text:
        return not text.endswith("is missing")
    if text in (name, f"not {name}"):
        return value == (text == name)
    if listed := re.fullmatch(r"\w+ (not )?in \{(.*)\}", text):
        return (value in listed[2].split(", ")) != bool(listed[1])
    number = (lambda x: GRADES.index(x) if x in GRADES else -1) if name == "grade" else float
    words = text.split()
    sides = [number(value if word == name else word) for word in words[::2]]
    return all(COMPARE[sign](*sides[k : k + 2]) for k, sign in enumerate(words[1::2]))


def premises(model):
    return [line[3:].split(" then ")[0] for line in model.format_rules(style="list").splitlines()]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    gaps=st.sampled_from([0.0, 0.2]),
    options=st.sampled_from([{}, {"max_bins": 8}, {"refine": True}, {"base_stumps": Stump()}]),
)
def test_the_printed_text_gives_the_leaf_that_apply_does(tmp_path_factory, seed, gaps, options):
    rng = np.random.default_rng(seed)
    X = make_table(rng, 120, gaps)
    y = rng.normal(size=120) + X.isna().sum(axis=1) + (X.sex == "f") * (X.age % 3).fillna(0)
    model = RuleTreeRegressor(max_leaf_nodes=14, random_state=0, **options).fit(X, y)
    new = make_table(rng, 60, gaps).astype({"age": float, "grade": object})
    new["age"] += rng.choice([0, 0.25, 0.5, 0.75], 60)
    new.loc[::4, "sex"], new.loc[::5, "job"], new.loc[::6, "grade"] = "x", "vet", "odd"
    rules = dict(zip((rule.leaf for rule in model.list_rules()), premises(model), strict=True))
    for row, leaf in zip(new.to_dict("records"), model.apply(new), strict=True):
        met = [k for k, text in rules.items() if all(holds(t, row) for t in text.split(" and "))]
        assert met == [leaf]

    text = model.format_rules()
    assert not re.search(r"age \S+ -?\d+\.|True|False|grade (not )?in", text)
    assert "{f}" not in text or "{m}" not in text
    leaves = model.tree_.is_leaf
    assert (np.bincount(model.apply(X))[leaves] == model.tree_.n_samples[leaves]).all()
    model.save(path := tmp_path_factory.mktemp("readable") / "model.json")
    assert load(path).format_rules() == text
    assert (load(path).apply(new) == model.apply(new)).all()


@pytest.mark.parametrize(
    ("ages", "bound"),
    [
        ([28, 29, 30, 31], "29"),
        ([-2, -1, 0, 1], "-1"),
        ([1, 20, 31, 40], "25"),
        ([0.5, 1, 2, 3], "1.5"),
    ],
)
def test_only_a_named_column_of_whole_numbers_gets_whole_thresholds(ages, bound):
    X, y = pd.DataFrame({"age": ages}), [0, 0, 1, 1]
    assert premises(RuleTreeClassifier().fit(X, y)) == [f"age <= {bound}", f"age > {bound}"]
    assert RuleTreeClassifier().fit(X.to_numpy(), y).tree_.threshold[0] == np.median(ages)


def test_a_batch_of_whole_numbers_moves_no_earlier_threshold():
    model = RuleTreeClassifier().partial_fit(pd.DataFrame({"age": [1.25, 1.75]}), [0, 1])
    model.partial_fit(pd.DataFrame({"age": [2, 3]}), [1, 0])
    assert premises(model) == ["age <= 1.5", "1.5 < age <= 2.5", "age > 2.5"]
    model = RuleTreeClassifier().partial_fit(pd.DataFrame({"age": [1, 2]}), [0, 1])
    model.partial_fit(pd.DataFrame({"age": [2, 3]}), [1, 0])
    assert premises(model) == ["age <= 1", "1 < age <= 2", "age > 2"]


@pytest.mark.parametrize("smokers", [[True, False, False], [True, True, False]])
def test_a_true_or_false_column_is_named_alone(smokers):
    model = RuleTreeClassifier().fit(pd.DataFrame({"smoker": smokers}), smokers)
    found = {format_condition(rule.conditions[0]): rule.prediction for rule in model.list_rules()}
    assert found == {"smoker": True, "not smoker": False}


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_an_ordered_category_is_split_in_its_order(library):
    grades, y = GRADES * 4, [0, 1, 1, 0, 0] * 4
    if library == "pandas":
        X = pd.DataFrame({"grade": pd.Categorical(grades, GRADES, ordered=True)})
    else:
        X = pl.DataFrame({"grade": pl.Series(grades, dtype=pl.Enum(GRADES))})
    model = RuleTreeClassifier().fit(X, y)
    assert premises(model) == ["grade < fair", "fair <= grade < fine", "grade >= fine"]
    lowest, unseen = model.apply(pd.DataFrame({"grade": ["poor", "odd"]}))
    assert lowest == unseen
    with pytest.raises(ValueError, match="'odd' has no place in its order"):
        model.partial_fit(pd.DataFrame({"grade": ["poor", "odd"]}), [0, 1])


def test_the_training_rows_are_recognised_without_their_order():
    X, y = make_table(np.random.default_rng(0), 50), np.arange(50.0)
    assert RuleTreeRegressor(max_depth=1).fit(X, y).was_fitted_on(X.astype({"grade": str}), y)


def test_a_declared_level_that_training_lacks_keeps_its_rank():
    X = pd.DataFrame({"grade": pd.Categorical(["fair", "good"], GRADES, ordered=True)})
    model = RuleTreeClassifier().fit(X, [0, 1])
    assert model.predict(pd.DataFrame({"grade": GRADES})).tolist() == [0, 0, 1, 1, 1]


@pytest.mark.parametrize("direction", [1, -1])
def test_a_monotone_constraint_follows_the_order(direction):
    rng = np.random.default_rng(0)
    X = make_table(rng, 300)
    y = rng.normal(size=300) + direction * np.array([0, 2, 1, 4, 3])[X.grade.cat.codes]
    model = RuleTreeRegressor(max_leaf_nodes=20, monotonic_cst={"grade": direction}).fit(X, y)
    steps = direction * np.diff([model.predict(X.assign(grade=x)) for x in GRADES], axis=0)
    assert steps.min() >= 0 < steps.max()


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (-1.77636e-15, 8, "0"),
        (-0.0, 0, "0"),
        (2e-15, 1e-14, "2e-15"),
        (3, np.inf, "3"),
        (0.001, 1e9, "0.001"),
    ],
)
def test_only_a_rounding_error_is_written_as_zero(value, spread, text):
    assert format_estimate(value, spread) == text


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        (0.25, "0.25 s"),
        (90, "90 s"),
        (5400, "90 min"),
        (9000, "2.5 h"),
        (-9030, "-150.5 min"),
        (9001, "9001 s"),
        (302_400, "3.5 days"),
    ],
)
def test_a_duration_is_written_exactly_in_a_fitting_unit(seconds, text):
    assert format_value(datetime.timedelta(seconds=seconds)) == text
