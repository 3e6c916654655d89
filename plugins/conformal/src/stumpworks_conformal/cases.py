"""The reference cases. Between them they save every scorer, model and scheme."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.testing import ReferenceCase, sample_case
from stumpworks_conformal.arrays import SplitConformal, SplitConformalClassifier
from stumpworks_conformal.models.adaptive import AdaptiveConformal
from stumpworks_conformal.models.classifier import ConformalClassifier
from stumpworks_conformal.models.regressor import ConformalRegressor


def _intervals(scorer: str, **options: Any) -> ReferenceCase:
    tree = RuleTreeRegressor(max_depth=1, min_samples_leaf=4)
    model = ConformalRegressor(tree, alpha=0.25, scorer=scorer, calibration_size=0.5, **options)
    case = sample_case(model)
    return replace(case, y=np.round(case.y + 5, 3))


def _sets(scorer: str, **options: Any) -> ReferenceCase:
    tree = RuleTreeClassifier(max_leaf_nodes=3, min_samples_leaf=4)
    model = ConformalClassifier(tree, alpha=0.4, scorer=scorer, calibration_size=0.5, **options)
    return sample_case(model)


absolute = partial(_intervals, "absolute", cv=2)
signed = partial(_intervals, "signed", bounds=(0, 11))
normalised = partial(_intervals, "normalised", groups=None)
quantile = partial(_intervals, "quantile", groups=None)
relative = partial(_intervals, "relative")
gamma = partial(_intervals, "gamma")
lac = partial(_sets, "lac")
margin = partial(_sets, "margin", tie_break="distance", never_empty=True)
aps = partial(_sets, "aps", groups="class")
raps = partial(_sets, "raps", cv=2)
top_k = partial(_sets, "top-k")
cost = partial(_sets, "lac", probability="leaf", positive=2, cost=3)
referral = partial(_sets, "lac", probability="venn-abers", max_error=0.7, confidence=0.6)


def per_leaf() -> ReferenceCase:
    """Return the default mode, on a tree with both pooled leaves and a leaf of its own."""
    X = np.arange(100.0)[:, None]
    y = np.round(np.digitize(X[:, 0], [40, 50, 75]) * 9 + np.sin(X[:, 0]) * (1 + X[:, 0] / 30), 1)
    model = ConformalRegressor(RuleTreeRegressor(max_leaf_nodes=4), alpha=0.7, calibration_size=0.5)
    return ReferenceCase(model, X, y, X[::9])


def adaptive() -> ReferenceCase:
    """Return a stream that has seen some shifted outcomes."""

    def fit(model: AdaptiveConformal, X: np.ndarray, y: np.ndarray) -> AdaptiveConformal:
        return model.fit(X, y).update(X[:6], y[:6] + 2)

    case = _intervals("absolute")
    stream = AdaptiveConformal(case.model, gamma=0.02)
    return replace(case, model=stream, fit=fit, methods=["predict_interval"])


def split_regressor() -> ReferenceCase:
    """Return intervals from arrays."""
    predictions = np.arange(20.0)
    return ReferenceCase(
        SplitConformal(), predictions, np.round(predictions + np.sin(predictions), 2)
    )


def split_classifier() -> ReferenceCase:
    """Return sets from arrays."""
    first = np.arange(1, 21) / 20
    labels = (first + np.sin(np.arange(20)) / 3 < 0.5).astype(int)
    return ReferenceCase(SplitConformalClassifier(), np.round(np.c_[first, 1 - first], 2), labels)
