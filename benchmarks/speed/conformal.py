"""Calibrating on some rows, and predicting as many, around a model that takes almost no time."""

from functools import partial

import crepes
import numpy as np
from crepes.extras import margin
from mapie import classification, regression, risk_control
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import LeaveOneOut
from sklearn.tree import DecisionTreeRegressor

from benchmarks.data import as_form, make_table
from benchmarks.speed.measuring import OURS, Job
from stumpworks import RuleTreeRegressor
from stumpworks_conformal import (
    AdaptiveConformal,
    ConformalClassifier,
    ConformalRegressor,
    SplitConformal,
)

ROWS, FEW_ROWS = (1000, 100_000, 1_000_000), (300, 1000, 10_000)


class Echo(RegressorMixin, BaseEstimator):
    """Predicts its first column plus a constant, so that the model itself takes almost no time."""

    def fit(self, X, y):
        self.shift_, self.n_features_in_ = y[0] / 100, 1
        return self

    def predict(self, X):
        return X[:, 0] + self.shift_


class EchoClasses(ClassifierMixin, BaseEstimator):
    """Takes its input for the probabilities."""

    def fit(self, X, y):
        self.classes_ = np.arange(X.shape[1])
        return self

    def predict_proba(self, X):
        return X

    def predict(self, X):
        return X.argmax(axis=1)


def numbers(n):
    rng = np.random.default_rng(0)
    X = rng.uniform(10, 20, size=(n, 1))
    return X, X[:, 0] + rng.gamma(2, size=n) - 2, rng.integers(16, size=n)


def probabilities(n, n_classes):
    rng = np.random.default_rng(0)
    X = rng.dirichlet(np.full(n_classes, 0.3), size=n)
    return X, (X.cumsum(axis=1)[:, :-1] < rng.random((n, 1))).sum(axis=1)


def split(n, scorer, grouped=False):
    X, y, groups = numbers(n)
    model, per_row = Echo().fit(X, y), {"groups": groups} if grouped else {}

    def ours():
        wrapped = ConformalRegressor(model, scorer=scorer).calibrate(X, y, **per_row)
        return wrapped.predict_interval(X, **per_row)

    def mapie():
        wrapped = regression.SplitConformalRegressor(model, conformity_score=scorer)
        return wrapped.conformalize(X, y).predict_interval(X)

    def by_crepes():
        options = {"cps": scorer == "signed", "mc": (lambda X: groups) if grouped else None}
        return crepes.WrapRegressor(model).calibrate(X, y, **options).predict_int(X, confidence=0.9)

    calls = {OURS: ours} | ({} if scorer == "gamma" else {"crepes": by_crepes})
    return calls | ({} if scorer == "signed" or grouped else {"MAPIE": mapie})


def on_arrays(n, scorer):
    X, y, _ = numbers(n)
    y_hat = X[:, 0].copy()
    scales = {"sigmas": y_hat / 10} if scorer == "normalised" else {}
    given = np.column_stack([y_hat, *scales.values()]).squeeze()
    return {
        OURS: lambda: SplitConformal(scorer).calibrate(given, y).predict_interval(given),
        "crepes": lambda: (
            crepes.ConformalRegressor()
            .fit(y - y_hat, **scales)
            .predict_int(y_hat, confidence=0.9, **scales)
        ),
    }


def by_leaf(n, form):
    """Calibrate each leaf of a real tree."""
    X, y = make_table(n + 5000, "regression")
    training, X, y = (as_form(X[n:], form), y[n:]), as_form(X[:n], form), y[:n]
    ours = RuleTreeRegressor(max_leaf_nodes=16).fit(*training)
    theirs = DecisionTreeRegressor(max_leaf_nodes=16).fit(*training)
    return {
        OURS: lambda: ConformalRegressor(ours).calibrate(X, y).predict_interval(X),
        "crepes": lambda: (
            crepes.WrapRegressor(theirs)
            .calibrate(X, y, mc=theirs.apply)
            .predict_int(X, confidence=0.9)
        ),
    }


def distributions(n, quantiles):
    X, y, _ = numbers(n)
    model, levels = Echo().fit(X, y), list(range(10, 100, 10))

    def ours():
        wrapped = ConformalRegressor(model, scorer="signed").calibrate(X, y)
        if quantiles:
            return wrapped.predict_quantiles(X, np.divide(levels, 100))
        return wrapped.predict_cdf(X, y)

    def by_crepes():
        wrapped = crepes.WrapRegressor(model).calibrate(X, y, cps=True)
        if quantiles:
            return wrapped.predict_percentiles(X, higher_percentiles=levels)
        return wrapped.predict_p(X, y)

    return {OURS: ours, "crepes": by_crepes}


def crossed(n, cv):
    X, y, _ = numbers(n)
    mapie = partial(regression.CrossConformalRegressor, Echo(), cv=cv)
    calls = {OURS: lambda: ConformalRegressor(Echo(), cv=cv).fit(X, y).predict_interval(X)}
    return calls | {"MAPIE": lambda: mapie().fit_conformalize(X, y).predict_interval(X)}


