"""One exact tree beside scikit-learn and obliquetree: fit, predict, memory and start-up.

Run ``python benchmarks/trees.py [fit] [predict] [memory] [startup]``.
"""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial

import numpy as np
import obliquetree
import pandas as pd
import polars as pl
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from timing import duration, fastest, print_header, print_row

from stumpworks import RuleTreeClassifier, RuleTreeRegressor

CLASSIFIERS = RuleTreeClassifier, DecisionTreeClassifier, obliquetree.Classifier
REGRESSORS = RuleTreeRegressor, DecisionTreeRegressor, obliquetree.Regressor
CRITERIA = ("entropy", "poisson", "absolute_error")
VARIANTS = ("regression", "weights", "missing", "categories", "10 classes", "10 classes, entropy")
FITS = [
    *((rows, depth, "2 classes") for rows, depth in ((1000, 8), (1000, None), (100_000, None))),
    *((rows, 8, "2 classes") for rows in (100_000, 1_000_000)),
    (1_000_000, 8, "regression"),
    *((100_000, 8, variant) for variant in VARIANTS + CRITERIA),
    *((rows, None, variant) for rows in (1000, 100_000) for variant in VARIANTS[:4]),
]


def make_data(rows, variant="2 classes"):
    """Draw 20 normal columns, and a noisy target that depends on six of them."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 20))
    y = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + X[:, 4] ** 2 / 2 - X[:, 15] / 2
    y += rng.normal(scale=0.5, size=rows)
    if variant == "poisson":
        y = rng.poisson(np.exp(y / 3)).astype(float)
    elif variant not in ("regression", "absolute_error"):
        classes = 10 if variant.startswith("10") else 2
        y = np.searchsorted(np.quantile(y, np.arange(1, classes) / classes), y)
    if variant == "missing":
        X[rng.random(X.shape) < 0.1] = np.nan
    if variant == "categories":
        X[:, 15:] = rng.permutation(12)[np.clip(X[:, 15:] * 2 + 6, 0, 11).astype(int)]
    return X, y, rng.uniform(0.5, 2, rows) if variant == "weights" else None


def fit():
    print_header(
        "Rows", "Depth", "Data", "scikit-learn", "1 thread", "2 threads", "obliquetree, 2 threads"
    )
    for rows, depth, variant in FITS:
        X, y, weight = make_data(rows, variant)
        ours, theirs, oblique = REGRESSORS if y.dtype.kind == "f" else CLASSIFIERS
        criterion = next(({"criterion": c} for c in CRITERIA if variant.endswith(c)), {})
        levels = list(range(15, 20)) if variant == "categories" else None
        ours = partial(ours, max_depth=depth, categorical_features=levels, **criterion)
        ours().fit(X[:100], y[:100])
        models = {"sklearn": theirs(max_depth=depth, **criterion), 1: ours(), 2: ours(n_jobs=2)}
        if not criterion:
            models["oblique"] = oblique(use_oblique=False, max_depth=depth or -1, categories=levels)
        took = fastest({name: partial(m.fit, X, y, weight) for name, m in models.items()})
        cells = [f"{duration(took[n])} ({took['sklearn'] / took[n]:.1f}x)" for n in (1, 2)]
        peer = took.get("oblique")
        cells.append(f"{duration(peer)} ({peer / took[2]:.1f}x)" if peer else "")
        print_row([f"{rows:,}", depth or "full", variant, duration(took["sklearn"]), *cells])


def predict():
    print_header("Rows", "Depth", "Input", "scikit-learn", "1 thread")
    X, y, _ = make_data(1_000_000)
    names = [f"c{j}" for j in range(20)]
    forms = {
        "array": lambda array: array,
        "pandas": partial(pd.DataFrame, columns=names),
        "polars": partial(pl.DataFrame, schema=names),
    }
    for depth in 8, None:
        for form, convert in forms.items():
            training = convert(X[:50_000]), y[:50_000]
            models = [kind(max_depth=depth).fit(*training) for kind in CLASSIFIERS[:2]]
            for rows in 1, 1_000_000:
                given = convert(X[:rows])
                models[0].predict(given)
                ours, peer = fastest({m: partial(m.predict, given) for m in models}).values()
                cells = duration(peer), f"{duration(ours)} ({peer / ours:.1f}x)"
                print_row([f"{rows:,}", depth or "full", form, *cells])


def memory():
    print_header("Rows", "Depth", "Input", "Peak extra memory, 2 threads")
    for rows, depth, variant in (1_000_000, 8, "2 classes"), (100_000, None, "regression"):
        X, y, _ = make_data(rows, variant)
        kind = RuleTreeRegressor if variant == "regression" else RuleTreeClassifier
        for form, given in ("float64", X), ("float32", X.astype("f4")), ("pandas", pd.DataFrame(X)):
            kind(n_jobs=2).fit(given[:20_000], y[:20_000])
            tracemalloc.start()  # The kernels allocate nothing, so it sees every array.
            kind(max_depth=depth, n_jobs=2).fit(given, y)
            share = tracemalloc.get_traced_memory()[1] / np.asarray(given).nbytes
            tracemalloc.stop()
            print_row([f"{rows:,}", depth or "full", f"{form}, {variant}", f"{share:.2f}x input"])


def startup():
    program = (
        "import time, numpy as np\n"
        "from stumpworks import RuleTreeClassifier\n"
        "X = np.random.default_rng(0).random((1000, 20))\n"
        "start = time.perf_counter()\n"
        "RuleTreeClassifier().fit(X, X[:, 0] > X[:, 1]).predict(X)\n"
        "print(time.perf_counter() - start)"
    )
    print_header("Process", "First fit and predict, beyond the imports")
    with tempfile.TemporaryDirectory() as cache:
        for name in "First ever, with compilation", "Later":
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            output = subprocess.check_output([sys.executable, "-c", program], env=environment)
            print_row([name, duration(float(output))])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fit, predict, memory, startup)}
    for name in sys.argv[1:] or parts:
        parts[name]()
