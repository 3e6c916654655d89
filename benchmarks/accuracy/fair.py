"""Accuracy against fairness, on the UCI Adult table."""

import pandas as pd
from sklearn.model_selection import train_test_split

from benchmarks.accuracy.tables import read_tables
from benchmarks.printing import print_header, print_row
from stumpworks import RuleTreeClassifier
from stumpworks_conformal import ConformalClassifier
from stumpworks_fair import balance, fair_stump, t_closeness

SETTINGS = {
    "`sex` hidden, no penalty": {"penalty": 0},
    **{f"balance, penalty {penalty}": {"penalty": penalty} for penalty in (0.3, 1)},
    "balance, penalty 2 (default)": {},
    "max_cost, penalty 5 (default)": {"criterion": "max_cost"},
    "privacy, t = 0.2": {"criterion": "privacy", "t_closeness": 0.2},
    "privacy, t = 0.1 (default)": {"criterion": "privacy"},
    "privacy, t = 0.05": {"criterion": "privacy", "t_closeness": 0.05},
}


def main(folder):
    ((_, _, X, y),) = read_tables(folder, ["adult"])
    X, y = X.drop(columns="fnlwgt", errors="ignore"), y.str.contains(">")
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
