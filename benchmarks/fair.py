"""Fair trees: speed beside RuleTree's, growth with the rows, and accuracy against fairness.

Run ``python benchmarks/fair.py [speed]`` or ``python benchmarks/fair.py adult FILE``. FILE is the
UCI Adult table as CSV, with a header that names the columns ``sex`` and ``income``.
"""

import os
import sys
import time

import numpy as np
import pandas as pd
import RuleTree
from RuleTree.stumps.regression import FairTreeStumpRegressor
from sklearn.model_selection import train_test_split
from timing import duration, print_header, print_row

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_conformal import ConformalClassifier
from stumpworks_fair import balance, fair_stump, t_closeness

SETTINGS = {
    "`sex` hidden, no penalty": {"penalty": 0},
    "balance, penalty 0.3": {},
    "balance, penalty 1": {"penalty": 1},
    "balance, penalty 3": {"penalty": 3},
    "max_cost, penalty 10": {"criterion": "max_cost", "penalty": 10},
    **{f"privacy, t = {t}": {"criterion": "privacy", "t_closeness": t} for t in (0.2, 0.1, 0.05)},
}


def make_data(rows):
    """Draw a 0/1 group, 19 normal columns of which two lean with it, and a noisy target."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 20))
    X[:, 0] = rng.random(rows) < 0.4
    X[:, 1:3] += X[:, :1]
    return X, X[:, 1] + X[:, 2] * X[:, 3] + np.sin(2 * X[:, 4]) + rng.normal(size=rows) / 2


def fit_ours(X, y, criterion):
    return RuleTreeRegressor(max_depth=4, base_stumps=fair_stump(0, criterion=criterion)).fit(X, y)


def fit_peer(X, y):
    stump = FairTreeStumpRegressor("balance", sensible_attribute=0)
    return RuleTree.RuleTreeRegressor(max_depth=4, base_stumps=stump, random_state=0).fit(X, y)


def processor_time(fit, *arguments):
    """Return the seconds that a fit takes in this process and in RuleTree's workers."""

    def clock():
        return time.process_time() + sum(os.times()[2:4])

    start = clock()
    fit(*arguments)
    return clock() - start


def speed():
    def ours(X, y, criterion="balance"):
        repeats = 3 if len(X) <= 100_000 else 1
        return min(processor_time(fit_ours, X, y, criterion) for _ in range(repeats))

    X, y = make_data(3000)
    print_header("Rows", "RuleTree", "stumpworks", "Ratio")
    own, peer = ours(X, y), processor_time(fit_peer, X, y)
    print_row(["3,000", duration(peer), duration(own), f"{peer / own:,.0f}x"])
    criteria = "balance", "max_cost", "privacy"
    print_header("Rows", *criteria)
    for rows in 10_000, 100_000, 1_000_000:
        X, y = make_data(rows)
        print_row([f"{rows:,}", *(duration(ours(X, y, name)) for name in criteria)])


def adult(path):
    X = pd.read_csv(path, na_values="?").drop(columns="fnlwgt", errors="ignore")
    y = X.pop("income").str.contains(">")
    X_fit, X_rest, y_fit, y_rest = train_test_split(X, y, test_size=0.5, random_state=0)
    X_cal, X_test, y_cal, y_test = train_test_split(X_rest, y_rest, test_size=0.5, random_state=0)
    stumps = {"Ordinary tree": None} | {k: fair_stump("sex", **v) for k, v in SETTINGS.items()}
    print_header(
        "Tree", "Accuracy", "Balance", "t", "Predicted high, women / men",
        "Coverage, pooled", "Coverage, by sex",
    )  # fmt: skip
    for name, stump in stumps.items():
        tree = RuleTreeClassifier(max_leaf_nodes=16, min_samples_leaf=50, base_stumps=stump)
        leaves = tree.fit(X_fit, y_fit).apply(X_fit)
        scores = (
            tree.score(X_test, y_test),
            *(measure(X_fit["sex"], leaves) for measure in (balance, t_closeness)),
        )
        rates = [pd.Series(tree.predict(X_test)).groupby(X_test["sex"].to_numpy()).mean()]
        for groups in None, "sex":
            model = ConformalClassifier(tree, groups=groups).calibrate(X_cal, y_cal)
            table = model.coverage_table(X_test, y_test, by=X_test["sex"].to_numpy())
            rates.append([row.coverage for row in table])
        pairs = (" / ".join(f"{rate:.1%}" for rate in pair) for pair in rates)
        print_row([name, *(f"{score:.3f}" for score in scores), *pairs])


if __name__ == "__main__":
    command, *arguments = sys.argv[1:] or ["speed"]
    {"speed": speed, "adult": adult}[command](*arguments)
