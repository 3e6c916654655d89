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
from stumpworks_workbench import AutoTreeClassifier, AutoTreeRegressor

STUMPS = "shapelet", "shapelet-sum", "proximity", "exemplar", "interval"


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
    print_header("Problem", *STUMPS)
    plain = []
    for name, is_plain, train, test in sorted(problems(folder), key=lambda found: not found[1]):
        tree = RuleTreeRegressor if train[1].dtype.kind == "f" else RuleTreeClassifier
        limits = {"max_leaf_nodes": 4, "min_samples_leaf": 10} if tree is RuleTreeRegressor else {}
        results = np.array([evaluate(tree(base_stumps=s, **limits), train, test) for s in STUMPS])
        plain += [results[:, 0]] * is_plain
        scores = (f"{score:.3f}" for score in results[:, 0])
        print_row((name + " *" * (not is_plain), *scores))
    print_row(("Mean without *", *(f"{score:.3f}" for score in np.mean(plain, axis=0))))

    images, labels = load_digits().images, load_digits().target
    X, X_test, y, y_test = train_test_split(images, labels, test_size=0.3, random_state=0)
    print_header("Digits, 16 leaves", "Accuracy")
    for stump in "axis", "patch":
        model = RuleTreeClassifier(base_stumps=stump, max_leaf_nodes=16)
        print_row((stump, f"{evaluate(model, (X, y), (X_test, y_test))[0]:.3f}"))


def resample(train, test, seed):
    """Deal a problem's series again, with as many of each class in training as before."""
    X, y = (np.concatenate(parts) for parts in zip(train, test, strict=True))
    rng, (classes, counts) = np.random.default_rng(seed), np.unique(train[1], return_counts=True)
    drawn = (rng.permutation(np.flatnonzero(y == label)) for label in classes)
    rows = rng.permutation(np.concatenate([at[:n] for at, n in zip(drawn, counts, strict=True)]))
    return (X[rows], y[rows]), (np.delete(X, rows, axis=0), np.delete(y, rows))


def resamples(folder, seeds=(0, 1, 2)):
    print_header("Resamples", *STUMPS[:2])
    found = []
    for name, is_plain, train, test in problems(folder):
        if is_plain:
            trees = [RuleTreeClassifier(base_stumps=stump) for stump in STUMPS[:2]]
            scores = [
                [evaluate(t, *resample(train, test, s), [s])[0] for t in trees] for s in seeds
            ]
            found.append(np.mean(scores, axis=0))
            print_row((name, *(f"{score:.3f}" for score in found[-1])))
    print_row(("Mean", *(f"{score:.3f}" for score in np.mean(found, axis=0))))


def run_recipe(train, test, seed):
    """Return the score, whether intervals won, the rules, coverage, set size and time."""
    kind = AutoTreeRegressor if train[1].dtype.kind == "f" else AutoTreeClassifier
    start = time.process_time()
    model = kind(n_jobs=1, random_state=seed).fit(*train).model_
    spent, tree = time.process_time() - start, model.estimator_
    is_interval = tree.base_stumps == ["interval"] and tree.get_n_leaves() > 1
    coverage, size = (each.mean() for each in model.covers(*test))
    return model.score(*test), is_interval, tree.get_n_leaves(), coverage, size, spent


def recipe(folder):
    print_header("Problem", "Score", "Intervals", "Rules", "Coverage", "Set size", "Fit")
    plain = []
    for name, is_plain, train, test in sorted(problems(folder), key=lambda found: not found[1]):
        runs = [run_recipe(train, test, seed) for seed in range(3 if is_plain else 1)]
        score, intervals, rules, coverage, size, spent = np.mean(runs, axis=0)
        plain += [[run[0] for run in runs]] * is_plain
        sets = "" if train[1].dtype.kind == "f" else f"{size:.1f} of {len(set(train[1]))}"
        cells = f"{score:.3f}", f"{intervals:.0%}", f"{rules:.0f}", f"{coverage:.2f}", sets
        print_row((name + " *" * (not is_plain), *cells, duration(spent)))
    by_seed = ", ".join(f"{score:.3f}" for score in np.mean(plain, axis=0))
    print_row(("Mean without *", f"{np.mean(plain):.3f} ({by_seed})", *[""] * 5))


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
        resamples(folder / "series")
        recipe(folder / "series")
        forest(folder / "series")
