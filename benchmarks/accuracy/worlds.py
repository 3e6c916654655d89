"""Sources of tables whose truth is known, on which to check what ``fit`` promises.

Each takes a generator and a number of rows, and returns a frame with the target ``y``. With
``fresh`` it gives the rows that the model will meet later.
"""

import datetime

import numpy as np
import polars as pl


def _table(X, y, **others):
    return pl.DataFrame({f"x{j}": column for j, column in enumerate(X.T)} | others | {"y": y})


def _yes_no(mask):
    return np.where(mask, "yes", "no")


def independent_numbers(rng, n, fresh):
    X = rng.normal(size=(n, 4)).round(3)
    return _table(X, 3 * X[:, 0] + (1 + 2 * (X[:, 1] > 0)) * rng.exponential(size=n))


def independent_classes(rng, n, fresh):
    X = rng.normal(size=(n, 4)).round(3)
    kinds = np.digitize(X[:, 0] + X[:, 1] / 2 + rng.normal(0, 0.6, n), [-0.5, 0.7])
    return _table(X, np.array(["low", "mid", "high"])[kinds])


def copied(rng, n, fresh):
    if fresh:
        return independent_numbers(rng, n, fresh)
    return independent_numbers(rng, n // 10, fresh)[rng.permutation(np.arange(n // 2) // 5)]


def _customers(rng, n, fresh):
    """Entities of unequal sizes, the large ones the easier. Fresh rows are one to an entity."""
    count = n if fresh else n // 3
    sizes = rng.choice([2, 4, 24], count)
    entity = np.arange(count) if fresh else np.repeat(np.arange(count), sizes)
    X = np.c_[rng.normal(size=(count, 3))[entity], rng.normal(size=len(entity))].round(3)
    effect = (3 * rng.normal(size=count) / np.sqrt(sizes))[entity]
    return X, X[:, 0] + effect + rng.normal(0, 0.3, len(entity)), entity


def clustered_numbers(rng, n, fresh):
    X, y, entity = _customers(rng, n, fresh)
    return _table(X, y, customer=entity)


def clustered_classes(rng, n, fresh):
    X, y, entity = _customers(rng, n, fresh)
    return _table(X, _yes_no(y > 0), customer=entity)


def _with_rare_labels(rng, n, share, count):
    X = rng.normal(size=(n, 4)).round(3)
    rare = np.char.add("rare ", rng.integers(count, size=n).astype(str))
    main = _yes_no(X[:, 0] + rng.normal(0, 0.4, n) > 0)
    return _table(X, np.where(rng.random(n) < share, rare, main))


def long_tailed(rng, n, fresh):
    return _with_rare_labels(rng, n, 0.15, 100)


def endless_tail(rng, n, fresh):
    return _with_rare_labels(rng, n, 0.15, 2000)


def rare_class(rng, n, fresh):
    X = rng.normal(size=(n, 4)).round(3)
    return _table(X, _yes_no(X[:, 0] + rng.normal(size=n) > 2.35))


def discrete_classes(rng, n, fresh):
    X = rng.integers(3, size=(n, 3))
    return _table(X, _yes_no(rng.random(n) < 0.05 + 0.4 * X[:, 0]))


def discrete_numbers(rng, n, fresh):
    X = rng.integers(3, size=(n, 3))
    return _table(X, 10 + rng.poisson(1 + 3 * X[:, 0]))


def certified_recall(rng, n, fresh):
    return clustered_classes(rng, n, fresh)


def certified_precision(rng, n, fresh):
    X = rng.normal(size=(n, 4)).round(3)
    return _table(X, _yes_no(3 * X[:, 0] + X[:, 1] + rng.logistic(size=n) > 1))


def referred(rng, n, fresh):
    return certified_precision(rng, n, fresh)


def drifting(rng, n, fresh):
    """Sorted by date, with noise that grows: the fresh rows come from the following months."""
    X, days = rng.normal(size=(n, 4)).round(3), np.sort(rng.integers(100 if fresh else 500, size=n))
    days = days + 500 * fresh
    dates = [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in days.tolist()]
    return _table(X, 3 * X[:, 0] + np.exp(days / 200) * rng.normal(size=n), day=dates)


WORLDS = {
    world.__name__: world
    for world in (
        independent_numbers,
        independent_classes,
        copied,
        clustered_numbers,
        clustered_classes,
        long_tailed,
        endless_tail,
        rare_class,
        discrete_classes,
        discrete_numbers,
        certified_recall,
        certified_precision,
        referred,
        drifting,
    )
}
DECISIONS = {
    "certified_recall": ("--min-recall", "0.7"),
    "certified_precision": ("--min-precision", "0.7"),
    "referred": ("--max-error", "0.15"),
}
