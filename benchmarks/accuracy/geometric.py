"""The geometric stumps beside their peers on made-up tables, and beside ``axis`` on real ones."""

import numpy as np
from sklearn.datasets import make_classification

from benchmarks import peers
from benchmarks.accuracy.tables import read_tables, splits
from benchmarks.printing import print_header, print_row
from stumpworks import RuleTreeClassifier, RuleTreeRegressor

REAL_TABLES = (
    "titanic",
    "wdbc",
    "ionosphere",
    "penguins",
    "insurance",
    "concrete",
    "california_housing",
)


def made_up():
    print_header("Stump", "Accuracy", "Peer's", "Data sets won, of 5")
    data = [make_classification(6000, 20, n_informative=10, random_state=n) for n in range(1, 6)]

    def accuracy(maker, X, y):
        (model := maker()).fit(X[:3000], y[:3000])
        return np.mean(model.predict(X[3000:]) == y[3000:])

    for stump in peers.STUMPS:
        makers = peers.geometric_trees(stump).values()
        ours, peer = np.array([[accuracy(maker, *each) for each in data] for maker in makers])
        print_row([f"`{stump}`", f"{ours.mean():.3f}", f"{peer.mean():.3f}", (ours > peer).sum()])


def real(folder):
    stumps = [["axis"], *(["axis", stump] for stump in peers.STUMPS)]
    print_header("Table", *(f"`{names[-1]}`" for names in stumps))
    for name, task, X, y in read_tables(folder, REAL_TABLES):
        tree = RuleTreeClassifier if task == "classification" else RuleTreeRegressor
        models = [tree(max_leaf_nodes=16, base_stumps=each, random_state=0) for each in stumps]
        scores = [[m.fit(a, c).score(b, d) for m in models] for a, b, c, d in splits(X, y)]
        print_row([name, *(f"{mean:.3f}" for mean in np.mean(scores, axis=0))])


def main(folder):
    real(folder)
    made_up()
