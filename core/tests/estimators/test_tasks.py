import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import CensoredData, logrank

from stumpworks import (
    BaseTask,
    PluginError,
    RuleTree,
    RuleTreeClassifier,
    RuleTreeRegressor,
    Stump,
)
from stumpworks.base.target import CRITERIA
from stumpworks.engine.kernels.layout import ABSOLUTE, LOGARITHMIC, SQUARED
from stumpworks.testing import ReferenceCase
from stumpworks.testing.reference.files import Snapshot, encode_inputs
from stumpworks.toolkit import model_digest


class Hazard(BaseTask):
    """Censored times: log-rank splits, and each node's events for a unit of time."""

    name, side_data, degrees_of_freedom = "hazard", ("event",), 1

    def read(self, y, event):
        return np.column_stack([y, event])

    def statistics(self, y, weight):
        times = np.unique(y[y[:, 1] == 1, 0])
        return np.hstack([y[:, :1] >= times, (y[:, :1] == times) * y[:, 1:]])

    def score(self, left, right):
        (risk_left, died_left), (risk, died) = np.hsplit(left, 2), np.hsplit(left + right, 2)
        share = risk_left / risk
        variance = died * share * (1 - share) * (risk - died) / np.maximum(risk - 1, 1)
        return (died_left - died * share).sum(axis=1) ** 2 / variance.sum(axis=1)

    def summarise(self, y, weight):
        time, events = weight @ y
        return events / time, events

    def predict(self, value):
        return value[:, 0]

    def describe(self, value):
        return f"hazard {value[0]:.1f}, {value[1]:g} events"


class GeneralAxis(Stump):
    pass


def censored(seed, n=300, effect=1.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((n, 4)), columns=["dose", "a", "b", "follow_up"])
    X["clinic"] = rng.integers(40, size=n).astype(str)
    time = rng.exponential(np.exp(-effect * (X.dose > 0.5)))
    stop = rng.exponential(0.2 + 4 * X.follow_up)  # It moves the mean time, but not the hazard.
    return X, np.minimum(time, stop).round(2) + 0.01, time <= stop


@pytest.fixture(scope="module")
def fitted():
    X, time, event = censored(0)
    return RuleTree(Hazard(), max_leaf_nodes=3, significance=None).fit(X, time, event=event)


@pytest.mark.parametrize("seed", range(10))
def test_the_tasks_score_finds_the_signal(seed):
    X, time, event = censored(seed)
    tree = RuleTree(Hazard(), max_depth=1).fit(X, time, event=event)
    assert tree.get_rules()["feature_name"] == "dose"
    left = tree.apply(X) == 1
    sides = (CensoredData.right_censored(time[m], ~event[m]) for m in (left, ~left))
    assert tree.tree_.gains()[0] == pytest.approx(logrank(*sides).statistic ** 2)


def test_noise_is_seldom_split():
    samples = (censored(seed, effect=0) for seed in range(60))
    assert sum(RuleTree(Hazard()).fit(X, y, event=e).get_depth() > 0 for X, y, e in samples) <= 6


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.booleans(), st.integers(1, 4))
def test_the_split_is_the_best_of_all(seed, is_category, least):
    rng = np.random.default_rng(seed)
    x, y, weight = rng.choice([0, 1, 2, 3, 4, np.nan], 24), rng.random(24), rng.integers(1, 4, 24)
    subsets = [s for k in range(6) for s in itertools.combinations(range(5), k)]
    masks = [np.isin(x, s) for s in subsets] if is_category else [x <= t for t in range(5)]

    def loss(left):
        return sum(weight[m] @ (y[m] - np.average(y[m], weights=weight[m])) ** 2 for m in left)

    masks += [mask | np.isnan(x) for mask in masks]
    best = min(loss([m, ~m]) for m in masks if least <= m.sum() <= 24 - least)
    categories = [0] if is_category else None
    tree = RuleTree(
        BaseTask(), max_depth=1, min_samples_leaf=least, categorical_features=categories
    )
    assert weight @ (y - tree.fit(x[:, None], y, weight).predict(x[:, None])) ** 2 == pytest.approx(
        best
    )


@pytest.mark.parametrize("stump", [None, GeneralAxis()])
@pytest.mark.parametrize("task", [BaseTask(), "regression"])
def test_least_squares_gives_the_regressors_tree(task, stump):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y, limits = X[:, 1] * X[:, 2] + X[:, 0], {"max_leaf_nodes": 6, "min_samples_leaf": 5}
    tree = RuleTree(task, base_stumps=stump, **limits).fit(X, y)
    plain = RuleTreeRegressor(**limits).fit(X, y)
    assert tree.format_rules() == plain.format_rules()
    np.testing.assert_allclose(tree.feature_importances_, plain.feature_importances_)


