"""A plugin's task works with every other plugin, or is refused by name."""

import numpy as np
import pandas as pd
import pytest

from stumpworks import BaseTask, RuleTree
from stumpworks.testing import CheckFailedError, check_component

conformal = pytest.importorskip("stumpworks_conformal")
workbench = pytest.importorskip("stumpworks_workbench")


class Effect(BaseTask):
    """The difference between two arms' means."""

    name, side_data, degrees_of_freedom = "effect", ("treated",), 1

    def read(self, y, treated):
        return np.column_stack([y, treated])

    def statistics(self, y, weight):
        return np.hstack([(y[:, 1:] == arm) * y[:, :1] ** np.arange(3) for arm in (0, 1)])

    def estimate(self, sums):
        count, total, squares = sums.reshape(-1, 2, 3).T
        mean = total / count
        return mean[1] - mean[0], ((squares / count - mean**2) / (count - 1)).sum(axis=0)

    def score(self, left, right):
        (first, noise), (second, other) = self.estimate(left), self.estimate(right)
        return (first - second) ** 2 / (noise + other)

    def summarise(self, y, weight):
        return np.ravel(self.estimate(weight @ self.statistics(y, weight)))

    def predict(self, value):
        return value[:, 0]

    def describe(self, value):
        return f"effect <{value[0]:.0f}> with a variance of {value[1]:.2g} in this group of rows"


rng = np.random.default_rng(0)
X = pd.DataFrame(rng.random((400, 3)).round(3), columns=["age", "income", "noise"])
X["town"] = rng.choice(list("abc"), 400)
TREATED = rng.random(400) < 0.5
Y = (X.income + 3 * TREATED * (X.age > 0.5) + rng.normal(size=400)).to_numpy()


@pytest.fixture(scope="module")
def tree():
    return RuleTree(Effect(), max_leaf_nodes=2).fit(X, Y, treated=TREATED)


def test_it_passes_the_kit_and_so_every_exporter():
    check_component(Effect(), X[:150], Y[:150], treated=TREATED[:150])


@pytest.mark.parametrize(
    ("method", "wrong", "advice"),
    [
        ("score", lambda self, a, b: 100 * Effect.score(self, a, b), "chi-squared"),
        ("score", lambda self, a, b: self.estimate(a)[0] - self.estimate(b)[0], "swapped"),
        ("summarise", lambda self, y, weight: y.mean(axis=0), "repeated"),
    ],
)
def test_the_kit_finds_a_wrong_task(method, wrong, advice):
    task = type("Wrong", (Effect,), {method: wrong})()
    with pytest.raises(CheckFailedError, match=advice):
        check_component(task, X[:150], Y[:150], treated=TREATED[:150])


def test_pictures_and_the_report_use_the_tasks_words(tree):
    assert [round(rule.prediction) for rule in tree.list_rules()] == [0, 3]
    for text in (
        workbench.export_graphviz(tree),
        workbench.tree_svg(tree),
        workbench.html_report(tree),
    ):
        assert "with a variance" in text
        assert "group of rows" in text
    assert "<3>" not in workbench.html_report(tree)


def test_sql_gives_the_prediction(tree):
    assert repr(tree.list_rules()[1].prediction) in workbench.to_sql(tree)


@pytest.mark.parametrize("stump", ["oblique", ["axis", "oblique"]])
def test_other_stumps_are_judged_by_the_task(stump):
    pytest.importorskip("stumpworks_geometric")
    tree = RuleTree(Effect(), base_stumps=stump, max_depth=1).fit(X, Y, treated=TREATED)
    assert tree.feature_importances_.argmax() == 0


def test_what_cannot_serve_it_says_so(tree):
    with pytest.raises(ValueError, match=r"task Effect\(\) cannot be calibrated"):
        conformal.ConformalRegressor(RuleTree(Effect())).fit(X, Y)
    with pytest.raises(ValueError, match=r"no scores for the task Effect\(\)"):
        workbench.html_report(tree, X, Y)
    pytest.importorskip("stumpworks_search")
    with pytest.raises(ValueError, match=r"'optimal' does not serve the task Effect\(\)"):
        RuleTree(Effect(), search="optimal", max_depth=2).fit(X, Y, treated=TREATED)
