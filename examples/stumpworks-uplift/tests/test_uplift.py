import sqlite3

import numpy as np
import pytest
from scipy import stats

from stumpworks import RuleTree, load
from stumpworks.testing import parametrize_with_checks
from stumpworks_uplift.task import UpliftTask
from stumpworks_uplift.tree import UpliftTree
from stumpworks_workbench import export_graphviz, plot_tree, to_sql


@parametrize_with_checks("uplift")
def test_conformance(check):
    check()


def trial(seed, n, strength=1.0):
    """Columns 0 and 1 set the effect, column 2 only the outcome. A third of rows are treated."""
    rng = np.random.default_rng(seed)
    X, treatment = rng.random((n, 5)), rng.random(n) < 1 / 3
    effect = strength * np.select([X[:, 0] <= 0.5, X[:, 1] <= 0.5], [-1, 1], 3)
    return X, rng.normal(2 * X[:, 2] + treatment * effect, 1 + treatment / 2), treatment, effect


def simulate(model, n_trials):
    """Return the s.d. of each leaf's error over its standard error, and the 95% coverage."""
    population, _, _, effect = trial(n_trials, 20_000, strength=0.1)
    errors = []
    for seed in range(n_trials):
        X, y, treatment, _ = trial(seed, 1000, strength=0.1)
        leaves = model.fit(X, y, treatment=treatment).apply(population)
        for leaf in np.unique(leaves):
            estimate, standard_error = model.tree_.value[leaf]
            errors.append((estimate - effect[leaves == leaf].mean()) / standard_error)
    covered = np.mean(np.abs(errors) < 1.96)
    print(f"{model}: {len(errors)} leaves, s.d. {np.std(errors):.2f}, covered {covered:.1%}")
    return np.std(errors), covered


@pytest.mark.parametrize("seed", range(10))
def test_it_recovers_planted_effects(seed):
    X, y, treatment, effect = trial(seed, 8000)
    tree = UpliftTree().fit(X, y, treatment=treatment)
    assert tree.feature_importances_[:2].sum() > 0.95
    assert np.abs(tree.predict(X) - effect).mean() < 0.25


def test_the_standard_errors_are_true():
    spread, covered = simulate(UpliftTree(max_leaf_nodes=4, significance=None), 200)
    assert spread == pytest.approx(1, abs=0.08)
    assert covered == pytest.approx(0.95, abs=0.025)


def test_they_are_too_small_on_the_rows_that_chose_the_splits():
    spread, _ = simulate(RuleTree("uplift", max_leaf_nodes=4, significance=None), 50)
    assert spread > 1.5


def test_an_effect_that_is_the_same_for_all_is_seldom_split():
    trials = (trial(seed, 1000, strength=0) for seed in range(60))
    trees = (UpliftTree().fit(X, y + 2 * t, treatment=t) for X, y, t, _ in trials)
    assert sum(tree.get_n_leaves() > 1 for tree in trees) <= 6


def test_a_summary_agrees_with_welchs_test():
    _, y, treatment, _ = trial(0, 50)
    effect, error = UpliftTask().summarise(np.column_stack([y, treatment]), np.ones(50))
    assert effect == pytest.approx(y[treatment].mean() - y[~treatment].mean())
    welch = stats.ttest_ind(y[treatment], y[~treatment], equal_var=False)
    assert effect / error == pytest.approx(welch.statistic)


def test_a_constant_outcome_gives_one_leaf():
    X, _, treatment, _ = trial(0, 1000)
    tree = UpliftTree(significance=None).fit(X, 0.1 + 0.7 * treatment, treatment=treatment)
    assert tree.get_n_leaves() == 1


@pytest.mark.parametrize(
    ("treatment", "cause"),
    [
        ([0, 2] * 20, "1 for a treated row"),
        (["yes", "no"] * 20, "1 for a treated row"),
        ([[0, 1]] * 40, "one column"),
        ([1] * 40, "two controls"),
        ([0, 1], "inconsistent numbers"),
    ],
)
def test_a_bad_treatment_is_refused(treatment, cause):
    with pytest.raises(ValueError, match=cause):
        UpliftTree().fit(np.zeros((40, 1)), np.arange(40), treatment=treatment)


def test_a_failed_fit_leaves_the_model_as_it_was():
    X, y, treatment, _ = trial(0, 400)
    tree = UpliftTree().fit(X, y, treatment=treatment)
    before = tree.format_rules()
    growing = np.random.default_rng(0).permutation(400) % 2 == 0
    with pytest.raises(ValueError, match="two treated rows"):
        tree.fit(X, y, treatment=treatment & growing)
    assert tree.format_rules() == before


def test_it_prints_saves_draws_and_exports(tmp_path):
    X, y, treatment, _ = trial(0, 2000)
    fitted = UpliftTree().fit(X, y, treatment=treatment)
    fitted.save(tmp_path / "tree.json")
    tree = load(tmp_path / "tree.json")
    drawn = " ".join(" ".join(text.get_text() for text in plot_tree(tree).axes[0].texts).split())
    effect, error = fitted.predict_value(X)[0]
    for text in tree.format_rules(), export_graphviz(tree), drawn:
        assert f"effect {effect:+.3g} (s.e. {error:.2g})" in text
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (X_0, X_1, X_2, X_3, X_4)")
    database.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", X.tolist())
    rows = database.execute(to_sql(tree, table="t", dialect="sqlite"))
    assert [row[0] for row in rows] == pytest.approx(fitted.predict(X))
