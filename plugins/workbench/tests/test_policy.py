"""Written rules: what they mean, what is certified of them, and how mistakes are reported."""

import json
import pickle
import re
import shutil

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.base import clone

from stumpworks import ModelFileError, load
from stumpworks.commands.main import main
from stumpworks.toolkit import find_registered, format_premise, model_digest
from stumpworks_conformal import ConformalClassifier
from stumpworks_workbench import (
    AutoTreeClassifier,
    AutoTreeRegressor,
    PolicyTreeClassifier,
    PolicyTreeRegressor,
    to_sql,
)
from stumpworks_workbench.modelling.predictions import Predictor
from tests import awkward

age, city, income, joined, member = map(pl.col, ("age", "city", "income", "joined", "member"))
# Polars' own logic of missing values is the reference.
MEANINGS = {
    "age > 60 and city in {New York, Zürich}": (age > 60) & (city != "St. John's"),
    "AGE>=60 OR City = new york And member": (age >= 60) | ((city == "New York") & member),
    "(age ≥ 60 or city == 'Zürich') and not member": ((age >= 60) | (city == "Zürich")) & ~member,
    "not (age < 30 or income ≤ 2e3)": ~((age < 30) | (income <= 2000)),
    "age != 40": age != 40,
    "age in (20, 21, 22)": age.is_in([20, 21, 22]),
    "age between 30 and 40 and member is true": age.is_between(30, 40) & member,
    "30 < age <= 40 (or missing)": ((age > 30) & (age <= 40)) | age.is_null(),
    "50 > age": age < 50,
    "age is missing or member = no": age.is_null() | ~member,
    "not age is null and city is not “St. John's”": age.is_not_null() & (city != "St. John's"),
    "city not in [St. John's] and zip <> 01234": (city != "St. John's")
    & (pl.col("zip") != "01234"),
    "joined >= 2024-01-01": joined.dt.year() >= 2024,
    "weekday of joined in {saturday, Sun}": joined.dt.weekday() > 5,
    "Mar <= month of joined <= May and day of joined < 15": joined.dt.month().is_between(3, 5)
    & (joined.dt.day() < 15),
    "income - 100*age + 500*[member in {True}] > 0": income - 100 * age + 500 * member > 0,
}
POLICY = """# The first rule is wrong on purpose.
if income > 7000 then no
if income > 8000 and member then yes
if age > 60 and city in {Zürich, New York} or zip = 01234 then ?
if income <= 2000 then no
else grow 2
"""


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(scope="module")
def X(customers):
    return customers.drop("churn", "spend")


def test_premises_mean_what_they_say(X, customers):
    for premise, meaning in MEANINGS.items():
        expected = X.select(meaning.fill_null(False)).to_series().to_numpy()
        tree = PolicyTreeRegressor(f"if {premise} then 1\nelse 0").fit(X, customers["spend"])
        again = PolicyTreeRegressor(tree.format_rules(style="list")).fit(X, customers["spend"])
        assert 0 < expected.mean() < 1
        for each in tree, again:
            assert (each.predict(X) == expected).all(), premise