def test_many_levels_are_grouped_but_do_not_win_by_chance():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(600), "id": rng.integers(60, size=600).astype(str)})
    tree, is_even = RuleTree(BaseTask(), max_depth=1), X.id.astype(int) % 2 == 0
    assert tree.fit(X, is_even * 1.0).predict(X).tolist() == is_even.tolist()
    assert tree.fit(X, 0.35 * (X.x > 0.5) + rng.normal(size=600)).root.conditions[0].feature == "x"


def test_classification_is_a_task_too():
    X, y = [[1], [2], [8], [9]], ["a", "a", "b", "b"]
    tree = RuleTree("classification", min_samples_leaf=1).fit(X, y)
    assert RuleTree.from_dict(tree.to_dict()).predict(X).tolist() == y
    assert tree.format_rules() == RuleTreeClassifier().fit(X, y).format_rules()


def test_weights_repeat_rows_and_fractions_have_no_scale():
    (X, time, event), tree = censored(1), RuleTree(Hazard(), max_depth=1, min_samples_leaf=1)
    X, weight = X[["dose", "a"]], np.arange(300) % 3
    rows = np.repeat(np.arange(300), weight)
    repeated = tree.fit(X.iloc[rows], time[rows], event=event[rows]).predict(X)
    np.testing.assert_allclose(tree.fit(X, time, weight, event=event).predict(X), repeated)
    plain = tree.fit(X, time, event=event).predict(X)
    np.testing.assert_allclose(tree.fit(X, time, 1e-3, event=event).predict(X), plain)


def test_the_task_words_and_predicts_its_leaves(fitted):
    X, time, event = censored(0)
    for rule in fitted.list_rules():
        rows = fitted.apply(X) == rule.leaf
        hazard, events = event[rows].sum() / time[rows].sum(), event[rows].sum()
        assert rule.description == f"hazard {hazard:.1f}, {events} events"
        assert f"output: {rule.description}  ({rows.sum()} rows)" in fitted.format_rules()
        np.testing.assert_allclose(fitted.predict_value(X[rows])[0], [hazard, events])
    prediction, bias, parts = fitted.local_interpretation(X)
    np.testing.assert_allclose([prediction, bias + parts.sum(axis=1)], [fitted.predict(X)] * 2)


def test_a_task_is_saved(fitted):
    loaded = RuleTree.from_dict(fitted.to_dict(), [Hazard])
    assert loaded.list_rules() == fitted.list_rules()
    assert model_digest(loaded) == model_digest(fitted)


def test_held_out_rows_give_honest_leaves():
    (X, time, event), (X2, time2, event2) = censored(0), censored(1)
    tree = RuleTree(Hazard(), max_depth=1).fit(X, time, event=event)
    left = tree.update_statistics(X2, time2, event=event2).apply(X2) == 1
    assert tree.root.left.prediction == pytest.approx(event2[left].sum() / time2[left].sum())


def test_a_reference_file_holds_a_record_array():
    y = np.array([(True, 1.5), (False, 2.0)], [("event", bool), ("time", float)])
    case = ReferenceCase(None, [[0], [1]], y)
    restored = Snapshot(encode_inputs(case), {}, {}).restore(case)
    np.testing.assert_array_equal(restored.y, y, strict=True)


def test_faults_are_named(fitted):
    X, time, event = censored(0)
    assert not hasattr(fitted, "partial_fit")
    with pytest.raises(TypeError, match="event"):
        RuleTree(Hazard()).fit(X, time)
    with pytest.raises(TypeError, match="'evnet'"):
        RuleTree(Hazard()).fit(X, time, evnet=event)
    with pytest.raises(ValueError, match=r"event has the shape \(5,\)"):
        RuleTree(Hazard()).fit(X, time, event=event[:5])
    with pytest.raises(PluginError, match="no task named 'ranking'"):
        RuleTree("ranking").fit(X, time)


@pytest.mark.parametrize("cls", [RuleTree, RuleTreeClassifier, RuleTreeRegressor])
def test_help_lists_every_parameter(cls):
    assert [name for name in cls().get_params() if f"\n{name} : " not in cls.__doc__] == []


def test_the_criteria_have_the_kernels_numbers():
    assert list(CRITERIA["classification"].values()) == [SQUARED, LOGARITHMIC, LOGARITHMIC]
    assert list(CRITERIA["regression"].values()) == [SQUARED, ABSOLUTE, LOGARITHMIC]
