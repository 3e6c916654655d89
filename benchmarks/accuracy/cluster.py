"""How well clusters agree with known classes, beside RuleTree's."""

import numpy as np
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

from benchmarks import peers
from benchmarks.accuracy.tables import read_tables
from benchmarks.data import make_clusters
from benchmarks.printing import print_header, print_row
from stumpworks_cluster import RuleTreeCluster

MAX_ROWS = 5000


def labelled_tables(folder):
    for name in "iris", "wine", "digits":
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
    for name, task, X, y in read_tables(folder):
        if task == "classification":
            X = X.sample(min(len(X), MAX_ROWS), random_state=0)
            yield name, X, y[X.index]
    for name, widths in ("numbers", (10, 0)), ("categories", (0, 10)), ("mixed", (3, 5)):
        for clusters in 3, 8:
            yield f"made up: {name}", *make_clusters(1500, *widths, clusters, seed=clusters)


def main(folder):
    print_header("Table", "Classes", "RuleTree", "stumpworks")
    scores = []
    for name, table, y in labelled_tables(folder):
        count = len(set(y))
        ours = RuleTreeCluster(max_leaf_nodes=count, random_state=0)
        found = peers.ruletree_clusters(peers.ruletree_input(table), count), ours.fit_predict(table)
        scores.append([adjusted_rand_score(y, labels) for labels in found])
        print_row([name, count, *(f"{score:.3f}" for score in scores[-1])])
    print_row(["**Mean**", "", *(f"**{score:.3f}**" for score in np.mean(scores, axis=0))])
