import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn import metrics
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score

from stumpworks import RuleTreeClassifier, load
from stumpworks.commands.main import main
from stumpworks_leaf_models import LinearLeaf
from stumpworks_workbench import AutoTreeClassifier, AutoTreeRegressor
from stumpworks_workbench.modelling.scores import score_rows, standard_errors
from stumpworks_workbench.recipe.merging import merge_alike_leaves

pytestmark = pytest.mark.filterwarnings("ignore::stumpworks_conformal.CalibrationWarning")


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    return pl.DataFrame(rng.random((n, 3)).round(4), ["a", "b", "c"]), rng


def fit(tmp_path, rows, *options):
    rows.write_csv(tmp_path / "d.csv")
    line = ["fit", str(tmp_path / "d.csv"), "-o", str(tmp_path / "m.json"), "--json", *options]
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout), load(tmp_path / "m.json")


@pytest.mark.parametrize("n_steps", [1, 4, 9])
def test_the_size_follows_the_signal(n_steps):
    X, rng = table(2000)
    y = np.floor(X["a"].to_numpy() * n_steps) % 2 + rng.normal(0, 0.1, 2000)
    tree = AutoTreeRegressor(test=False).fit(X, y).model_.estimator_
    assert (tree.get_n_leaves(), tree.leaf_model) == (n_steps, "constant")


def test_noise_gets_one_rule():
    sizes = []
    for seed in range(5):
        X, rng = table(400, seed)
        sizes.append(len(AutoTreeClassifier(test=False).fit(X, rng.random(400) < 0.3).list_rules()))
    assert sizes.count(1) >= 4


def test_tiny_alike_leaves_are_merged_and_no_row_changes_its_class():
    X, y = load_iris(return_X_y=True)
    tree = RuleTreeClassifier(max_leaf_nodes=16, search="distilled").fit(X, y)
    before, sizes = tree.predict_proba(X), tree.tree_.n_samples[tree.apply(X)]
    n_leaves = tree.get_n_leaves()
    merge_alike_leaves(tree)
    after = tree.predict_proba(X)
    assert tree.get_n_leaves() < n_leaves
    assert (after.argmax(axis=1) == before.argmax(axis=1)).all()
    assert after.mean(axis=0) == pytest.approx(before.mean(axis=0))
    assert np.abs(after - before)[sizes > 30].max() < 0.02


def test_one_held_out_row_does_not_make_a_rule_certain():
    X, y = load_iris(return_X_y=True)
    for seed in range(5):
        for rule in AutoTreeClassifier(test=False, random_state=seed).fit(X, y).list_rules():
            if rule.annotations["n_calibration"] == 1 and rule.n_samples < 5:
                assert max(rule.annotations["probability"]) < 0.99


def test_linear_leaves_come_where_they_help_unless_refused(tmp_path):
    X, rng = table(600)
    rows = X.with_columns(y=5 * X["a"] - 3 * X["b"] + rng.normal(0, 0.1, 600))
    printed, model = fit(tmp_path, rows, "--target", "y")
    assert isinstance(model.estimator_.leaf_model, LinearLeaf)
    assert len(printed["rules"]) <= 2
    assert printed["test"]["scores"]["r2"] > 0.99
    _, model = fit(tmp_path, rows, "--target", "y", "--constant-leaves")
    assert model.estimator_.leaf_model == "constant"


def test_a_skewed_target_that_is_a_sum_keeps_least_squares():
    X, rng = table(800)
    X = X.with_columns(a=(5 * X["a"]).exp())
    y = (X["a"] + 30 * X["b"]).to_numpy() + rng.random(800)
    recipe = AutoTreeRegressor(test=False).fit(X, y)
    assert recipe.model_.bounds == (0, None)
    assert recipe.model_.estimator_.criterion == "squared_error"
    assert len(recipe.list_rules()) == 1


def test_a_skewed_target_gets_no_negative_bound():
    X, rng = table(1500)
    y = np.exp(3 * X["a"].to_numpy()) * rng.gamma(0.5, size=1500)
    recipe = AutoTreeRegressor(test=False).fit(X, y)
    assert recipe.model_.estimator_.criterion == "poisson"
    assert recipe.predict_interval(X).min() >= 0


