"""The oblique and pivot stumps beside RuleTree and obliquetree.

Run ``python benchmarks/geometric.py speed``, ``growth``, ``accuracy`` or ``tables FOLDER``.
"""

import sys
import warnings
from functools import partial

import numpy as np
import obliquetree
import RuleTree
from RuleTree.stumps import classification, regression
from sklearn.datasets import make_classification, make_friedman1
from tables import read_tables, splits
from timing import duration, fastest, print_header, print_row

from stumpworks import RuleTreeClassifier, RuleTreeRegressor

BIVARIATE = {"oblique_split_type": "bivariate"}
PEERS = {
    "oblique": None,
    "householder": classification.ObliqueDecisionTreeStumpClassifier,
    "bivariate": partial(classification.ObliqueDecisionTreeStumpClassifier, **BIVARIATE),
    "pivot": classification.PivotTreeStumpClassifier,
    "multi-pivot": classification.MultiplePivotTreeStumpClassifier,
    "oblique-pivot": classification.ObliquePivotTreeStumpClassifier,
    "multi-oblique-pivot": classification.MultipleObliquePivotTreeStumpClassifier,
    "partial-pivot": classification.PartialPivotTreeStumpClassifier,
    # At its defaults, this one leaves the root of these data unsplit.
    "partial-proximity": partial(
        classification.PartialProximityTreeStumpClassifier, proximity_on_same_features=False
    ),
}
REGRESSION_PEERS = {
    "oblique": None,
    "householder": regression.ObliqueDecisionTreeStumpRegressor,
    "bivariate": partial(regression.ObliqueDecisionTreeStumpRegressor, **BIVARIATE),
    "pivot": regression.PivotTreeStumpRegressor,
}
ROWS = 3000


def make_data(rows, seed=0, classes=True):
    """Draw training and test rows of 20 columns."""
    if classes:
        X, y = make_classification(2 * rows, 20, n_informative=10, random_state=seed)
    else:
        X, y = make_friedman1(2 * rows, 20, noise=1, random_state=seed)
    return (X[:rows], y[:rows]), (X[rows:], y[rows:])


def contenders(stump, classes=True):
    """Return makers of our tree and of the peer's, which is obliquetree's for ``oblique``."""
    options = {"max_depth": 4, "random_state": 0}
    ours = partial(
        RuleTreeClassifier if classes else RuleTreeRegressor, base_stumps=stump, **options
    )
    peer = (PEERS if classes else REGRESSION_PEERS)[stump]
    if peer is None:
        return ours, partial(
            obliquetree.Classifier if classes else obliquetree.Regressor, **options
        )
    tree = RuleTree.RuleTreeClassifier if classes else RuleTree.RuleTreeRegressor
    return ours, lambda: tree(base_stumps=[peer()], **options)


def score(model, X, y):
    predicted = model.predict(X)
    return (
        1 - np.mean((predicted - y) ** 2) / y.var()
        if y.dtype.kind == "f"
        else np.mean(predicted == y)
    )


def speed(*stumps):
    print_header(
        "Stump",
        "Fit",
        "Peer's fit",
        "Ratio",
        "Predict",
        "Peer's predict",
        "Ratio",
        "Score",
        "Peer's",
    )
    for classes, peers in (True, PEERS), (False, REGRESSION_PEERS):
        train, test = make_data(ROWS, classes=classes)
        for stump in [name for name in peers if name in stumps or not stumps]:
            makers, models = dict(enumerate(contenders(stump, classes))), {}

            def fit(side, rows=ROWS, makers=makers, models=models, train=train):
                models[side] = makers[side]().fit(train[0][:rows], train[1][:rows])

            fit(0, 60), fit(1, 60)  # Compilation is not timed.
            cells = []
            for call in fit, lambda side, models=models, X=test[0]: models[side].predict(X):
                ours, peer = fastest({side: partial(call, side) for side in makers}, 0.5).values()
                cells += [duration(ours), duration(peer), f"{peer / ours:.1f}x"]
            scores = (f"{score(model, *test):.3f}" for model in models.values())
            print_row([f"`{stump}`" + ("" if classes else ", regression"), *cells, *scores])


def growth():
    sizes = (1000, 10_000, 100_000)
    print_header("Stump", *(f"{rows:,} rows" for rows in sizes))
    (X, y), _ = make_data(sizes[-1])
    for stump in PEERS:
        tree = contenders(stump)[0]().fit(X[:60], y[:60])
        times = fastest({rows: partial(tree.fit, X[:rows], y[:rows]) for rows in sizes}, 0.2)
        print_row([f"`{stump}`", *map(duration, times.values())])


def accuracy(*stumps):
    print_header("Stump", "Accuracy", "Peer's", "Data sets won, of 5")
    data = [make_data(ROWS, seed) for seed in range(1, 6)]
    for stump in stumps or PEERS:
        ours, peer = np.array(
            [[score(make().fit(*a), *b) for a, b in data] for make in contenders(stump)]
        )
        print_row([f"`{stump}`", f"{ours.mean():.3f}", f"{peer.mean():.3f}", (ours > peer).sum()])


def tables(folder, *names):
    stumps = [["axis"], *(["axis", stump] for stump in PEERS)]
    print_header("Table", *(f"`{names[-1]}`" for names in stumps))
    for name, task, X, y in read_tables(folder, names):
        tree = RuleTreeClassifier if task == "classification" else RuleTreeRegressor
        models = [tree(max_leaf_nodes=16, base_stumps=each, random_state=0) for each in stumps]
        scores = [[m.fit(a, c).score(b, d) for m in models] for a, b, c, d in splits(X, y)]
        print_row([name, *(f"{mean:.3f}" for mean in np.mean(scores, axis=0))])


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="RuleTree")
    command, *arguments = sys.argv[1:] or ["speed"]
    {f.__name__: f for f in (speed, growth, accuracy, tables)}[command](*arguments)
