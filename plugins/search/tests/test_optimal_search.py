"""The optimal search as its users meet it: inputs, stopping, reports and refusals."""

import _thread
import threading
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from stumpworks import ClassificationSplitter, RuleTreeClassifier, RuleTreeRegressor, Stump, load
from stumpworks_search import OptimalSearch
from stumpworks_search.optimal import clock, orderings, run, solver

IRIS = load_iris(return_X_y=True)


class OwnSplitter(ClassificationSplitter):
    pass


def noisy_table(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=rows)


@pytest.fixture(scope="module", autouse=True)
def _compiled():
    X, y = noisy_table(200, 3)
    RuleTreeRegressor(max_depth=3, search="optimal").fit(X, y)
    RuleTreeClassifier(max_depth=3, search="optimal").fit(X, y > 0)


def test_it_finds_a_parity_that_greedy_splits_miss():
    X = np.random.default_rng(0).random((300, 6))
    y = (X[:, :3] > 0.5).sum(axis=1) % 2
    tree = RuleTreeClassifier(max_depth=3, search="optimal").fit(X, y)
    assert tree.score(X, y) == 1 > RuleTreeClassifier(max_depth=3).fit(X, y).score(X, y)


def test_a_deep_limit_ends_at_a_tree_without_errors():
    tree = RuleTreeClassifier(max_depth=40, search="optimal").fit(*IRIS)
    assert tree.search_["proved"]
    assert not tree.search_["timed_out"]
    assert tree.score(*IRIS) == 1


def test_the_report_is_saved(tmp_path):
    tree = RuleTreeClassifier(max_depth=2, search=OptimalSearch(time_limit=None)).fit(*IRIS)
    tree.save(tmp_path / "tree.json")
    assert load(tmp_path / "tree.json").search_ == tree.search_
    assert tree.search_ == {
        "proved": True,
        "objective": pytest.approx(6 / 150),
        "lower_bound": pytest.approx(6 / 150),
        "gap": 0,
        "timed_out": False,
        "restricted_columns": [],
    }


def test_a_refined_tree_claims_no_proof():
    tree = RuleTreeClassifier(max_depth=2, search="optimal", refine=True).fit(*IRIS)
    assert not tree.search_


def test_weights_are_repeats_and_class_weights_are_weights():
    X, y = noisy_table(60, 3)
    y, weight = (y > 1) * 1, np.arange(60) % 3
    tree = RuleTreeClassifier(max_depth=2, search="optimal")
    weighted = tree.fit(X, y, weight * (1 + 4 * y)).search_["objective"]
    tree.set_params(class_weight={0: 1, 1: 5}).fit(X.repeat(weight, axis=0), y.repeat(weight))
    assert tree.search_["objective"] == pytest.approx(weighted)


@pytest.mark.parametrize(("scale", "shift"), [(1e-40, 0), (1e40, 0), (1, 1e8)])
def test_units_do_not_matter(scale, shift):
    X, y = noisy_table(80, 3)
    tree = RuleTreeRegressor(max_depth=2, search="optimal")
    leaves = tree.fit(X, y).apply(X)
    assert (tree.fit(X, y * scale + shift, np.full(80, scale)).apply(X) == leaves).all()


def test_axis_features():
    tree = RuleTreeClassifier(max_depth=3, search="optimal", axis_features=[0, 1]).fit(*IRIS)
    alone = RuleTreeClassifier(max_depth=3, search="optimal").fit(IRIS[0][:, :2], IRIS[1])
    assert not tree.feature_importances_[2:].any()
    assert tree.search_ == alone.search_


def test_dates_text_and_identifiers():
    rng = np.random.default_rng(0)
    days, has_mail = rng.integers(100, size=200), rng.random(200) < 0.5
    X = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"),
            "town": rng.choice(list("abcde"), 200),
            "mail": np.where(has_mail, [f"user{i}" for i in range(200)], None),
            "empty": np.nan,
        }
    )
    y = np.where(has_mail, days > 40, X["town"].isin(["a", "d"]))
    tree = RuleTreeClassifier(max_depth=2, search="optimal").fit(X, y)
    assert tree.score(X, y) == 1
    assert "user" not in str(tree.list_rules())


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_category_of_many_levels_is_proved_only_with_all_subsets(n_classes):
    rng = np.random.default_rng(0)
    codes = rng.integers(10, size=400)
    X = pd.DataFrame({"job": codes.astype(str), "age": rng.integers(9, size=400)})
    y = (codes * 7 + (X["age"] > 3) + (rng.random(400) < 0.2)) % n_classes
    some, every = (
        RuleTreeClassifier(max_depth=2, search=OptimalSearch(max_levels=most)).fit(X, y)
        for most in (8, 10)
    )
    assert (some.search_["proved"], some.search_["restricted_columns"]) == (False, ["job"])
    assert (every.search_["proved"], every.search_["restricted_columns"]) == (True, [])
    one_hot = pd.get_dummies(X)
    encoded = RuleTreeClassifier(max_depth=2, search="optimal").fit(one_hot, y).score(one_hot, y)
    assert encoded <= some.score(X, y) <= every.score(X, y)
    assert some.search_["objective"] == pytest.approx(1 - some.score(X, y))


