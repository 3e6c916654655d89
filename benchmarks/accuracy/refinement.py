"""Accuracy at 16 leaves, beside CART and gradient boosting."""

import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.accuracy.tables import read_tables, splits
from benchmarks.printing import duration, print_header, print_row
from stumpworks import RuleTreeClassifier, RuleTreeRegressor

OBLIQUE = {"refine": True, "base_stumps": ["axis", "oblique"]}
SETTINGS = {
    "Greedy": {},
    "Refined": {"refine": True},
    "Refined, with oblique": OBLIQUE,
    "With lookahead too": OBLIQUE | {"search": "lookahead"},
}
CART_SIZES = (2, 4, 8, 12, 16, 20, 24, 32, 48, 64, 96, 128, 192, 256)


def mean_score(model, X, y):
    return np.mean([model.fit(a, y_a).score(b, y_b) for a, b, y_a, y_b in splits(X, y)])


def main(folder, *names):
    recorded, rows = pd.read_csv(Path(folder) / "peer_tabular.csv", index_col=0), {}
    print_header(
        "Table", "CART", *SETTINGS, "Boosting", "CART's leaves to match", "Fit with oblique"
    )
    for name, task, X, y in read_tables(folder, names):
        numeric = task == "regression"
        ours = RuleTreeRegressor if numeric else RuleTreeClassifier
        cart = partial(DecisionTreeRegressor if numeric else DecisionTreeClassifier, random_state=0)
        scores, times = [], []
        for setting in SETTINGS.values():
            start = time.process_time()
            scores.append(mean_score(ours(max_leaf_nodes=16, **setting), X, y))
            times.append((time.process_time() - start) / 3)
        took, dummies, by_size = times[2], pd.get_dummies(X), {}
        for size in CART_SIZES:
            by_size[size] = mean_score(cart(max_leaf_nodes=size), dummies, y)
            if by_size[size] >= max(scores[1:3]):
                break
        needed = [next((n for n, s in by_size.items() if s >= x), "never") for x in scores[1:3]]
        row = [recorded.cart_16_leaves[name], *scores, recorded.gradient_boosting[name]]
        print_row([name, *(f"{x:.3f}" for x in row), "{} / {}".format(*needed), duration(took)])
        if y.nunique() <= 16 or numeric:
            rows.setdefault(task, []).append(row)
    for task, scored in rows.items():
        print_row([f"Mean, {task}", *(f"{x:.4f}" for x in np.mean(scored, axis=0)), "", ""])
