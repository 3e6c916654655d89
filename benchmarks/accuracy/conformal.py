"""Per-leaf intervals against one threshold, and the sizes of a tree's sets."""

import numpy as np

from benchmarks.accuracy.tables import read_tables
from benchmarks.printing import print_header, print_row
from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_conformal import (
    ConformalClassifier,
    ConformalRegressor,
    interval_score,
)

SEEDS = range(10)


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
        "By class": {},
        "Marginal lac": {"groups": None},
        "Marginal aps": {"groups": None, "scorer": "aps"},
        "Per leaf": {"groups": "leaf"},
        "Marginal, distance": {"groups": None, "tie_break": "distance"},
        "Per leaf, distance": {"groups": "leaf", "tie_break": "distance"},
    }
    print_header("Table", "Classes", *modes)
    for name, splits in tables(folder, "classification"):
        results = []
        for train, held, test in splits:
            tree = RuleTreeClassifier(max_leaf_nodes=16, min_samples_leaf=20).fit(*train)
            models = [ConformalClassifier(tree, **mode).calibrate(*held) for mode in modes.values()]
            found = [model.evaluate(*test) for model in models]
            results.append([(each["set_size"], each["coverage"]) for each in found])
        cells = (f"{size:.2f} ({coverage:.2f})" for size, coverage in np.mean(results, axis=0))
        print_row([name, len(tree.classes_), *cells])


def main(folder):
    leaves(folder)
    classes(folder)
