"""Trees for series: speed beside wildboar 1.3 (which needs Python 3.12), memory, and accuracy.

Run ``python benchmarks/series.py distances|fit|memory``, or ``accuracy|forest FOLDER``. The folder
holds one folder a problem, with files such as ``NAME_TRAIN.ts.gz`` and ``NAME_TEST.ts.gz``.
"""

import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits
from timing import duration, fastest, print_header, print_row

from stumpworks import RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks_ts import (
    IntervalTransformer,
    ProximityTransformer,
    ShapeletTransformer,
    read_series,
)
from stumpworks_ts.distances.screening import screen
from stumpworks_ts.distances.window import Window, z_normalise

LENGTHS = 150, 500, 1500
METRICS = "scaled_euclidean", "mass"
STUMPS = "shapelet", "proximity", "exemplar", "interval"


def make_series(rows, length):
    """Draw noisy random walks. Those of one class hold a wave, a fifth as long, somewhere."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, length)).cumsum(axis=1) / length**0.5
    X += rng.normal(scale=0.1, size=X.shape)
    y, wave = np.arange(rows) % 2, np.sin(np.linspace(0, 4 * np.pi, length // 5))
    for row in np.flatnonzero(y):
        X[row, rng.integers(length - len(wave)) :][: len(wave)] += wave
    return X, y


def our_distances(X, shapelets):
    window = Window(shapelets.shape[1:])
    return screen(window, *window.lay_out(X[:, None]), z_normalise(shapelets)).T


def distances():
    from wildboar.distance import pairwise_subsequence_distance

    print_header("Length", "Shapelet", "Ours", *METRICS, "Speed-up", "Largest difference")
    for length in LENGTHS:
        X = make_series(30, length)[0]
        for size in length // 10, length // 3:
            shapelets = make_series(200, length)[0][100:, :size] + 0.1 * X[0, -size:]
            theirs = partial(pairwise_subsequence_distance, list(shapelets), X, n_jobs=1)
            calls = {metric: partial(theirs, metric=metric) for metric in METRICS}
            error = np.abs(our_distances(X, shapelets) - calls["mass"]()).max()
            ours, *peers = fastest({"": partial(our_distances, X, shapelets)} | calls, 0.5).values()
            times = map(duration, (ours, *peers))
            print_row((length, size, *times, f"{min(peers) / ours:.1f}x", f"{error:.0e}"))


def fit():
    from wildboar.tree import ShapeletTreeClassifier

    print_header("Length", "Defaults", "Plain", "mass", "Speed-up, defaults", "Speed-up, plain")
    for length in LENGTHS:
        X, y = make_series(40, length)
        plain = ShapeletTransformer(dilate=False, normalise=True, polish_steps=0)
        ours = partial(RuleTreeClassifier, max_depth=1, random_state=0)
        theirs = partial(ShapeletTreeClassifier, max_depth=1, random_state=0, strategy="random")
        models = [ours(base_stumps="shapelet"), ours(base_stumps=Stump(plain))]
        for model in models:
            model.fit(X, y)  # Loads the kernels.
        models.append(theirs(n_shapelets=plain.n_candidates, metric="mass"))
        times = list(fastest({i: partial(m.fit, X, y) for i, m in enumerate(models)}, 1).values())
        ratios = (f"{times[2] / spent:.1f}x" for spent in times[:2])
        print_row((length, *map(duration, times), *ratios))


def memory():
    X, y = make_series(10_000, 1000)
    print_header(
        "Stump", "Fit, depth 2", "Predict", f"Peak beyond the {X.nbytes / 1e6:.0f} MB of data"
    )
    for stump in STUMPS:
        model = RuleTreeClassifier(base_stumps=stump, max_depth=2, random_state=0)
        model.fit(X[:20], y[:20])
        fitting = fastest({"": partial(model.fit, X, y)}, 0.1)[""]
        predicting = fastest({"": partial(model.predict, X)}, 0.1)[""]
        tracemalloc.start()
        model.fit(X, y).predict(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print_row((stump, duration(fitting), duration(predicting), f"{peak / 1e6:.0f} MB"))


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


def accuracy(folder):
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
    from stumpworks_ensembles import ForestClassifier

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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (distances, fit, memory, accuracy, forest)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    with threadpool_limits(1):
        parts[sys.argv[1]](*sys.argv[2:])
