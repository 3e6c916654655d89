import sqlite3

import numpy as np
import pytest
from scipy import stats
from sklearn.model_selection import cross_val_score

from stumpworks import RuleTree, load
from stumpworks.testing import parametrize_with_checks
from stumpworks_survival.task import SurvivalTask
from stumpworks_survival.tree import SurvivalTree
from stumpworks_workbench import export_graphviz, plot_tree, to_sql


@parametrize_with_checks("survival")
def test_conformance(check):
    check()


def planted(seed, n=400):
    """Column 0 doubles the hazard, column 1 changes only the censoring, and eight are noise."""
    rng = np.random.default_rng(seed)
    X = rng.random((n, 10))
    time = rng.exponential(np.where(X[:, 0] > 0.5, 50, 100))
    end = rng.exponential(np.where(X[:, 1] > 0.5, 60, 600))
    return X, np.column_stack([np.ceil(np.minimum(time, end)), time <= end])


def censored(y):
    return stats.CensoredData.right_censored(y[:, 0], y[:, 1] == 0)


def score(task, y, left):
    rows = task.statistics(y, np.ones(len(y)))
    return task.score(rows[left].sum(axis=0)[None], rows[~left].sum(axis=0)[None])[0]


@pytest.mark.parametrize("seed", range(5))
def test_the_score_is_the_log_rank_statistic(seed):
    X, y = planted(seed)
    for left in (X < 0.4).T:
        expected = stats.logrank(censored(y[left]), censored(y[~left])).statistic ** 2
        assert score(SurvivalTask(), y, left) == pytest.approx(expected)


def test_rounded_times_give_nearly_the_same_statistic():
    X, y = planted(0, n=2000)
    exact, rounded = (score(SurvivalTask(k), y, X[:, 0] < 0.5) for k in (2000, 50))
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=0.05)


def test_the_root_is_the_best_of_all_splits():
    X, y = planted(0, n=80)
    sides = [column <= value for column in X.T for value in np.sort(column)[19:-20]]
    left = SurvivalTree(max_depth=1, significance=None).fit(X, y).apply(X) == 1
    best = max(score(SurvivalTask(), y, side) for side in sides)
    assert score(SurvivalTask(), y, left) == pytest.approx(best)


def test_each_leaf_holds_its_kaplan_meier_curve():
    X, y = planted(0)
    tree = SurvivalTree(max_leaf_nodes=5, significance=None).fit(X, y)
    days = np.arange(y[y[:, 1] == 1, 0].max())
    for leaf in np.unique(tree.apply(X)):
        rows = tree.apply(X) == leaf
        curve = stats.ecdf(censored(y[rows])).sf.evaluate
        assert tree.predict_survival(X[rows], days)[0] == pytest.approx(curve(days))
        assert tree.predict(X[rows])[0] == pytest.approx(1 - curve(tree.task_.times_).mean())


@pytest.mark.parametrize("seed", range(10))
def test_the_root_takes_no_noise_column(seed):
    tree = SurvivalTree(max_depth=1, significance=None).fit(*planted(seed))
    assert tree.feature_importances_[0] == 1


def test_noise_alone_is_seldom_split():
    trees = (SurvivalTree().fit(X[:, 1:], y) for X, y in map(planted, range(60)))
    assert sum(tree.get_n_leaves() > 1 for tree in trees) <= 6


def test_concordance_counts_only_comparable_pairs():
    X, y = planted(0)
    tree = SurvivalTree(max_depth=1).fit(X, y)
    short, long = X[X[:, 0].argmax()], X[X[:, 0].argmin()]
    # The first event has three pairs (right, right and tied), and the second one (wrong).
    assert tree.score([short, long, long, short], [[1, 1], [1, 0], [2, 1], [3, 0]]) == 2.5 / 4
    assert cross_val_score(tree, X, y).mean() > 0.55


def test_records_are_read_as_event_and_time():
    X, y = planted(0)
    records = np.rec.fromarrays([y[:, 1] == 1, y[:, 0]], names="died,days")
    assert RuleTree("survival").fit(X, records).format_rules() == (
        SurvivalTree().fit(X, y).format_rules()
    )


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([3, 4], "two columns"),
        ([[1, 3], [0, 4]], "1 for an event"),
        ([[-1, 1], [4, 1]], "negative"),
        ([[np.nan, 1], [4, 1]], "missing"),
        ([[3, 0], [4, 0]], "Every row is censored"),
    ],
)
def test_a_bad_target_is_refused(y, cause):
    with pytest.raises(ValueError, match=cause):
        SurvivalTree().fit([[0], [1]], y)


def test_it_prints_saves_draws_and_exports(tmp_path):
    X, y = np.arange(40.0)[:, None], [[k + 1, 1] for k in range(20)] + [[30, 0]] * 20
    SurvivalTree(max_depth=1).fit(X, y).save(tmp_path / "tree.json")
    tree = load(tmp_path / "tree.json")
    assert tree.predict_survival(X[[0, -1]], [0, 5]) == pytest.approx(np.array([[1, 0.75], [1, 1]]))
    drawn = " ".join(" ".join(text.get_text() for text in plot_tree(tree).axes[0].texts).split())
    for text in tree.format_rules(), export_graphviz(tree), drawn:
        assert "median survival 10, risk 0.5" in text
        assert "median survival not reached, risk 0.00" in text
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE t (X_0)")
    database.executemany("INSERT INTO t VALUES (?)", X.tolist())
    rows = database.execute(to_sql(tree, table="t", dialect="sqlite"))
    assert [row[0] for row in rows] == pytest.approx([0.525] * 20 + [0] * 20)
