"""A table of every kind of column, with awkward names and values, on which exports are run."""

import datetime
import math

import numpy as np
import polars as pl

from stumpworks import BaseTransformer

LEVELS = ["it's", 'say "hi"', "back\\slash", "'); DROP TABLE t; --", "Zürich", "", "NULL"]
NAME = 'a "b" `c`; --'
START = datetime.datetime(2024, 1, 1)


def awkward(n, seed, levels=LEVELS):
    rng = np.random.default_rng(seed)

    def gappy(values):
        return [None if rng.random() < 0.1 else value for value in values]

    return pl.DataFrame(
        {
            NAME: gappy(rng.normal(size=n).tolist()),
            "select": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n) * 1e-7),
            "count": rng.integers(0, 9, n),
            "huge": 2**62 + rng.integers(0, 50, n),
            "level": gappy(rng.choice(levels, n).tolist()),
            "flag": gappy((rng.random(n) < 0.5).tolist()),
            "day": gappy(
                [START.date() + datetime.timedelta(int(d)) for d in rng.integers(0, 60, n)]
            ),
            "time": gappy(
                [START + datetime.timedelta(0, 0, int(u)) for u in rng.integers(-900, 900, n)]
            ),
        }
    )


X = awkward(300, 0)
NOISE = (
    np.random.default_rng(1).normal(size=len(X))
    + 2 * X["level"].is_in(LEVELS[:4]).fill_null(False).to_numpy()
)
VALUES = 2 * X[NAME].fill_null(0).to_numpy() + X["count"].to_numpy() / 2 + NOISE
LABELS = np.array(["o'no", "b, c", "{d}"])[np.digitize(VALUES, [1, 3])]
NEW = pl.concat([X, awkward(200, 2, [*LEVELS, "unseen"]), X.clear(1)])


def on_thresholds(tree):
    """Return rows that reach each node with a value on, and next to, its threshold."""
    paths, frames = tree.decision_path(X).tocsc(), []
    for node in tree.get_predicates().values():
        name, bound = node.conditions[0].feature, node.conditions[0].at_most
        if name in X and bound is not None:
            near = [bound]
            if X[name].dtype == pl.Float64:
                near += [math.nextafter(bound, math.inf), math.nextafter(bound, -math.inf)]
            row = X[int(paths[:, [node.index]].indices[0])]
            if X[name].dtype != pl.Int64:
                frames += [row.with_columns(pl.lit(v, X[name].dtype).alias(name)) for v in near]
    return frames


class Blend(BaseTransformer):
    """Mixes a number with each other column as the stumps see it."""

    def transform(self, X):
        return 0.1 * X[:, :1] - X[:, 1:] / -3.0

    def sql_expression(self, feature, column):
        first = f"CAST('0.1' AS DOUBLE) * {column(0)}"
        return f"{first} - {column(feature + 1)} / CAST('-3.0' AS DOUBLE)"
