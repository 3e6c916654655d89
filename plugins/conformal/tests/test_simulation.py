"""Coverage of every scorer in every scheme, with skewed noise, with and without ties.

Set CONFORMAL_REPEATS to a larger multiple, such as 20, for tighter Monte Carlo bounds.
"""

import os
import zlib

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import make_pipeline

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_conformal import AdaptiveConformal, ConformalClassifier, ConformalRegressor

ALPHA, NEW_ROWS, SIZES = 0.2, 200, (9, 19, 100, 1000)
REPEATS = int(os.environ.get("CONFORMAL_REPEATS", "1"))
OF_NUMBERS = ("absolute", "signed", "normalised", "quantile", "relative", "gamma")
OF_CLASSES = ("lac", "margin", "aps", "raps", "top-k")
SCHEMES = ("split", "leaf", "groups", "leaf and groups", "shift", "cv+", "jackknife+", "stream")
CLASS_SCHEMES = ("class", "leaf and class", "tie-break", "randomised")

pytestmark = pytest.mark.filterwarnings("ignore::stumpworks_conformal.CalibrationWarning")


class Smooth(ClassifierMixin, BaseEstimator):
    """Probabilities that are wrong, and never equal."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        odds = np.c_[1 - X[:, 0], 0.3 + X[:, 1], 2 * X[:, 0]][:, self.classes_]
        return odds / odds.sum(axis=1, keepdims=True)


class World:
    def __init__(self, scorer, scheme, ties):
        self.rng = np.random.default_rng(zlib.crc32(f"{scorer} {scheme} {ties}".encode()))
        self.scorer, self.scheme, self.ties = scorer, scheme, ties
        self.classifies = scorer in OF_CLASSES
        self.tree = (RuleTreeClassifier if self.classifies else RuleTreeRegressor)(max_depth=1)
        is_smooth = self.classifies and not ties and "leaf" not in scheme and scheme != "tie-break"
        self.fitted = (Smooth() if is_smooth else self.tree).fit(*self.draw(5000))

    def draw(self, n, shifted=False):
        X = self.rng.random((n, 2))
        X[:, 1] **= 0.5 if shifted else 1  # A density of 2x.
        y = 2 + 3 * X[:, 0] + (0.3 + X[:, 0] + 3 * X[:, 1] ** 2) * self.rng.exponential(size=n)
        return X, np.digitize(y, [4, 7]) if self.classifies else y.round() if self.ties else y

    def per_row(self, X):
        return {
            "groups": X[:, 1] > 0.5 if "groups" in self.scheme else None,
            "likelihood_ratio": 2 * X[:, 1] if self.scheme == "shift" else None,
            "uniforms": self.rng.random(len(X)) if self.scheme == "randomised" else None,
        }

    def model(self):
        options = {"groups": [name for name in ("leaf", "class") if name in self.scheme]}
        options["cv"] = {"cv+": 3, "jackknife+": "loo"}.get(self.scheme)
        if self.scheme == "tie-break":
            options["tie_break"] = "distance"
        kind = ConformalClassifier if self.classifies else ConformalRegressor
        return kind(self.fitted, ALPHA, scorer=self.scorer, **options)

    def trial(self, n):
        """Return the coverage of each stratum, as the scheme promises it; NaN if it is absent."""
        model, held = self.model(), self.draw(n)
        (model.fit if model.cv else model.calibrate)(*held, **self.per_row(held[0]))
        X, y = self.draw(NEW_ROWS, shifted=self.scheme == "shift")
        if self.classifies:
            sets = model.predict_set(X, **self.per_row(X))
            covered = (sets & (model.classes_ == y[:, None])).any(axis=1)
        else:
            low, high = model.predict_interval(X, **self.per_row(X)).T
            covered = (low <= y) & (y <= high)
        stratum = np.zeros(len(y), int)
        if "leaf" in self.scheme and n >= 100:  # With fewer rows the two leaves are pooled.
            stratum += 6 * (model.apply(X) - 1)
        stratum += 3 * (X[:, 1] > 0.5) * ("groups" in self.scheme) + ("class" in self.scheme) * (
            y if self.classifies else 0
        )
        with np.errstate(invalid="ignore"):
            return np.bincount(stratum, covered, 12) / np.bincount(stratum, minlength=12)


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize(
    ("scorer", "scheme"),
    [(scorer, scheme) for scorer in OF_NUMBERS + OF_CLASSES for scheme in SCHEMES]
    + [(scorer, scheme) for scorer in OF_CLASSES for scheme in CLASS_SCHEMES],
)
def test_coverage(scorer, scheme, ties):
    world = World(scorer, scheme, ties)
    for n in SIZES:
        if scheme == "stream":
            stream = AdaptiveConformal(world.model(), gamma=0.1).calibrate(*world.draw(n))
            for X, y in zip(*world.draw(steps := 100 * REPEATS, shifted=True), strict=True):
                stream.update(X[None], y[None])
            assert abs(stream.coverage_ - (1 - ALPHA)) <= (1 - ALPHA + 0.1) / (0.1 * steps)
        elif scheme != "jackknife+" or n < 100 or REPEATS > 1:
            check_bounds(world, n)


def check_bounds(world, n):
    fits = {"cv+": 3, "jackknife+": n}.get(world.scheme, 1)
    repeats = max(2 if fits < 100 else 1, REPEATS * (16 if n < 100 else 4) // fits)
    for coverage in np.array([world.trial(n) for _ in range(repeats)]).T:
        if (coverage := coverage[~np.isnan(coverage)]).size:
            # One trial's variance, from the calibration rows and the new rows of one stratum.
            share = 1 / {"leaf": 2, "groups": 2, "shift": 2}.get(world.scheme, 1)
            share = 1 / 8 if "and" in world.scheme or "class" in world.scheme else share
            variance = ALPHA * (1 - ALPHA) * (1 / (n * share + 2) + 1 / (NEW_ROWS * share))
            error = 4 * np.sqrt(variance / len(coverage))
            assert coverage.mean() >= 1 - ALPHA * (2 if fits > 1 else 1) - error, n
            if has_no_ties(world):
                assert coverage.mean() <= 1 - ALPHA + 1 / (n + 1) + error, n


def has_no_ties(world):
    if world.scheme in ("tie-break", "randomised"):
        return True
    return world.scheme == "split" and not world.ties and world.scorer not in OF_CLASSES[2:]


@pytest.mark.parametrize("scorer", ["absolute", "signed", "normalised", "quantile", "gamma"])
@pytest.mark.parametrize("n", [9, 19])
def test_every_row_in_turn_gives_exactly_the_promised_share(scorer, n):
    """Free of Monte Carlo error, so that a rank that is off by one cannot hide."""
    world = World(scorer, "split", ties=False)
    world.fitted = make_pipeline(world.fitted)  # Its scores are not rounded, since it is not saved.
    X, y = world.draw(n + 1)
    covered = 0
    for row in range(n + 1):
        model = world.model().calibrate(np.delete(X, row, axis=0), np.delete(y, row))
        covered += model.evaluate(X[[row]], y[[row]])["coverage"]
    assert covered == (n + 1) * 4 // 5
