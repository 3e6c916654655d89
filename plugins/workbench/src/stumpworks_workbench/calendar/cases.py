"""The reference cases, on a table of moments with gaps."""

import numpy as np
import polars as pl

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.testing import ReferenceCase

_TRAINING_ROWS = 48


def busy_hours() -> ReferenceCase:
    """Return a regressor of a quantity that follows the hour and the month."""
    X = _moments()
    at = X["at"].dt
    y = 3.0 * (at.hour() > 8).cast(int) + 2.0 * at.month().is_in([12, 1, 2, 3]).cast(int)
    return _case(RuleTreeRegressor, X, (y.fill_null(1) + X["size"]).to_numpy())


def days_off() -> ReferenceCase:
    """Return a classifier of weekends and the ends of months."""
    X = _moments()
    y = (X["at"].dt.weekday() > 5) | (X["at"].dt.day() > 24)
    return _case(RuleTreeClassifier, X, y.fill_null(True).to_numpy())


def _moments() -> pl.DataFrame:
    rng, n_rows = np.random.default_rng(0), _TRAINING_ROWS + 12
    moments = np.datetime64("2021-01-01", "us") + rng.integers(0, 30_000, n_rows).astype("m8[h]")
    moments[::11] = np.datetime64("NaT", "us")
    return pl.DataFrame({"at": moments, "size": rng.random(n_rows).round(2)})


def _case(tree: type, X: pl.DataFrame, y: np.ndarray) -> ReferenceCase:
    model = tree(base_stumps=["axis", "calendar"], max_leaf_nodes=4)
    return ReferenceCase(model, X[:_TRAINING_ROWS], y[:_TRAINING_ROWS], X[_TRAINING_ROWS:])
