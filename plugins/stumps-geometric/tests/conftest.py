import numpy as np
import pandas as pd
import pytest

from stumpworks import RuleTreeClassifier, RuleTreeRegressor

STUMPS = [
    "oblique",
    "householder",
    "bivariate",
    "pivot",
    "multi-pivot",
    "oblique-pivot",
    "multi-oblique-pivot",
    "partial-pivot",
    "partial-proximity",
]


@pytest.fixture(params=STUMPS)
def stump(request):
    return request.param


@pytest.fixture(params=["classification", "regression"])
def fit(request):
    """Fit a tree on a numeric target, or on its thirds as classes."""

    def fit(stump, X, y, sample_weight=None, **options):
        options = {"base_stumps": stump, "max_depth": 3, "random_state": 0} | options
        if request.param == "regression":
            return RuleTreeRegressor(**options).fit(X, y, sample_weight)
        return RuleTreeClassifier(**options).fit(X, np.digitize(y, [-0.7, 0.7]), sample_weight)

    return fit


@pytest.fixture
def people():
    """Draw a frame with text, booleans, gaps and awkward names, and a numeric target."""

    def draw(n_rows=400, seed=0):
        rng = np.random.default_rng(seed)
        age, pay = rng.normal(40, 10, n_rows).round(), rng.normal(3, 0.8, n_rows).round(1)
        job = rng.choice(["cook", "clerk", "pilot", "o'brien"], n_rows)
        owner = rng.random(n_rows) < 0.4
        y = (age - 40) / 10 - (pay - 3) / 0.8 + 2 * (job == "cook") - owner
        X = pd.DataFrame({"age": age, "net-pay": pay, "job": job, "owner": owner, "one": 1.0})
        for name in "age", "job":
            X[name] = X[name].mask(rng.random(n_rows) < 0.04)
        return X, y + rng.normal(0, 0.2, n_rows)

    return draw
