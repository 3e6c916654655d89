"""Made-up data."""

import numpy as np
import pandas as pd
import polars as pl

LEVELS = {"categories": 12, "1,000 levels": 1000}
CATEGORICAL = [0, 1, 2]
NUMERIC_TARGETS = "regression", "poisson", "absolute_error"


def make_table(rows, shape="2 classes", columns=20, seed=0):
    """Draw normal columns, and a noisy target that depends on six. ``shape`` names a twist."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 1000 if "wide" in shape else columns))
    if shape == "duplicated rows":
        X = X[rng.integers(rows // 50, size=rows)]
    if shape == "one-hot columns":
        X = (rng.random((rows, 50)) < 0.1) * 1.0
    y = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(2 * X[:, 3]) + X[:, 4] ** 2 / 2 - X[:, -1] / 2
    y += rng.normal(scale=0.5, size=rows)
    if shape == "poisson":
        y = rng.poisson(np.exp(y / 3)).astype(float)
    elif shape == "5 targets":
        y = (X[:, :5] + y[:, None] > 0) * 1
    elif shape not in NUMERIC_TARGETS:
        classes = int(shape.split()[0]) if "classes" in shape else 2
        y = np.argsort(np.argsort(y)) * classes // rows
    if count := LEVELS.get(shape):
        codes = np.clip((X[:, CATEGORICAL] / 6 + 0.5) * count, 0, count - 1).astype(int)
        X[:, CATEGORICAL] = rng.permutation(count)[codes]
    if "missing" in shape:
        X[rng.random(X.shape) < (0.5 if "half" in shape else 0.1)] = np.nan
    if shape == "sorted":
        X, y = np.sort(X, axis=0), y[np.argsort(X[:, 0])]
    return X, y


def as_form(X, form):
    """Return an array as it is, or as a frame; "with text" turns three columns into levels."""
    if form == "NumPy":
        return X
    columns = {f"c{j}": column for j, column in enumerate(X.T)}
    for j in CATEGORICAL if "text" in form else ():
        columns[f"c{j}"] = np.char.add("level ", X[:, j].clip(-2, 2).astype(int).astype(str))
    return (pd.DataFrame if "pandas" in form else pl.DataFrame)(columns)


def make_spreadsheet(rows, columns=10):
    """Draw numbers (one with gaps), a category, a date and a numeric target ``y``."""
    rng = np.random.default_rng(0)
    X, y = make_table(rows, "regression", columns)
    level, day = rng.integers(0, 12, rows), rng.integers(19000, 20000, rows)
    X[rng.random(rows) < 0.05, 3] = np.nan
    others = {"level": "L" + pl.Series(level).cast(pl.String), "day": pl.Series(day).cast(pl.Date)}
    y = (y + level % 3 + day / 500).round(3)
    return pl.DataFrame(X.round(4), orient="row").fill_nan(None).with_columns(**others, y=y)


def make_series(rows, length):
    """Draw noisy random walks. Those of one class hold a wave, a fifth as long, somewhere."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, length)).cumsum(axis=1) / length**0.5
    X += rng.normal(scale=0.1, size=X.shape)
    y, wave = np.arange(rows) % 2, np.sin(np.linspace(0, 4 * np.pi, length // 5))
    for row in np.flatnonzero(y):
        X[row, rng.integers(length - len(wave)) :][: len(wave)] += wave
    return X, y


def make_clusters(rows, numbers, categories, clusters, seed=0):
    """Draw Gaussian blobs, and four-level categories that favour one level in each cluster."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, clusters, rows)
    values = rng.normal(scale=2.5, size=(clusters, numbers))[y] + rng.normal(size=(rows, numbers))
    table = pd.DataFrame(values).add_prefix("x")
    for j in range(categories):
        favourite, other = rng.integers(0, 4, clusters)[y], rng.integers(0, 4, rows)
        table[f"c{j}"] = np.array(list("abcd"))[np.where(rng.random(rows) < 0.85, favourite, other)]
    return table, y
