"""Binned trees, forests and boosting beside scikit-learn, LightGBM, XGBoost and RuleTree.

Run ``python benchmarks/ensembles.py [binned] [forests] [boosting] [ruletree]`` for speed, on two
threads; with ``--cpu``, for processor time on one thread, which a busy machine disturbs less. Run
``python benchmarks/ensembles.py accuracy FOLDER [TABLE ...]`` for accuracy.
"""

import sys
import time
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from tables import read_tables, splits
from threadpoolctl import threadpool_limits
from timing import duration, fastest, print_header, print_row
from xgboost import XGBClassifier, XGBRegressor

import stumpworks_ensembles as ours
from stumpworks import RuleTreeClassifier, RuleTreeRegressor

THREADS = 1 if "--cpu" in sys.argv else 2
SECONDS = 0.4


def make_data(rows, columns, variant):
    """Draw normal columns, and a noisy target that depends on five of them."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    y = X[:, 0] + X[:, 1] * X[:, 2] + np.abs(X[:, 3]) + np.sin(2 * X[:, -1])
    y += rng.normal(scale=0.5, size=rows)
    if variant == "categories":
        X[:, -5:] = rng.permutation(12)[np.clip(X[:, -5:] * 2 + 6, 0, 11).astype(int)]
    if variant in ("regression", "absolute error"):
        return X, y
    classes = 5 if variant == "5 classes" else 2
    return X, np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)


def cpu_time(call):
    """Return a call's processor time; the least of three, if it is quick."""
    timer = timeit.Timer(call, timer=time.process_time)
    first = timer.timeit(1)
    return min(first, *timer.repeat(2, 1)) if first < SECONDS / 2 else first


def race(calls):
    """Time calls of which the first is ours, and return a cell for each."""
    first, *others = (
        map(cpu_time, calls.values()) if THREADS == 1 else fastest(calls, SECONDS).values()
    )
    return [duration(first), *(f"{duration(each)} ({each / first:.1f}x)" for each in others)]


def warm_up(model, X, y):
    """Compile the kernels outside the timing, on enough rows to take the threaded path."""
    few = {"n_estimators": 2} if "n_estimators" in model.get_params() else {}
    type(model)(**model.get_params() | few).fit(X[:60_000], y[:60_000]).predict(X[:10])


def binned():
    print_header("Rows x 20, depth 8", "Target", "max_bins=255", "Exact", "LightGBM, one tree")
    for rows, variant in (
        (100_000, "2 classes"),
        (1_000_000, "2 classes"),
        (1_000_000, "regression"),
    ):
        X, y = make_data(rows, 20, variant)
        numeric = y.dtype.kind == "f"
        tree = partial(RuleTreeRegressor if numeric else RuleTreeClassifier, max_depth=8)
        peer = partial(LGBMRegressor if numeric else LGBMClassifier, num_leaves=256, max_depth=8)
        models = [tree(max_bins=255, n_jobs=THREADS), tree(n_jobs=THREADS)]
        for model in models:
            warm_up(model, X, y)
        models.append(peer(n_estimators=1, n_jobs=THREADS, verbose=-1))
        print_row([f"{rows:,}", variant, *race({m: partial(m.fit, X, y) for m in models})])


def forests():
    names = "Fit", "scikit-learn", "Predict", "scikit-learn", "Score", "scikit-learn"
    print_header("Table", "Target", "Trees", *names)
    for rows, columns, variant, trees in (
        (200, 10, "2 classes", 100),
        (2000, 20, "2 classes", 100),
        (2000, 20, "regression", 100),
        (20_000, 20, "5 classes", 50),
        (200_000, 20, "2 classes", 10),
        (100_000, 20, "regression", 6),
        (5000, 200, "2 classes", 50),
        (2000, 2000, "2 classes", 50),
    ):
        X, y = make_data(2 * rows, columns, variant)
        kind = "Regressor" if variant == "regression" else "Classifier"
        kinds = getattr(ours, f"Forest{kind}"), getattr(ensemble, f"RandomForest{kind}")
        models = [each(trees, n_jobs=THREADS, random_state=0) for each in kinds]
        warm_up(models[0], X, y)
        fits = race({m: partial(m.fit, X[:rows], y[:rows]) for m in models})
        predictions = race({m: partial(m.predict, X[rows:]) for m in models})
        scores = [f"{model.score(X[rows:], y[rows:]):.3f}" for model in models]
        print_row([f"{rows:,} x {columns:,}", variant, trees, *fits, *predictions, *scores])


