"""The lookahead search, beside the peers that the folder's ``peer_search.csv`` records."""

import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.accuracy.tables import read_tables, splits
from benchmarks.printing import duration, print_header, print_row
from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks_search import LookaheadSearch

SIZES = {
    "16 leaves": ({"max_leaf_nodes": 16}, "LicketySPLIT"),
    "depth 4": ({"max_depth": 4}, "DPDT"),
}
SEARCHES = {"Greedy": "greedy", "No annealing": LookaheadSearch(trials=0), "Lookahead": "lookahead"}
MAX_ROWS = 10_000
OTHER_SEEDS = range(1, 6)


def measure(model, X, y, seed=0):
    """Return the test score and the processor seconds of a fit, after one that compiles."""
    ((train, test, y_train, y_test),) = splits(X, y, seeds=[seed])
    model.fit(train[:300], y_train[:300])
    start = time.process_time()
    model.fit(train[:MAX_ROWS], y_train[:MAX_ROWS])
    took = time.process_time() - start
    return model.score(test, y_test), took


def print_scores(name, pairs):
    print_row([name, *(f"{score:.3f} ({duration(took)})" for score, took in pairs)])


def main(folder):
    recorded = pd.read_csv(Path(folder) / "peer_search.csv", index_col=[0, 1, 2]).sort_index()
    for size, (limit, peer) in SIZES.items():
        theirs, rows = recorded.loc[size, peer][["test", "seconds"]], []
        others = []
        print_header(size, *SEARCHES, peer)
        for name, task, X, y in read_tables(folder, list(theirs.index)):
            kind = RuleTreeRegressor if task == "regression" else RuleTreeClassifier
            ours = [measure(kind(search=search, **limit), X, y) for search in SEARCHES.values()]
            others += [
                [measure(kind(search=search, **limit), X, y, seed) for search in SEARCHES.values()]
                for seed in OTHER_SEEDS
            ]
            rows.append([*ours, tuple(theirs.loc[name])])
            print_scores(name, rows[-1])
        print_scores("Mean", np.mean(rows, axis=0))
        print_scores("Mean of seeds 1 to 5", np.mean(others, axis=0))
