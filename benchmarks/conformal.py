"""Conformal prediction beside MAPIE and crepes, and per-leaf calibration on real tables.

Run ``python benchmarks/conformal.py speed [WORD]`` (rows whose name holds the word), or
``memory``, or ``leaves FOLDER`` or ``classes FOLDER`` on a data folder with an index.json.
"""

import sys
import time
import tracemalloc
import warnings

import crepes
import numpy as np
from crepes.extras import margin
from mapie import classification, regression
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import LeaveOneOut
from tables import read_tables
from timing import duration, fastest, print_header, print_row

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_conformal import (
    AdaptiveConformal,
    ConformalClassifier,
    ConformalRegressor,
    SplitConformal,
    interval_score,
)

SEEDS = range(10)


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


def split_intervals(n):
    X, y, groups = numbers(n)
    model, y_hat = Echo().fit(X, y), X[:, 0].copy()
    with_spread = np.column_stack([y_hat, y_hat / 10])

    def ours(scorer="absolute", **per_row):
        wrapped = ConformalRegressor(model, scorer=scorer).calibrate(X, y, **per_row)
        return wrapped.predict_interval(X, **per_row)

    def mapie(score):
        wrapped = regression.SplitConformalRegressor(model, conformity_score=score)
        return wrapped.conformalize(X, y).predict_interval(X)

    def on_arrays(kind=crepes.ConformalRegressor, **per_row):
        return kind().fit(y - y_hat, **per_row).predict_int(y_hat, confidence=0.9, **per_row)

    def wrapped(**options):
        return crepes.WrapRegressor(model).calibrate(X, y, **options).predict_int(X, confidence=0.9)

    yield "Split, absolute", ours, lambda: mapie("absolute"), wrapped
    yield "Split, signed", lambda: ours("signed"), None, lambda: wrapped(cps=True)
    yield "Split, gamma", lambda: ours("gamma"), lambda: mapie("gamma"), None
    yield (
        "Mondrian, 16 groups",
        lambda: ours(groups=groups),
        None,
        lambda: wrapped(mc=lambda X: groups),
    )
    yield (
        "Arrays, absolute",
        lambda: SplitConformal().calibrate(y_hat, y).predict_interval(y_hat),
        None,
        on_arrays,
    )
    yield (
        "Arrays, normalised",
        lambda: (
            SplitConformal("normalised").calibrate(with_spread, y).predict_interval(with_spread)
        ),
        None,
        lambda: on_arrays(sigmas=with_spread[:, 1]),
    )


def distributions(n):
    X, y, _ = numbers(n)
    model = Echo().fit(X, y)

    def ours():
        return ConformalRegressor(model, scorer="signed").calibrate(X, y)

    def theirs():
        return crepes.WrapRegressor(model).calibrate(X, y, cps=True)

    yield (
        "Distribution function",
        lambda: ours().predict_cdf(X, y),
        None,
        lambda: theirs().predict_p(X, y),
    )
    yield (
        "Nine quantiles",
        lambda: ours().predict_quantiles(X, np.arange(1, 10) / 10),
        None,
        lambda: theirs().predict_percentiles(X, higher_percentiles=list(range(10, 100, 10))),
    )


def crossed(n, cv, name):
    X, y, _ = numbers(n)
    yield (
        name,
        lambda: ConformalRegressor(Echo(), cv=cv).fit(X, y).predict_interval(X),
        lambda: (
            regression.CrossConformalRegressor(Echo(), cv=cv)
            .fit_conformalize(X, y)
            .predict_interval(X)
        ),
        None,
    )


def sets(n, n_classes, scorers):
    X, y = probabilities(n, n_classes)
    model = EchoClasses().fit(X, y)
    for scorer in scorers:

        def ours(scorer=scorer):
            return ConformalClassifier(model, scorer=scorer).calibrate(X, y).predict_set(X)

        def mapie(scorer=scorer):
            score = scorer.replace("-", "_")
            wrapped = classification.SplitConformalClassifier(model, conformity_score=score)
            return wrapped.conformalize(X, y).predict_set(X)

        def wrapped(scorer=scorer):
            options = {"nc": margin} if scorer == "margin" else {}
            calibrated = crepes.WrapClassifier(model).calibrate(X, y, **options)
            return calibrated.predict_set(X, labels=False, confidence=0.9, smoothing=False)

        peers = (
            None if scorer == "margin" else mapie,
            wrapped if n_classes < 100 and scorer in ("lac", "margin") else None,
        )
        yield f"Sets, {scorer}, {n_classes} classes", ours, *peers


def more_sets(n):
    X, y = probabilities(n, 10)
    model = EchoClasses().fit(X, y)
    yield (
        "P-values by class, 10 classes",
        lambda: ConformalClassifier(model, groups="class").calibrate(X, y).predict_p(X),
        None,
        lambda: (
            crepes.WrapClassifier(model)
            .calibrate(X, y, class_cond=True)
            .predict_p(X, smoothing=False)
        ),
    )
    yield (
        "Cross-conformal sets, 10 classes",
        lambda: ConformalClassifier(EchoClasses(), cv=5).fit(X, y).predict_set(X),
        lambda: (
            classification.CrossConformalClassifier(EchoClasses())
            .fit_conformalize(X, y)
            .predict_set(X, agg_scores="crossval")
        ),
        None,
    )


def stream(n):
    X, y, _ = numbers(n)
    model = Echo().fit(X, y)

    def mapie():
        wrapped = regression.TimeSeriesRegressor(model, method="aci", cv="prefit").fit(X, y)
        wrapped.adapt_conformal_inference(X, y, gamma=0.005, confidence_level=0.9)

    yield (
        "Adaptive updates",
        lambda: AdaptiveConformal(ConformalRegressor(model)).calibrate(X, y).update(X, y),
        mapie,
        None,
    )


