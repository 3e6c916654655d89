"""The kit passes sound scorers, and catches each planted fault."""

import numpy as np
import pytest

from stumpworks import BaseScorer
from stumpworks.testing import CheckFailedError, check_component, list_checks


class Distance(BaseScorer):
    task = "regression"

    def score(self, prediction, y):
        return abs(y - prediction)

    def invert(self, prediction, threshold):
        return prediction - threshold, prediction + threshold


class Excess(Distance):
    signed = True

    def score(self, prediction, y):
        return y - prediction

    def invert(self, prediction, threshold):
        return np.full(len(prediction), -np.inf), prediction + threshold


class Doubt(BaseScorer):
    task = "classification"

    def score(self, prediction):
        return 1 - prediction


class TooNarrow(Distance):
    def invert(self, prediction, threshold):
        return super().invert(prediction, 0.9 * threshold)


class TooWide(Distance):
    def score(self, prediction, y):
        return (y - prediction) ** 2


class Shrinks(Distance):
    def invert(self, prediction, threshold):
        return super().invert(prediction, 1 / threshold)


class ScalesByBatch(Doubt):
    def score(self, prediction):
        return (1 - prediction) / len(prediction)


class Jitters(Doubt):
    def score(self, prediction):
        return 1 - prediction + np.random.default_rng().random(prediction.shape)


class Backwards(Doubt):
    def score(self, prediction):
        return prediction


class OneColumn(Doubt):
    def score(self, prediction):
        return 1 - prediction.max(axis=1)


class InPlace(Doubt):
    def score(self, prediction):
        return np.negative(prediction, out=prediction)


class ForgetsItsScale(Doubt):
    def fit(self, estimator, X, y):
        self.scale_ = len(y)
        return self


@pytest.mark.parametrize("sound", [Distance, Excess, Doubt])
def test_a_sound_scorer_passes(sound):
    check_component(sound())


@pytest.mark.parametrize(
    ("wrong", "name", "advice"),
    [
        (TooNarrow, "coverage", "rows are covered, and .* must be"),
        (TooWide, "inverse", "score and invert disagree"),
        (Shrinks, "nesting", "narrower interval"),
        (ScalesByBatch, "batching", "learn scales in fit"),
        (ScalesByBatch, "coverage", "Score each row by itself"),
        (Jitters, "determinism", "uniforms"),
        (Backwards, "ranking", "higher for a worse fit"),
        (OneColumn, "scores", r"shape \(40, 3\)"),
        (InPlace, "scores", "Work on a copy"),
        (ForgetsItsScale, "save_and_pickle", "would lose scale_"),
    ],
)
def test_a_planted_fault_is_caught(wrong, name, advice):
    (check,) = [check for check in list_checks(wrong()) if check.name == name]
    with pytest.raises(CheckFailedError, match=advice):
        check()
