"""One tree and a forest, on problems of the UCR and UEA archives."""

import time
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

from benchmarks.printing import duration, print_header, print_row
from stumpworks import RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks_ensembles import ForestClassifier
from stumpworks_ts import (
    IntervalTransformer,
    ProximityTransformer,
    ShapeletTransformer,
    read_series,
)

STUMPS = "shapelet", "proximity", "exemplar", "interval"


def problems(folder):
    """Yield each problem's name, whether it is plain, and its training and test data."""
    for path in sorted(Path(folder).iterdir()):
        train, test = (read_series(next(path.glob(f"*_{part}.*"))) for part in ("TRAIN", "TEST"))
        X, y = train
        is_plain = X.shape[1] == 1 and y.dtype.kind != "f" and not np.isnan(X).any()
        yield path.name, is_plain, train, test


def evaluate(model, train, test, seeds=(0, 1, 2)):
    """Return the mean score and the mean processor time of a fit."""
    scores, spent = [], 0.0
    for seed in seeds:
        start = time.process_time()
        fitted = clone(model).set_params(random_state=seed).fit(*train)
        spent += time.process_time() - start
        scores.append(fitted.score(*test))
    return np.mean(scores), spent / len(seeds)


def one_tree(folder):
    print_header("Problem", *STUMPS, "Fit, shapelet")
    plain = []
    for name, is_plain, train, test in sorted(problems(folder), key=lambda found: not found[1]):
        tree = RuleTreeRegressor if train[1].dtype.kind == "f" else RuleTreeClassifier
        limits = {"max_leaf_nodes": 4, "min_samples_leaf": 10} if tree is RuleTreeRegressor else {}
        tree(base_stumps=list(STUMPS), max_depth=1).fit(*train)  # Loads the kernels.
        results = np.array([evaluate(tree(base_stumps=s, **limits), train, test) for s in STUMPS])
        plain += [results[:, 0]] * is_plain
        scores = (f"{score:.3f}" for score in results[:, 0])
        print_row((name + " *" * (not is_plain), *scores, duration(results[0, 1])))
    print_row(("Mean without *", *(f"{score:.3f}" for score in np.mean(plain, axis=0)), ""))

    images, labels = load_digits().images, load_digits().target
    X, X_test, y, y_test = train_test_split(images, labels, test_size=0.3, random_state=0)
    print_header("Digits, 16 leaves", "Accuracy")
    for stump in "axis", "patch":
        model = RuleTreeClassifier(base_stumps=stump, max_leaf_nodes=16)
        print_row((stump, f"{evaluate(model, (X, y), (X_test, y_test))[0]:.3f}"))


def forest(folder):
    stumps = [
        Stump(ShapeletTransformer(150, changes=True, polish_steps=0)),
        Stump(ProximityTransformer(150, changes=True, polish_steps=0)),
        Stump(IntervalTransformer(200)),
    ]
    model = ForestClassifier(100, base_stumps=stumps, stump_selection="random", bootstrap=False)
    print_header("Problem", "Accuracy", "Fit")
    scores = []
    for name, is_plain, train, test in problems(folder):
        if is_plain:
            score, spent = evaluate(model, train, test, seeds=[0])
            scores.append(score)
            print_row((name, f"{score:.3f}", duration(spent)))
    print_row(("Mean", f"{np.mean(scores):.3f}", ""))


def main(folder):
    with threadpool_limits(1):
        one_tree(folder / "series")
        forest(folder / "series")