def test_each_rule_is_one_leaf_and_the_first_match_wins():
    X = np.random.default_rng(0).random((500, 60))
    lines = [f"if X_{j} > 0.8 and (X_{j + 1} > 0.7 or X_{j + 2} < 0.1) then {j}" for j in range(58)]
    tree = PolicyTreeRegressor("\n".join([*lines, "else 58"])).fit(X, X[:, 0])
    holds = (X[:, :-2] > 0.8) & ((X[:, 1:-1] > 0.7) | (X[:, 2:] < 0.1))
    first = np.column_stack([holds, np.ones(500, bool)]).argmax(axis=1)
    assert (tree.predict(X) == first).all()
    assert [rule.n_samples for rule in tree.list_rules()] == np.bincount(
        first, minlength=59
    ).tolist()


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("\n# x\nif incme > 3 then yes", r"line 3: 'incme' is not .* mean 'income'"),
        ("if 1 < agee < 3 then yes", "mean 'age'"),
        ("if member and not (month of joned in {May}) then yes", "mean 'joined'"),
        ("if income - 2*ag > 0 then yes", "mean 'age'"),
        ("if member then yes\nif city in {New Yrok} then no", r"line 2: .* mean 'New York'"),
        ("if member then yess", "mean 'yes'"),
        ("if income > 10,000 then yes", "without separators"),
        ("if income > age then yes", "on one side"),
        ("if city > Zürich then yes", "no order"),
        ("if joined > 1/2/2024 then yes", "2024-12-31"),
        ("if age in [18, 25] then yes", r"between 18 and 25, or age in \{18, 25\}"),
        ("if month of joined between Nov and Feb then yes", "lower end first"),
        ("if income > annual limit then yes", "on one side"),
        ("if income < 40% then yes", "40% is 0.4"),
        ("if member then\n  if age > 3 then yes", "line 2: Rules do not nest"),
        ("if age then yes", "needs a comparison"),
        ("if age > then yes", "whole comparison"),
        ("if (age > 3 then yes", r"Expected '\)'"),
        ("if age > 3 and then yes", "Expected a condition"),
        ("if city in {Zürich then yes", "Expected a level"),
        ("if member) then yes", "Expected 'and', 'or' or 'then'"),
        ("age > 3 then yes", "starts with 'if'"),
        ("|--- age <= 3", "--style list"),
        ("else no\nif member then yes", "line 2: It could never fire"),
        ("if distance(age=39±27, income=4±2) <= 1 then yes", "pivot stumps"),
        ("if __import__('os').getcwd() > 0 then yes", "is not one of the columns"),
        (f"if {'(' * 500}member{')' * 500} then yes", "nested too deeply"),
        (f"if member{' and member' * 200} then yes", "at most 200"),
        (f"if {'member and (age > 1 or ' * 6}member{')' * 6} then yes", "nested 10 deep"),
        ("if member then yes\n" * 2001, "1 to 2,000 rules"),
        ("# Nothing.", "1 to 2,000 rules"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named(X, customers, rules, message):
    with pytest.raises(ValueError, match=message):
        PolicyTreeClassifier(rules).fit(X, customers["churn"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_an_editor_saves_it_gives_the_same_model(X, customers, tmp_path, encoding):
    typed = POLICY.replace("then no", "\tThen\xa0NO  # Why.").replace("\n", " \r\n\r\n")
    (tmp_path / "rules.txt").write_bytes(typed.encode(encoding))
    clean, other = (PolicyTreeClassifier(rules) for rules in (POLICY, tmp_path / "rules.txt"))
    y = customers["churn"]
    assert clean.fit(X, y).format_rules() == other.fit(X, y).format_rules()
    assert str(tmp_path) not in json.dumps(other.to_dict())


@pytest.mark.parametrize(
    "options", [{}, {"probability": "auto"}, {"probability": "venn-abers"}, {"cost": 9}]
)
def test_the_written_class_is_predicted_and_certified(X, customers, options):
    y = customers["churn"].to_numpy()
    tree = PolicyTreeClassifier(POLICY).fit(X[:300], y[:300])
    model = ConformalClassifier(tree, **options).calibrate(X[300:], y[300:])
    model, rich = ConformalClassifier.from_dict(model.to_dict()), (X["income"] > 7000).to_numpy()
    first, second, *_ = model.list_rules()
    assert set(model.predict(X)[rich]) == set(tree.predict(X)[rich]) == {first.prediction} == {"no"}
    assert (
        first.annotations["n_correct"] == (y[300:][rich[300:]] == "no").sum() < rich[300:].sum() / 2
    )
    assert (second.prediction, second.annotations["rate"]) == ("yes", None)
    for each in model, tree:  # The majority's share would read as that of the written class.
        assert f"then no  ({first.n_samples} rows)" in each.format_rules(style="list")


def test_a_certified_error_rate_counts_the_errors_of_the_written_class():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 1))
    y = rng.random(4000) < np.where(X[:, 0] > 0.7, 0.99, 0.03)
    policy = PolicyTreeClassifier("if X_0 > 0.7 then false\nelse false")
    model = ConformalClassifier(policy, max_error=0.1).fit(X, y)
    assert (model.decide(X) == np.where(X[:, 0] > 0.7, "refer", "automatic")).all()


def test_the_review_flags_rules_and_fits_a_tree_of_their_size(X, customers):
    rules = POLICY.replace("else grow 2", "if age > 200 then yes")
    recipe = AutoTreeClassifier(rules=rules, test=False, refine=False).fit(X, customers["churn"])
    found = [(each.line, each.kind) for each in recipe.review_.findings]
    assert found == [(2, "contradicted"), (3, "never fires"), (6, "never fires"), (0, "unmatched")]
    assert "earlier rule first (line 2)" in recipe.review_.findings[1].text
    assert recipe.review_.rows[2] == (X["income"] > 7000).sum()
    assert recipe.review_.learned.model_.estimator_.get_n_leaves() == 4
    assert format_premise(recipe.list_rules()[-1]) == "else"


def test_numbers_are_kept_and_a_marked_rule_is_grown(X, customers):
    rules = "if income <= 4000 then 1000\nif member then grow\nelse ?"
    recipe = AutoTreeRegressor(rules=rules, test=False, refine=False).fit(X, customers["spend"])
    first, *grown, last = recipe.list_rules()
    assert first.prediction == 1000 > first.annotations["interval"][1]
    assert [(each.line, each.kind) for each in recipe.review_.findings] == [(1, "contradicted")]
    assert len(grown) > 1
    assert all(format_premise(rule).startswith("member and ") for rule in grown)
    rest = customers.filter(income > 4000, ~member)["spend"]
    assert last.prediction == pytest.approx(rest.mean(), abs=rest.std() / 5)


def test_a_level_that_only_held_out_rows_have_may_be_named(X, customers):
    rare = X.with_columns(city=pl.when(pl.int_range(600) == 7).then(pl.lit("Oslo")).otherwise(city))
    recipe = AutoTreeClassifier(rules="if city = Oslo then yes\nelse no", refine=False)
    assert np.flatnonzero(recipe.fit(rare, customers["churn"]).predict(rare) == "yes") == [7]


def test_the_file_holds_only_the_levels_that_rules_name(X, customers):
    X = X.with_columns(firm=pl.format("firm {}", pl.int_range(600) % 40))
    rules = "if firm in {firm 7} or age + 50*[firm in {firm 31}] > 75 then yes\nelse no"
    tree = PolicyTreeClassifier(rules).fit(X, customers["churn"])
    loaded = PolicyTreeClassifier.from_dict(tree.to_dict())
    assert set(re.findall(r"firm \d+", json.dumps(tree.to_dict()))) == {"firm 7", "firm 31"}
    assert (loaded.apply(X) == tree.apply(X)).all()
    assert model_digest(loaded) == model_digest(tree)


def test_it_is_an_ordinary_estimator(X, customers):
    tree = clone(PolicyTreeClassifier(POLICY)).fit(X, customers["churn"])
    used = X.select(X.columns[j] for j in tree.used_columns())
    assert (pickle.loads(pickle.dumps(tree)).predict(X) == tree.predict(X)).all()
    assert {"income", "member", "age", "city", "zip"} <= set(used.columns)
    assert not hasattr(tree, "partial_fit")
    document = json.loads(json.dumps(tree.to_dict()))
    document["model"]["state"]["fixed_classes"]["data"][1] = 2
    with pytest.raises(ModelFileError, match="fixed classes"):
        PolicyTreeClassifier.from_dict(document)


@pytest.fixture(scope="module")
def exported():
    rules = f"""
    if {awkward.NAME!r} > 1 or level in {{"it's", ''}} and not flag then b, c
    if count in {{1, 2}} and not (day < 2024-01-20 or level == NULL (or missing)) then {{d}}
    if weekday of day in {{Mon, Tue}} and huge >= {2**62 + 25} then o'no
    if count - 2*[level in {{Zürich}}] + 1e7*select > 6 then ?
    if time is missing or time = 2024-01-01 00:00:00.000005 then b, c
    if {" or ".join(f"count = {k}" for k in range(8, 208))} then o'no
    else grow 2
    """
    model = ConformalClassifier(PolicyTreeClassifier(rules), probability="auto")
    return ConformalClassifier.from_dict(model.fit(awkward.X, awkward.LABELS).to_dict())


@pytest.mark.parametrize("form", ["python", "c", "onnx"])
def test_exports_agree_with_predict(exported, form):
    if form == "onnx":
        pytest.importorskip("onnxruntime")
    if form == "c" and not shutil.which("cc"):
        pytest.skip("There is no C compiler.")
    exporter, expected = (
        find_registered("exporter", form).load()(),
        Predictor(exported)(awkward.NEW),
    )
    found = exporter.run(exporter.export(exported), awkward.NEW.to_dict(as_series=False))
    assert expected["leaf"].n_unique() == 8
    for name in ("prediction", "set", "leaf", *["rule"] * (form == "python")):
        assert list(found[name]) == expected[name].to_list()


def test_sql_agrees_with_predict(exported, database):
    found = database.run(to_sql(exported, dialect=database.dialect, keep=[]), awkward.NEW)
    assert found["prediction"] == exported.predict(awkward.NEW).tolist()
    assert found["leaf"] == exported.apply(awkward.NEW).tolist()


def test_the_commands_edit_certify_and_use_rules(customers, tmp_path):
    data, later, rules, first, second = (
        tmp_path / name for name in ("a.csv", "b.csv", "rules.txt", "1.json", "2.json")
    )
    customers.drop("spend").write_csv(data)
    customers.drop("spend").with_columns(income + 1).write_csv(later)
    fit = "fit", data, "--target", "churn", "--no-refine", "--test", later
    run(*fit, "--leaves", 4, "-o", first)
    rules.write_text(run("show", first, "--style", "list").stdout)
    said = " ".join(run(*fit, "--rules", rules, "-o", second).stdout.split())
    assert "needs new rows for its guarantee" in said
    assert "A learned tree of 4 rule(s)" in said
    assert (load(first).predict(customers[:, :6]) == load(second).predict(customers[:, :6])).all()

    rules.write_text(POLICY)
    review = json.loads(run(*fit, "--rules", rules, "-o", second, "--cost", 3, "--json").stdout)
    assert [each["line"] for each in review["review"]["findings"]] == [2, 3]
    run("calibrate", second, later, "-o", first)
    assert run("show", first).stdout.startswith("if income > 7000 then no")
    assert "income > 7000" in run("evaluate", first, data).stdout
    assert ",income > 7000," in run("predict", first, data).stdout
    refused = run(*fit, "--rules", rules, "--increasing", "age", status=1)
    assert "increasing cannot apply" in refused.output


def test_a_rule_that_a_certified_recall_flags_is_not_contradicted():
    rng = np.random.default_rng(0)
    X = rng.random((3000, 1))
    y = rng.random(3000) < np.where(X[:, 0] > 0.5, 0.3, 0.01)
    plain = AutoTreeClassifier(rules="if X_0 > 0.5 then true\nelse false", refine=False).fit(X, y)
    assert [each.kind for each in plain.review_.findings] == ["contradicted"]
    certified = plain.set_params(min_recall=0.8).fit(X, y)
    review = certified.review_
    assert not review.findings
    assert "Accuracy" not in review.compare(certified.evaluation_, review.learned.evaluation_)


def test_a_range_may_be_negated_and_a_minus_typeset():
    X = np.arange(-5.0, 6)[:, None]
    rules = "if X_0 not between \N{MINUS SIGN}2 and 3 then true\nelse false"
    tree = PolicyTreeClassifier(rules).fit(X, X[:, 0] > 0)
    assert (tree.predict(X) == ((X < -2) | (X > 3)).ravel()).all()
