"""The default recipe on a few made-up series: its stated coverage beside that on fresh ones."""

import re

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.printing import print_header, print_row
from stumpworks_workbench import AutoTreeClassifier, AutoTreeRegressor

LENGTH, FRESH, REPEATS = 32, 1000, 20


def _with_bumps(rng, heights):
    X = rng.normal(size=(len(heights), 1, LENGTH))
    starts = rng.integers(LENGTH - 6, size=len(X))
    X[np.arange(len(X))[:, None], 0, starts[:, None] + np.arange(6)] += np.outer(
        heights, [0.5, 1, 1, -1, -1, -0.5]
    )
    return X


def faint_pattern(rng, n):
    """Two classes, with an error rate near alpha: the hardest case for a set of one."""
    y = rng.integers(2, size=n)
    return _with_bumps(rng, 3.0 * y), y


def three_levels(rng, n):
    y = rng.integers(3, size=n)
    X = rng.normal(size=(n, 1, LENGTH))
    X[:, 0, 8:20] += y[:, None]
    return X, y


def pattern_height(rng, n):
    y = rng.uniform(0, 6, n)
    return _with_bumps(rng, y), y


def noise(rng, n):
    return rng.normal(size=(n, 1, LENGTH)), rng.normal(size=n)


def run(world, n, seed):
    """Return the guarantee, and on fresh series the coverage and the score."""
    rng = np.random.default_rng(seed)
    (X, y), fresh = world(rng, n), world(rng, FRESH)
    is_numeric = y.dtype.kind == "f"
    recipe = (AutoTreeRegressor if is_numeric else AutoTreeClassifier)(n_jobs=1).fit(X, y)
    stated = int(re.search(r"guarantees (\d+)%", recipe.guarantee())[1]) / 100
    coverage, tested = recipe.model_.covers(*fresh)[0].mean(), recipe.evaluation_
    score = recipe.score(*fresh)
    if is_numeric:  # The gain in R² over the mean of the training rows.
        score += (fresh[1].mean() - y.mean()) ** 2 / fresh[1].var()
    tree = recipe.model_.estimator_
    is_interval = tree.base_stumps == ["interval"] and tree.get_n_leaves() > 1
    is_within = tested.overall.low <= coverage <= tested.overall.high
    return stated, coverage, is_within, score, is_interval


def main(folder):
    print_header(
        "World", "Series", "Guaranteed", "Coverage", "Lowest", "In bounds", "Score", "Intervals"
    )
    with threadpool_limits(1):
        for world in faint_pattern, three_levels, pattern_height, noise:
            for n in 20, 50:
                runs = np.array([run(world, n, seed) for seed in range(REPEATS)])
                stated, coverage, within, score, intervals = runs.mean(axis=0)
                shares = stated, coverage, runs[:, 1].min(), within
                cells = *(f"{share:.0%}" for share in shares), f"{score:.2f}", f"{intervals:.0%}"
                print_row((world.__name__.replace("_", " "), str(n), *cells))
