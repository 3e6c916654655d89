import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import QuantileRegressor, Ridge
from sklearn.neighbors import KNeighborsRegressor

from stumpworks import MODEL_TYPE_REG, BaseScorer, RuleTreeRegressor, load
from stumpworks_conformal import (
    AbsoluteScorer,
    APSScorer,
    ConformalClassifier,
    ConformalRegressor,
    MarginScorer,
    NormalisedScorer,
    QuantileScorer,
    RAPSScorer,
    SplitConformal,
    TopKScorer,
)


class LogRatio(BaseScorer):
    task, signed = MODEL_TYPE_REG, True

    def score(self, prediction, y):
        return np.log(y / prediction)

    def invert(self, prediction, threshold):
        return np.full(len(prediction), -np.inf), prediction * np.exp(threshold)


class Squared(BaseScorer):
    task = MODEL_TYPE_REG

    def score(self, prediction, y):
        return (y - prediction) ** 2

    def invert(self, prediction, threshold):
        return prediction - np.sqrt(threshold), prediction + np.sqrt(threshold)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.integers(0, 4), min_size=2, max_size=40).filter(any))
def test_class_scores_match_their_definitions(counts):
    p = np.array(counts) / sum(counts)
    above = np.array([p[p > own].sum() for own in p])
    ranks = np.array([1 + (p > own).sum() for own in p])
    for scorer, expected in (
        (APSScorer(), above),
        (RAPSScorer(0.3, 2), above + 0.3 * np.maximum(ranks - 2, 0)),
        (TopKScorer(), ranks),
        (MarginScorer(), [np.delete(p, k).max() - p[k] for k in range(len(p))]),
    ):
        np.testing.assert_allclose(scorer.score(p[None])[0], expected, atol=1e-12)
    np.testing.assert_allclose(APSScorer().score(p[None], np.array([0.25]))[0], above + p / 4)


@pytest.mark.parametrize("scorer", ["lac", "margin", "aps", "raps", "top-k"])
def test_a_certain_row_gets_one_class(scorer, echo_classes, rng):
    y = np.arange(19) % 3
    X, certain = np.eye(3)[y], [[1, 0, 0]]
    model = ConformalClassifier(echo_classes(y), scorer=scorer)
    assert model.calibrate(X, y).predict_set(certain).tolist() == [[True, False, False]]
    model.calibrate(X, y, uniforms=rng.random(19))
    assert not model.predict_set(certain * 50, uniforms=rng.random(50))[:, 1:].any()
    y[:2] = 2
    assert model.calibrate(X, y).predict_set(certain).all()


@pytest.mark.parametrize(
    "scorer", ["absolute", "signed", "relative", "gamma", LogRatio(), Squared()]
)
def test_rounding_never_drops_a_value_that_ties_with_the_threshold(scorer, rng):
    for prediction, y in rng.uniform(0.01, 9, size=(150, 2)).round(2):
        model = SplitConformal(scorer).calibrate([prediction] * 3, [y] * 3)
        low, high = model.predict_interval(prediction, 0.5)
        assert low <= y <= high
        assert min(y - low, high - y) < 1e-12


@pytest.mark.parametrize("cv", [None, 4])
def test_a_strangers_scorer_works_in_any_scheme_and_is_saved(cv, numbers, tmp_path):
    X, y = numbers(200)
    squared, absolute = (
        ConformalRegressor(RuleTreeRegressor(max_depth=2), scorer=scorer, cv=cv).fit(X, y)
        for scorer in (Squared(), AbsoluteScorer())
    )
    squared.save(tmp_path / "model.json")
    restored = load(tmp_path / "model.json", trusted=[Squared])
    assert np.array_equal(restored.predict_interval(X), squared.predict_interval(X))
    # Each rounds up on a grid of its own scores.
    np.testing.assert_allclose(
        restored.predict_interval(X), absolute.predict_interval(X), atol=0.01
    )


def test_a_scorer_whose_inverse_is_wrong_is_refused():
    class Forgetful(Squared):
        def invert(self, prediction, threshold):
            return prediction - threshold, prediction + threshold

    with pytest.raises(ValueError, match="does not undo"):
        SplitConformal(Forgetful()).calibrate([0], [0.5])


@pytest.mark.parametrize(
    ("estimator", "scorer"),
    [
        (RuleTreeRegressor(max_leaf_nodes=8), "normalised"),
        (RuleTreeRegressor(max_leaf_nodes=8), "quantile"),
        (Ridge(), "normalised"),
        (Ridge(), "quantile"),
        (Ridge(), NormalisedScorer(KNeighborsRegressor(40))),
        (Ridge(), QuantileScorer(*(QuantileRegressor(quantile=q, alpha=0) for q in (0.05, 0.95)))),
    ],
)
def test_learned_scorers_widen_the_hard_rows(estimator, scorer, numbers):
    model = ConformalRegressor(estimator, scorer=scorer, groups=None).fit(*numbers(800))
    X, y = numbers(1000)
    easy, hard = model.coverage_table(X, y, by=X[:, 0] > 0.5)
    assert hard.size > 1.25 * easy.size
    assert min(easy.coverage, hard.coverage) > 0.8


def test_leaf_quantiles_are_those_of_the_training_rows(numbers):
    X, y = numbers(300)
    tree = RuleTreeRegressor(max_depth=1).fit(X, y)
    bands = QuantileScorer().fit(tree, X, y, alpha=0.2).predict(tree, X)
    expected = np.quantile(y[tree.apply(X) == tree.apply(X[:1])], [0.1, 0.9])
    np.testing.assert_allclose(bands[0], expected)


@pytest.mark.parametrize("scorer", ["normalised", "quantile"])
def test_a_fitted_model_needs_leaves_or_fitted_helpers(scorer, numbers):
    with pytest.raises(ValueError, match="needs a tree, or the training rows"):
        ConformalRegressor(Ridge().fit(*numbers(20)), scorer=scorer).calibrate(*numbers(20))


def test_quantiles_that_are_too_wide_shrink_but_never_cross():
    model = SplitConformal("quantile").calibrate([[-5, 5]] * 9, np.ones(9))
    assert model.predict_interval([[-5, 5], [0, 2]]).tolist() == [[-1, 1], [1, 1]]
