"""Clustering trees beside RuleTree's: speed, and agreement with known classes.

Run ``python benchmarks/cluster.py [speed]`` or ``python benchmarks/cluster.py accuracy [DATA]``.
DATA is a folder of tables with an index.json.
"""

import json
import sys
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import RuleTree
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from timing import duration, fastest, print_header, print_row

from stumpworks_cluster import RuleTreeCluster

MAX_ROWS = 5000


def make_table(rows, numbers, categories, clusters, seed=0):
    """Draw Gaussian blobs, and four-level categories that favour one level in each cluster."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, clusters, rows)
    values = rng.normal(scale=2.5, size=(clusters, numbers))[y] + rng.normal(size=(rows, numbers))
    table = pd.DataFrame(values).add_prefix("x")
    for j in range(categories):
        favourite, other = rng.integers(0, 4, clusters)[y], rng.integers(0, 4, rows)
        table[f"c{j}"] = np.array(list("abcd"))[np.where(rng.random(rows) < 0.85, favourite, other)]
    return table, y


def peer_input(table):
    """RuleTree takes an array without gaps, and fails on integers beside text."""
    numbers = table.select_dtypes("number").columns
    table = table.astype(dict.fromkeys(numbers, float))
    fill = dict.fromkeys(table.columns, "missing") | table[numbers].median().to_dict()
    return table.fillna(fill).dropna(axis=1).to_numpy()


def peer_labels(X, leaves):
    model = RuleTree.RuleTreeCluster(max_leaf_nodes=leaves, random_state=0)
    model.fit(X)
    return model.predict(X)


def our_labels(X, leaves):
    return RuleTreeCluster(max_leaf_nodes=leaves, random_state=0).fit_predict(X)


def speed():
    print_header("Rows", "Numbers", "Categories", "Clusters", "RuleTree", "stumpworks", "Ratio")
    shapes = [(300, 4, 0, 3), (3000, 20, 0, 8), (100_000, 20, 0, 8)]
    shapes += [(rows, *widths, 6) for rows in (3000, 30_000) for widths in ((0, 10), (5, 5))]
    for shape in shapes:
        table, _ = make_table(*shape)
        our_labels(table[:300], shape[-1])
        calls = {
            "peer": partial(peer_labels, peer_input(table), shape[-1]),
            "ours": partial(our_labels, table, shape[-1]),
        }
        peer, ours = fastest(calls).values()
        sizes = [f"{size:,}" for size in shape]
        print_row([*sizes, duration(peer), duration(ours), f"{peer / ours:.1f}x"])


def labelled_tables(folder):
    for name in "iris", "wine", "digits":
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    for entry in json.loads(Path(folder, "index.json").read_text()) if folder else ():
        if (entry["kind"], entry["task"]) == ("tabular", "classification"):
            table = pd.read_csv(Path(folder, entry["path"]), na_values=entry["na_values"])
            table = table.sample(min(len(table), MAX_ROWS), random_state=0)
            yield entry["name"], table.drop(columns=entry["target"]), table[entry["target"]]
    for name, widths in ("numbers", (10, 0)), ("categories", (0, 10)), ("mixed", (3, 5)):
        for clusters in 3, 8:
            yield f"made up: {name}", *make_table(1500, *widths, clusters, seed=clusters)


def accuracy(folder=None):
    print_header("Table", "Classes", "RuleTree", "stumpworks")
    scores = []
    for name, table, y in labelled_tables(folder):
        count = len(set(y))
        found = peer_labels(peer_input(table), count), our_labels(table, count)
        scores.append([adjusted_rand_score(y, labels) for labels in found])
        print_row([name, count, *(f"{score:.3f}" for score in scores[-1])])
    print_row(["**Mean**", "", *(f"**{score:.3f}**" for score in np.mean(scores, axis=0))])


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # RuleTree warns at every node.
    command, *arguments = sys.argv[1:] or ["speed"]
    {"speed": speed, "accuracy": accuracy}[command](*arguments)