def boosters(variant, rounds):
    """Return our model and its peers, each with 31 leaves, 255 bins and a rate of 0.1."""
    shared = {"n_estimators": rounds, "n_jobs": THREADS}
    histogram = {"max_iter": rounds, "early_stopping": False}
    xgb = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide", "learning_rate": 0.1}
    if variant in ("regression", "absolute error"):
        squared = variant == "regression"
        loss = "squared_error" if squared else "absolute_error"
        return [
            ours.BoostingRegressor(loss=loss, **shared),
            LGBMRegressor(objective="l2" if squared else "l1", verbose=-1, **shared),
            ensemble.HistGradientBoostingRegressor(loss=loss, **histogram),
            XGBRegressor(objective=f"reg:{loss.replace('_', '')}", **xgb, **shared),
        ]
    levels = list(range(15, 20)) if variant == "categories" else None
    lightgbm = {"categorical_column": levels} if levels else {}
    xgb |= {"feature_types": ["q"] * 15 + ["c"] * 5, "enable_categorical": True} if levels else {}
    return [
        ours.BoostingClassifier(categorical_features=levels, **shared),
        LGBMClassifier(verbose=-1, **lightgbm, **shared),
        ensemble.HistGradientBoostingClassifier(categorical_features=levels, **histogram),
        XGBClassifier(**xgb, **shared),
    ]


def boosting():
    peers = "LightGBM", "scikit-learn", "XGBoost"
    print_header("Table", "Target", "Rounds", "Fit", *peers, "Predict", *peers)
    for rows, columns, variant, rounds in (
        (500, 20, "2 classes", 100),
        (10_000, 20, "2 classes", 100),
        (10_000, 20, "5 classes", 100),
        (10_000, 200, "regression", 100),
        (100_000, 20, "2 classes", 100),
        (100_000, 20, "categories", 100),
        (100_000, 20, "absolute error", 100),
        (1_000_000, 20, "regression", 50),
    ):
        X, y = make_data(rows, columns, variant)
        models = boosters(variant, rounds)
        warm_up(models[0], X, y)
        fits = race({i: partial(m.fit, X, y) for i, m in enumerate(models)})
        predictions = race({i: partial(m.predict, X[:20_000]) for i, m in enumerate(models)})
        print_row([f"{rows:,} x {columns}", variant, rounds, *fits, *predictions])


def ruletree():
    from RuleTree.ensemble.GBoostRegressor import GBoostRegressor

    print_header("Rows x 20", "Rounds of depth 3", "Fit", "RuleTree")
    for rows, rounds in (1000, 50), (20_000, 20):
        X, y = make_data(rows, 20, "regression")
        stopping = {"early_stopping": True, "validation_fraction": 0.15, "n_iter_no_change": rounds}
        model = ours.BoostingRegressor(rounds, max_depth=3, n_jobs=THREADS, **stopping)
        warm_up(model, X, y)
        peer = GBoostRegressor(n_estimators=rounds, patience=rounds)
        calls = {"ours": partial(model.fit, X, y), "peer": partial(peer.fit, X, y)}
        print_row([f"{rows:,}", rounds, *race(calls)])


def accuracy(folder, *names):
    published = pd.read_csv(Path(folder) / "peer_tabular.csv", index_col="dataset")
    header = "Boosting", "scikit-learn's", "Forest", "scikit-learn's", "Additive"
    print_header("Table", *header)
    table = []
    for name, task, X, y in read_tables(folder, names):
        kind = "Classifier" if task == "classification" else "Regressor"

        def score(family, X, seeds=(0,), kind=kind, y=y, module=ours):
            model = getattr(module, family + kind)(n_jobs=THREADS, random_state=0)
            return np.mean([model.fit(a, c).score(b, d) for a, b, c, d in splits(X, y, seeds)])

        boosted = score("Boosting", X, (0, 1, 2)), published.gradient_boosting[name]
        bagged = score("Forest", X), score("RandomForest", pd.get_dummies(X), module=ensemble)
        table.append([*boosted, *bagged, score("Additive", X)])
        print_row([name, *(f"{each:.4f}" for each in table[-1])])
    print_row(["Mean", *(f"{each:.4f}" for each in np.mean(table, axis=0))])


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="lightgbm")
    parts = {part.__name__: part for part in (binned, forests, boosting, ruletree)}
    arguments = [each for each in sys.argv[1:] if each != "--cpu"]
    with threadpool_limits(THREADS):
        if arguments[:1] == ["accuracy"]:
            accuracy(*arguments[1:])
        else:
            for name in arguments or parts:
                parts[name]()
