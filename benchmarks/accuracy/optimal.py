"""Optimal trees, beside ConTree and STreeD."""

import time

import numpy as np
import pandas as pd
from pycontree import ConTree
from pystreed import STreeDRegressor
from sklearn.metrics import r2_score

from benchmarks.accuracy.tables import read_tables, splits
from benchmarks.printing import duration, print_header, print_row
from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_search import OptimalSearch

CLASSIFICATION = "wdbc", "titanic", "german_credit", "hypothyroid", "mammography", "letter", "adult"
REGRESSION = "concrete", "wine_quality", "bike_sharing", "california_housing"
TIME_LIMIT, MOST_ROWS = 60, 10_000


def encoded(folder, names):
    """Yield each table's training rows, as numbers without missing values for the peers' sake."""
    for name, task, X, y in read_tables(folder, names):
        X = pd.get_dummies(X).astype(float)
        y = y.to_numpy(float) if task == "regression" else pd.factorize(y, sort=True)[0]
        X, _, y, _ = next(splits(X.fillna(X.median()).fillna(0).to_numpy(), y))
        yield name, X[:MOST_ROWS], y[:MOST_ROWS]


def seconds(model, X, y, clock=time.process_time):
    """Return the least time of as many fits as take half a second."""
    spent = []
    while sum(spent) < 0.5:
        start = clock()
        model.fit(X, y)
        spent.append(clock() - start)
    return min(spent)


def race(model, depth, peer, X, y):
    """Return the cells of the times, the peer's seconds, and our fitted tree."""
    model(max_depth=3, search="optimal").fit(X[:30], y[:30])  # May compile.
    ours = model(max_depth=depth, search=OptimalSearch(TIME_LIMIT, verbose=False))
    theirs = seconds(peer, X, y)
    two = seconds(ours.set_params(n_jobs=2), X, y, time.perf_counter)
    one = seconds(ours.set_params(n_jobs=1), X, y)
    cells = [duration(theirs), *(f"{duration(t)} ({theirs / t:.2g}x)" for t in (one, two))]
    return cells, theirs, ours


def classification(folder, names):
    times = "ConTree", "One thread", "Two threads"
    print_header("Table", "Size", "Depth", "ConTree's errors", "Errors", *times)
    for depth in 2, 3:
        for name, X, y in encoded(folder, names):
            peer = ConTree(max_depth=depth, time_limit=TIME_LIMIT)
            cells, _, ours = race(RuleTreeClassifier, depth, peer, X, y)
            errors = [np.count_nonzero(model.predict(X) != y) for model in (peer, ours)]
            errors[1] = errors[1] if ours.search_["proved"] else f"{errors[1]}, not proved"
            print_row([name, "{:,} x {}".format(*X.shape), depth, *errors, *cells])


def regression(folder, names):
    times = "STreeD", "One thread", "Two threads"
    print_header("Table", "Size", "STreeD's R²", "R²", *times, "R² in half of STreeD's time")
    for name, X, y in encoded(folder, names):
        peer = STreeDRegressor(max_depth=3, cost_complexity=0.0, n_thresholds=10)
        cells, theirs, ours = race(RuleTreeRegressor, 3, peer, X, y)
        hurried = RuleTreeRegressor(max_depth=3, search=OptimalSearch(theirs / 2, verbose=False))
        took = duration(seconds(hurried, X, y))
        *scores, early = (f"{r2_score(y, m.predict(X)):.4f}" for m in (peer, ours, hurried))
        print_row([name, "{:,} x {}".format(*X.shape), *scores, *cells, f"{early} ({took})"])


def main(folder, *names):
    for measure, tables in (classification, CLASSIFICATION), (regression, REGRESSION):
        if chosen := [name for name in tables if not names or name in names]:
            measure(folder, chosen)