def speed(word=""):
    print_header("Calibrate and predict", "Rows", "stumpworks", "MAPIE", "crepes")
    for rows, jobs in (
        (10_000, crossed(10_000, 10, "CV+, 10 folds")),
        (500, crossed(500, LeaveOneOut(), "Jackknife+")),
        *((n, split_intervals(n)) for n in (1000, 100_000)),
        (10_000, distributions(10_000)),
        (50_000, sets(50_000, 100, ("aps", "raps", "lac", "top-k"))),
        *((n, sets(n, 10, ("lac", "margin", "aps"))) for n in (1000, 10_000)),
        (3000, more_sets(3000)),
        (1000, stream(1000)),
    ):
        for name, *calls in jobs:
            if word in name:
                calls[0]()
                times = fastest({at: call for at, call in enumerate(calls) if call}, seconds=0.3)
                peers = (
                    f"{duration(times[at])} ({times[at] / times[0]:.1f}x)" if at in times else ""
                    for at in (1, 2)
                )
                print_row([name, f"{rows:,}", duration(times[0]), *peers])


def memory():
    print_header("CV+ on 150,000 x 150,000 rows", "Time", "Peak memory")
    X, y, _ = numbers(150_000)
    ConformalRegressor(Echo(), cv=2).fit(X[:99], y[:99]).predict_interval(X[:1])
    for folds in 5, 10:
        tracemalloc.start()
        start = time.perf_counter()
        ConformalRegressor(Echo(), cv=folds).fit(X, y).predict_interval(X)
        seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row([f"{folds} folds", duration(seconds), f"{peak / 1e6:.0f} MB"])


def tables(folder, task, least_rows=0):
    """Yield each table's name, and its random divisions into a half and two quarters."""
    for name, its_task, X, y in read_tables(folder):
        if its_task == task and len(y) >= least_rows:
            cuts = [len(X) // 2, 3 * len(X) // 4]
            orders = (np.random.default_rng(seed).permutation(len(X)) for seed in SEEDS)
            parts = (np.split(order, cuts) for order in orders)
            yield name, ([(X.iloc[at], y.iloc[at]) for at in part] for part in parts)


def compare_leaves(tree, held, test):
    """Measure the default mode against one threshold on the same tree."""
    marginal = ConformalRegressor(tree, scorer="absolute", groups=None).calibrate(*held)
    default = ConformalRegressor(tree).calibrate(*held)
    base, found = marginal.evaluate(*test), default.evaluate(*test)
    # No interval for each rule can beat the quantiles of the test rows themselves.
    by_leaf = test[1].groupby(tree.apply(test[0]))
    ends = [by_leaf.transform(np.quantile, q, method="inverted_cdf") for q in (0.05, 0.95)]
    scores = found["interval_score"], interval_score(np.column_stack(ends), test[1], 0.1)
    before, after = (model.coverage_table(*test, by="leaf") for model in (marginal, default))
    return [
        *(score / base["interval_score"] - 1 for score in scores),
        found["coverage"],
        *(min(line.coverage for line in table) for table in (before, after)),
        min(line.coverage for line in after if line.n >= 30),
    ]


def leaves(folder):
    results = {"sized as by fit": {}, "of any size": {}}
    for name, splits in tables(folder, "regression", least_rows=4000):
        for train, held, test in splits:
            n_rows = len(train[1]) + len(held[1])
            sized = ConformalRegressor(calibration_size=len(held[1])).min_leaf_rows(n_rows)
            for by_table, least in zip(results.values(), (sized, 1), strict=True):
                tree = RuleTreeRegressor(max_leaf_nodes=16, min_samples_leaf=least).fit(*train)
                by_table.setdefault(name, []).append(compare_leaves(tree, held, test))
    worst = "Worst leaf, marginal", "Worst leaf", "Worst of 30+ rows"
    for sizing, by_table in results.items():
        print_header(f"Leaves {sizing}", "Interval score", "Limit", "Coverage", *worst)
        means = {name: np.mean(found, axis=0) for name, found in by_table.items()}
        for name, row in (means | {"Mean": np.mean([*means.values()], axis=0)}).items():
            print_row([name, *(f"{x:+.1%}" for x in row[:2]), *(f"{x:.3f}" for x in row[2:])])


def classes(folder):
    modes = {
        "Marginal lac": {},
        "Marginal aps": {"scorer": "aps"},
        "Per leaf": {"groups": "leaf"},
        "Marginal, distance": {"tie_break": "distance"},
        "Per leaf, distance": {"groups": "leaf", "tie_break": "distance"},
    }
    print_header("Table", "Classes", *modes)
    for name, splits in tables(folder, "classification"):
        results = []
        for train, held, test in splits:
            tree = RuleTreeClassifier(max_leaf_nodes=16, min_samples_leaf=20).fit(*train)
            held, test = ([part[y.isin(tree.classes_)] for part in (X, y)] for X, y in (held, test))
            models = [ConformalClassifier(tree, **mode).calibrate(*held) for mode in modes.values()]
            found = [model.evaluate(*test) for model in models]
            results.append([(each["set_size"], each["coverage"]) for each in found])
        cells = (f"{size:.2f} ({coverage:.2f})" for size, coverage in np.mean(results, axis=0))
        print_row([name, len(tree.classes_), *cells])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    command, *arguments = sys.argv[1:] or ["speed"]
    {"speed": speed, "memory": memory, "leaves": leaves, "classes": classes}[command](*arguments)
