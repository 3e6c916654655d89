"""Noticing a column that gives the target away."""

from typing import Any

import numpy as np
import polars as pl

from stumpworks_workbench.modelling.evaluation import Evaluation
from stumpworks_workbench.modelling.parts import ranked_importances

_SUSPECT_SKILL, _SUSPECT_CORRELATION = 0.95, 0.99


def find_leakage(model: Any, X: pl.DataFrame, y: np.ndarray, test: Evaluation) -> list[str]:
    """Return a note on the column, if any, that alone predicts the target almost perfectly."""
    scores = test.scores
    if "r2" in scores:
        skill = scores["r2"]
    else:
        skill = 1 - (1 - scores["accuracy"]) / ((1 - scores["majority_accuracy"]) or np.nan)
    return [
        f"The column {name!r} alone all but gives the target away. If it is not known when a "
        f"prediction is needed, pass --drop {name!r}."
        for name, share in ranked_importances(model, 1)
        if name in X.columns
        and (skill * share >= _SUSPECT_SKILL or ("r2" in scores and _is_in_step(X[name], y)))
    ]


def _is_in_step(column: pl.Series, y: np.ndarray) -> bool:
    """Compare ranks: a few rules cannot follow even an exact copy of a numeric target closely."""
    if not column.dtype.is_numeric():
        return False
    correlation = pl.select(pl.corr(pl.lit(column), pl.lit(pl.Series(y)), method="spearman"))
    return abs(correlation.item()) >= _SUSPECT_CORRELATION