@pytest.mark.parametrize(
    ("target", "cls"), [("churn", AutoTreeClassifier), ("spend", AutoTreeRegressor)]
)
def test_the_command_gives_the_estimators_model_and_wastes_no_row(tmp_path, customers, target, cls):
    X = customers.select("income", "age", "city")
    printed, saved = fit(tmp_path, X.with_columns(customers[target]), "--target", target)
    recipe = cls(n_jobs=1).fit(X, customers[target])
    assert saved.format_rules() == recipe.format_rules()
    assert printed["test"]["scores"] == pytest.approx(recipe.evaluation_.scores)
    assert recipe.rows_["training"] + recipe.rows_["calibration"] == recipe.rows_["test"] == 600
    assert sorted(recipe.evaluation_.answers.y) == sorted(customers[target])


def test_a_large_table_tests_the_saved_model():
    X, rng = table(12_000)
    recipe = AutoTreeRegressor(refine=False).fit(X, X["a"] + rng.normal(0, 0.3, 12_000))
    assert recipe.rows_ == {"training": 8300, "calibration": 2500, "test": 1200}
    assert sum(line.n for line in recipe.evaluation_.by_rule) == 1200


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_monotone_constraints_refer_to_the_positive_class(tmp_path, positive):
    X, rng = table(900)
    risk = X["a"] + np.sin(9 * X["b"]) / 3 + rng.normal(0, 0.2, 900)
    rows = X.with_columns(y=pl.Series(np.where(risk > 0.7, "bad", "good")))
    rises, falls = ("a", "b") if positive == "bad" else ("b", "a")
    options = "--positive", positive, "--increasing", rises.upper(), "--decreasing", falls
    printed, model = fit(tmp_path, rows, "--target", "y", "--min-leaf", "30", *options)
    assert min(rule["n_samples"] for rule in printed["rules"]) >= 30
    column = ["bad", "good"].index(positive)
    before = model.predict_proba(X)[:, column]
    for moved in pl.col(rises) + 0.1, pl.col(falls) - 0.1:
        assert (model.predict_proba(X.with_columns(moved))[:, column] >= before).all()
    assert np.ptp(before) > 0.5


def test_weights_reach_training_and_are_no_feature(tmp_path):
    X, rng = table(600)
    is_heavy = rng.random(600) < 0.5
    rows = X.with_columns(y=is_heavy * 10 + rng.normal(size=600), w=np.where(is_heavy, 9.0, 1.0))
    printed, model = fit(tmp_path, rows, "--target", "y", "--weight", "w", "--leaves", "1")
    assert "w" not in printed["features"]
    assert model.predict(X).mean() == pytest.approx(9, abs=0.4)


def test_a_certified_decision_is_saved_and_tested(tmp_path):
    X, rng = table(1500)
    rows = X.with_columns(y=(X["a"] + rng.normal(0, 0.2, 1500) > 0.7).cast(pl.Int8))
    printed, model = fit(tmp_path, rows, "--target", "y", "--min-recall", "0.8")
    assert model.decision_.kind == "min_recall"
    assert printed["test"]["decision"]["recall"]["share"] > 0.8


def test_it_works_as_a_scikit_learn_estimator():
    X, rng = table(300)
    y = X["a"].to_numpy() + rng.normal(0, 0.1, 300) > 0.5
    recipe = clone(AutoTreeClassifier(test=False, max_leaves=4))
    assert cross_val_score(recipe, X.to_numpy(), y, cv=2, scoring="roc_auc").min() > 0.9
    with pytest.raises(ValueError, match="both increasing and decreasing"):
        recipe.set_params(increasing="a", decreasing="a").fit(X, y)


def test_weighted_scores_equal_scikit_learns_and_their_errors_are_true():
    rng, aucs = np.random.default_rng(0), []
    for _ in range(200):
        chance, weight = rng.random(300).round(1), rng.uniform(1, 2, 300)
        y = rng.random(300) < chance
        aucs.append(score_rows(y, chance > 0.5, chance, True, weight[None])["auc"][0])
    assert aucs[-1] == pytest.approx(metrics.roc_auc_score(y, chance, sample_weight=weight))
    errors = standard_errors(y, chance > 0.5, chance, True, weight, np.arange(300))
    assert errors["auc"] == pytest.approx(np.std(aucs), rel=0.25)
    r2 = score_rows(y * 1.0, chance, None, None, weight[None])["r2"][0]
    assert r2 == pytest.approx(metrics.r2_score(y, chance, sample_weight=weight))
