"""The kit passes sound transformers, splitters and stumps, and catches each planted fault."""

import numpy as np
import pytest

from stumpworks import (
    BaseGainSplitter,
    BaseSplitter,
    BaseStump,
    BaseTransformer,
    NoSplitFoundWarning,
    RuleTreeClassifier,
)
from stumpworks.testing import CheckFailedError, check_component, list_checks, sample_data


def numbers(X):
    """Return the sample's own columns, without any category that the kit adds."""
    return X[:, :5]


class Projections(BaseTransformer):
    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.directions_ = self.generator().normal(size=(5, 4))
        return self

    def generator(self):
        return np.random.default_rng(self.random_state)

    def transform(self, X):
        return numbers(X) @ self.directions_

    def select(self, feature):
        self.directions_ = self.directions_[:, [feature]]
        return 0

    def get_state(self):
        return {"directions": self.directions_}

    def set_state(self, state):
        self.directions_ = state["directions"]
        return self


class Squares(BaseTransformer):
    def transform(self, X):
        return numbers(X) ** 2


class MeanGap(BaseGainSplitter):
    task = "regression"

    def gain(self, y, left, sample_weight=None):
        weight = np.ones(len(y)) if sample_weight is None else sample_weight
        return sum((weight @ (y * side)) ** 2 / (weight @ side) for side in (left, ~left))


class RefusesWeights(MeanGap):
    def gain(self, y, left, sample_weight=None):
        if sample_weight is not None:
            raise ValueError("This splitter takes no weights.")
        return super().gain(y, left)


class Quadrant(BaseStump):
    def fit(self, X, y, sample_weight=None):
        self.centre_ = np.average(X[:, :2], axis=0, weights=sample_weight)
        return self

    def apply(self, X):
        return (X[:, :2] > self.centre_).all(axis=1)

    def get_rule(self, float_precision=None):
        return {"textual_rule": f"beyond {self.centre_}"}

    def get_state(self):
        return {"centre": self.centre_}

    def set_state(self, state):
        self.centre_ = state["centre"]
        return self


class Unseeded(Projections):
    def generator(self):
        return np.random.default_rng()


class SeedsTheWorld(Projections):
    def generator(self):
        np.random.seed(1)  # noqa: NPY002
        return np.random


class WritesToInput(BaseTransformer):
    def transform(self, X):
        X *= 2
        return X


class ChangesItsParameter(Quadrant):
    def __init__(self, width=None):
        self.width = width

    def fit(self, X, y):
        self.width = X.shape[1]
        return super().fit(X, y)


class CentresEachBatch(BaseTransformer):
    def transform(self, X):
        return X - X.mean(axis=0)


class MeasuresFromFirstRow(Quadrant):
    def fit(self, X, y):
        self.centre_ = X[:5, :2].mean(axis=0)
        return self


class SharesStateBetweenNodes(Quadrant):
    def fit(self, X, y, cache):
        self.centre_ = cache.setdefault("centre", np.zeros(2))
        self.centre_[:] = X[:, :2].mean(axis=0)
        return self


class ForgetsState(Projections):
    def get_state(self):
        return {"directions": np.ones_like(self.directions_)}


class RoundsHiddenState(Quadrant):
    _transient = ("centre_",)

    def get_state(self):
        return {"centre": self.centre_.round()}


class KeepsALambda(Squares):
    def fit(self, X, y):
        self.square_ = lambda x: x**2
        return self


class NeedsFiveRows(Squares):
    def fit(self, X, y):
        np.partition(y, 4)
        return self


class NeedsSpread(Squares):
    def fit(self, X, y):
        np.linalg.inv(np.ptp(X[:, :1], axis=0, keepdims=True))
        return self


class IgnoresWeights(MeanGap):
    def gain(self, y, left):
        return super().gain(y, left)


class DrawsAndIgnoresWeights(Quadrant):
    def fit(self, X, y, context):
        self.centre_ = np.random.default_rng(context.seed).normal(scale=0.1, size=2)
        return self


class KeepsTheWrongFeature(Projections):
    def select(self, feature):
        return super().select(0)


class PosesAsAColumn(Squares):
    def input_column(self, feature):
        return feature


class NeverSplits(BaseSplitter):
    def fit(self, X, y):
        raise NoSplitFoundWarning


class ReturnsNumbers(Quadrant):
    def apply(self, X):
        return super().apply(X).astype(int)


@pytest.mark.parametrize(
    "sound", [Projections, Squares, MeanGap, RefusesWeights, Quadrant, RuleTreeClassifier]
)
def test_a_sound_component_passes(sound):
    check_component(sound())


@pytest.mark.parametrize(
    ("wrong", "name", "advice"),
    [
        (Unseeded, "determinism", "Two fits with one seed differ.*random_state"),
        (SeedsTheWorld, "determinism", "global generator"),
        (WritesToInput, "arguments_unchanged", "Work on a copy"),
        (ChangesItsParameter, "arguments_unchanged", "changed a parameter"),
        (CentresEachBatch, "batching", "from that row alone"),
        (MeasuresFromFirstRow, "row_order", "never by their position"),
        (SharesStateBetweenNodes, "routing_and_statistics", "rows in fit and has .* in predict"),
        (ForgetsState, "save_and_load", "get_state"),
        (RoundsHiddenState, "save_and_load", "unrounded"),
        (KeepsALambda, "pickle", "no lambda"),
        (NeedsFiveRows, "tiny_and_constant_nodes", "two rows.*NoSplitFoundWarning"),
        (NeedsSpread, "tiny_and_constant_nodes", "NoSplitFoundWarning"),
        (IgnoresWeights, "weights", "same rows repeated. Use sample_weight"),
        (DrawsAndIgnoresWeights, "weights", "however uneven"),
        (KeepsTheWrongFeature, "chosen_feature", "Return its new position"),
        (PosesAsAColumn, "chosen_feature", "Return None"),
        (NeverSplits, "splits", "finds no split"),
        (ReturnsNumbers, "splits", "one boolean a row"),
    ],
)
def test_a_planted_fault_is_caught(wrong, name, advice):
    checks = [check for check in list_checks(wrong()) if check.name == name]
    assert checks
    for check in checks:
        with pytest.raises(CheckFailedError, match=advice):
            check()


def test_all_failures_are_reported_together():
    with pytest.raises(CheckFailedError) as failure:
        check_component(KeepsALambda())
    assert "KeepsALambda/regression/tabular/pickle" in str(failure.value)
    assert "KeepsALambda/classification/tabular/save_and_load" in str(failure.value)


class Lengths(BaseTransformer):
    supported_data_types = ("basket",)

    def transform(self, X):
        return np.array([[len(basket)] for basket in X])


def test_a_new_data_type_is_checked_on_the_authors_data():
    _, y = sample_data()
    check_component(Lengths(), [["egg"] * (label + 1) for label in y], y)
    with pytest.raises(ValueError, match="no sample of 'basket' data"):
        check_component(Lengths())


def test_a_class_in_place_of_an_instance_is_refused():
    with pytest.raises(TypeError, match="an instance"):
        check_component(Squares)
