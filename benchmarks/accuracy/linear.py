"""Linear leaves beside Cubist, and beside constant leaves and boosting."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from cubist import Cubist
from sklearn.metrics import roc_auc_score

from benchmarks.accuracy.tables import read_tables, splits
from benchmarks.printing import duration, print_header, print_row
from stumpworks import RuleTreeClassifier, RuleTreeRegressor

BESIDE_CUBIST = "bike_sharing", "california_housing", "concrete", "wine_quality"
TWO_CLASSES = "adult", "titanic", "german_credit", "wdbc", "ionosphere", "mammography"
SETTINGS = {
    "Constant": {},
    "Linear": {"leaf_model": "linear"},
    "Linear, Poisson": {"leaf_model": "linear", "criterion": "poisson"},
    "Linear, refined": {"leaf_model": "linear", "refine": True},
    "Linear, lookahead": {"leaf_model": "linear", "search": "lookahead"},
}


def timed_fit(model, X, y):
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def print_scores(names, rows):
    print_header("Table", *names)
    for name, row in [*rows.items(), ("Mean", np.mean(list(rows.values()), axis=0))]:
        print_row([name, *(f"{score:.3f}" for score in row)])


def beside_cubist(folder):
    print_header("Table", "R²", "Cubist's", "Fit", "Cubist's")
    rows = []
    for name, _, X, y in read_tables(folder, BESIDE_CUBIST):
        X = pd.get_dummies(X, dtype=float)
        a, b, y_a, y_b = next(splits(X.fillna(X.median()).to_numpy(float), y.to_numpy()))
        models = RuleTreeRegressor(max_leaf_nodes=8, leaf_model="linear"), Cubist(n_rules=8)
        times = [[timed_fit(m, a[:10_000], y_a[:10_000]) for m in models] for _ in range(3)]
        rows.append([model.score(b, y_b) for model in models])
        print_row([name, *(f"{x:.3f}" for x in rows[-1]), *map(duration, np.min(times, axis=0))])
    print_row(["Mean", *(f"{x:.3f}" for x in np.mean(rows, axis=0)), "", ""])


def sixteen_leaves(folder):
    recorded, rows = pd.read_csv(Path(folder) / "peer_tabular.csv", index_col=0), {}
    names = list(recorded.index[recorded.task == "regression"])
    for name, _, X, y in read_tables(folder, names):
        models = [RuleTreeRegressor(max_leaf_nodes=16, **each) for each in SETTINGS.values()]
        scores = [[m.fit(a, c).score(b, d) for m in models] for a, b, c, d in splits(X, y)]
        rows[name] = [*np.mean(scores, axis=0), recorded.gradient_boosting[name]]
    print_scores([*SETTINGS, "Boosting"], rows)


def two_classes(folder):
    sizes, rows = {"16 constant": ("constant", 16), "4 logistic": ("linear", 4)}, {}
    for name, _, X, y in read_tables(folder, TWO_CLASSES):
        models = [RuleTreeClassifier(leaf_model=m, max_leaf_nodes=k) for m, k in sizes.values()]
        scores = [
            [roc_auc_score(d, model.fit(a, c).predict_proba(b)[:, 1]) for model in models]
            for a, b, c, d in splits(X, y)
        ]
        rows[name] = np.mean(scores, axis=0)
    print_scores(sizes, rows)


def main(folder):
    beside_cubist(folder)
    sixteen_leaves(folder)
    two_classes(folder)