def sets(n, scorer, n_classes):
    X, y = probabilities(n, n_classes)
    model = EchoClasses().fit(X, y)

    def mapie():
        score = scorer.replace("-", "_")
        wrapped = classification.SplitConformalClassifier(model, conformity_score=score)
        return wrapped.conformalize(X, y).predict_set(X)

    def by_crepes():
        wrapped = crepes.WrapClassifier(model).calibrate(X, y, nc=margin)
        return wrapped.predict_set(X, labels=False, confidence=0.9, smoothing=False)

    calls = {OURS: lambda: ConformalClassifier(model, scorer=scorer).calibrate(X, y).predict_set(X)}
    return calls | ({"crepes": by_crepes} if scorer == "margin" else {"MAPIE": mapie})


def p_values(n):
    X, y = probabilities(n, 10)
    model = EchoClasses().fit(X, y)
    return {
        OURS: lambda: ConformalClassifier(model, groups="class").calibrate(X, y).predict_p(X),
        "crepes": lambda: (
            crepes.WrapClassifier(model)
            .calibrate(X, y, class_cond=True)
            .predict_p(X, smoothing=False)
        ),
    }


def crossed_sets(n):
    X, y = probabilities(n, 10)
    mapie = partial(classification.CrossConformalClassifier, EchoClasses())
    return {
        OURS: lambda: ConformalClassifier(EchoClasses(), cv=5).fit(X, y).predict_set(X),
        "MAPIE": lambda: mapie().fit_conformalize(X, y).predict_set(X, agg_scores="crossval"),
    }


def certified_cutoff(n, risk):
    X, y = probabilities(n, 2)
    model = EchoClasses().fit(X, y)
    ours = partial(ConformalClassifier, model, **{f"min_{risk}": 0.8})
    mapie = partial(
        risk_control.BinaryClassificationController, model.predict_proba, risk, 0.8, 0.95
    )
    return {
        OURS: lambda: ours().calibrate(X, y).predict(X),
        "MAPIE": lambda: mapie().calibrate(X, y).predict(X),
    }


def venn_abers(n):
    """Race one isotonic regression, which gives no interval."""
    X, y = probabilities(n, 2)
    model = EchoClasses().fit(X, y)
    ours = partial(ConformalClassifier, model, probability="venn-abers")
    isotonic = partial(CalibratedClassifierCV, FrozenEstimator(model), method="isotonic")
    return {
        OURS: lambda: ours().calibrate(X, y).predict_proba(X),
        "scikit-learn": lambda: isotonic().fit(X, y).predict_proba(X),
    }


def stream(n):
    X, y, _ = numbers(n)
    model = Echo().fit(X, y)

    def mapie():
        wrapped = regression.TimeSeriesRegressor(model, method="aci", cv="prefit").fit(X, y)
        wrapped.adapt_conformal_inference(X, y, gamma=0.005, confidence_level=0.9)

    calls = {
        OURS: lambda: AdaptiveConformal(ConformalRegressor(model)).calibrate(X, y).update(X, y)
    }
    return calls | {"MAPIE": mapie}


def jobs():
    for form in "NumPy", "pandas":
        yield Job(f"each leaf of a tree, {form}", ROWS, partial(by_leaf, form=form))
    for scorer in "absolute", "gamma":
        yield Job(f"split, {scorer}", ROWS, partial(split, scorer=scorer))
    yield Job("split, signed", (1000, 10_000, 100_000), partial(split, scorer="signed"))
    yield Job("split, 16 groups", ROWS, partial(split, scorer="absolute", grouped=True))
    for scorer in "absolute", "normalised":
        yield Job(f"SplitConformal, {scorer}", ROWS, partial(on_arrays, scorer=scorer))
    yield Job("CV+, 10 folds", (1000, 10_000, 100_000), partial(crossed, cv=10))
    yield Job("jackknife+", (30, 100, 1000), partial(crossed, cv=LeaveOneOut()))
    yield Job("predict_cdf", FEW_ROWS, partial(distributions, quantiles=False))
    yield Job("predict_quantiles", FEW_ROWS, partial(distributions, quantiles=True))
    for scorer in "lac", "aps", "raps", "top-k":
        make = partial(sets, scorer=scorer, n_classes=100)
        yield Job(f"sets, {scorer}, 100 classes", (1000, 5000, 50_000), make)
    for scorer in "lac", "margin":
        yield Job(f"sets, {scorer}, 3 classes", FEW_ROWS, partial(sets, scorer=scorer, n_classes=3))
    yield Job("p-values by class", (100, 300, 3000), p_values)
    yield Job("cross-conformal sets", (100, 300, 3000), crossed_sets)
    for risk in "recall", "precision":
        make = partial(certified_cutoff, risk=risk)
        yield Job(f"certified {risk}", (1000, 10_000, 100_000), make)
    yield Job("Venn-Abers probabilities", (1000, 10_000, 100_000), venn_abers)
    yield Job("adaptive updates", FEW_ROWS, stream)