@pytest.mark.parametrize("model", [RuleTreeClassifier, RuleTreeRegressor])
@pytest.mark.parametrize(
    ("size", "seconds"),
    [({"max_depth": 2}, 0), ({"max_depth": 5}, 0.5), ({"max_leaf_nodes": 12, "n_jobs": 2}, 0.5)],
)
def test_stopped_early_it_is_no_worse_than_lookahead(model, size, seconds):
    X, y = noisy_table(3000, 12)
    y = y > 0 if model is RuleTreeClassifier else y
    start = time.monotonic()
    with pytest.warns(ConvergenceWarning, match="time limit"):
        tree = model(search=OptimalSearch(seconds), **size).fit(X, y)
    assert time.monotonic() - start < seconds + 5
    assert tree.score(X, y) >= model(search="lookahead", **size).fit(X, y).score(X, y) - 1e-12
    assert tree.search_["objective"] == pytest.approx(np.mean((tree.predict(X) * 1.0 - y) ** 2))
    assert tree.search_["timed_out"]
    assert not tree.search_["proved"]
    assert tree.get_n_leaves() <= size.get("max_leaf_nodes", 32)
    assert tree.get_depth() <= size.get("max_depth", 11)


@pytest.mark.filterwarnings("ignore:search='optimal' reached")
def test_the_bound_rises_to_the_optimum_from_below(monkeypatch):
    X, y = noisy_table(150, 4)
    tree = RuleTreeRegressor(max_depth=3, search="optimal")
    least, bisect, bounds = tree.fit(X, y).search_["objective"], solver.Solver._bisect, []
    for last_round in range(5):

        def until_the_round(self, pairs, cuts, stage, interval, last_round=last_round):
            self.stop[0] = stage[1] > last_round
            return bisect(self, pairs, cuts, stage, interval)

        monkeypatch.setattr(solver.Solver, "_bisect", until_the_round)
        report = tree.fit(X, y).search_
        assert report["lower_bound"] <= least * (1 + 1e-9) <= report["objective"] * (1 + 2e-9)
        assert report["gap"] == pytest.approx(1 - report["lower_bound"] / report["objective"])
        bounds.append(report["lower_bound"])
    assert bounds == sorted(bounds)
    assert bounds[0] > 0
    assert bounds[-1] > 0.8 * least


@pytest.mark.filterwarnings("ignore:search='optimal' reached")
@pytest.mark.parametrize("verbose", [True, False, None])
def test_progress(capsys, monkeypatch, verbose):
    monkeypatch.setattr(clock, "_SECONDS_BETWEEN_LINES", 0.05)
    search = OptimalSearch(time_limit=1, verbose=verbose)
    RuleTreeRegressor(max_depth=5, search=search).fit(*noisy_table(500, 8))
    lines = capsys.readouterr().err.splitlines()
    assert len(lines) > 1 if verbose else not lines
    assert all("lower bound" in line for line in lines)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_every_thread(n_jobs):
    tree = RuleTreeRegressor(max_depth=6, search="optimal", n_jobs=n_jobs)
    before, timer, start = (
        threading.active_count(),
        threading.Timer(1, _thread.interrupt_main),
        time.monotonic(),
    )
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        tree.fit(*noisy_table(1000, 10))
    timer.join()
    assert time.monotonic() - start < 6
    assert threading.active_count() == before
    assert not hasattr(tree, "tree_")


@pytest.mark.parametrize(
    ("params", "name"),
    [
        ({"criterion": "poisson"}, "poisson"),
        ({"criterion": "absolute_error"}, "absolute_error"),
        ({"max_features": 2}, "max_features"),
        ({"max_bins": 16}, "max_bins"),
        ({"min_impurity_decrease": 0.1}, "min_impurity_decrease"),
        ({"monotonic_cst": [1, 0, 0, 0]}, "monotonic_cst"),
        ({"max_depth": None}, "max_depth, max_leaf_nodes or ccp_alpha"),
        ({"search": OptimalSearch(time_limit=-1)}, "time_limit"),
        ({"search": OptimalSearch(time_limit=np.nan)}, "time_limit"),
        ({"search": OptimalSearch(max_levels=13)}, "max_levels"),
        ({"search": OptimalSearch(verbose="yes")}, "verbose"),
    ],
)
def test_refusals(params, name):
    with pytest.raises(ValueError, match=name):
        RuleTreeRegressor(max_depth=2, search="optimal").set_params(**params).fit(*IRIS)


def test_refused_problems(monkeypatch):
    (X, y), tree = IRIS, RuleTreeClassifier(max_depth=2, search="optimal")
    with pytest.raises(ValueError, match="several targets"):
        tree.fit(X, np.column_stack([y, y]))
    monkeypatch.setattr(orderings, "_MOST_VALUES", 599)
    with pytest.raises(ValueError, match="at most 599 values"):
        tree.fit(X, y)
    with pytest.raises(ValueError, match="only the axis stump"):
        tree.set_params(base_stumps=["axis", Stump(None, OwnSplitter())]).fit(X, y)


@pytest.mark.parametrize("n_low", [3, 5, 7])
@pytest.mark.parametrize("weight", [None, np.linspace(0.1, 3, 10)])
def test_a_split_reads_and_routes_as_a_greedy_one(n_low, weight):
    X, y = np.sqrt(np.arange(10.0))[:, None], np.arange(10) >= n_low
    greedy, optimal = (
        RuleTreeClassifier(max_depth=1, search=search).fit(X, y, weight)
        for search in ("greedy", "optimal")
    )
    assert optimal.list_rules() == greedy.list_rules()
    assert optimal.predict([[np.nan]]) == greedy.predict([[np.nan]])


def test_compiling_does_not_count_against_the_time_limit(monkeypatch):
    compile_kernels, hours = run.Run.compile, [0]

    def for_an_hour(self):
        with global_compiler_lock:
            hours[0] += 1
        compile_kernels(self)

    def now():
        return time.monotonic() + 3600 * hours[0]

    monkeypatch.setattr(clock, "time", SimpleNamespace(monotonic=now))
    monkeypatch.setattr(event, "timer", now)
    monkeypatch.setattr(run.Run, "compile", for_an_hour)
    tree = RuleTreeRegressor(max_depth=3, search="optimal").fit(*noisy_table(150, 4))
    assert tree.search_["proved"]
