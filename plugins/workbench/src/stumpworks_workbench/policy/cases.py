"""The reference cases: rules of which the first wins, and rules that are a tree's leaves."""

from typing import Any

import numpy as np
import polars as pl

from stumpworks.testing import ReferenceCase
from stumpworks_workbench.policy.trees import PolicyTreeClassifier, PolicyTreeRegressor

_TRAINING_ROWS = 48
_FIRST_MATCH = """
if age >= 60 and job in {cook, nurse} then yes
if not (age > 30 or job = clerk) then ?
if age is missing then yes
else no
"""
_LEAVES = """
if debt - 0.5*age <= 2 (or missing) then 10
if debt - 0.5*age > 2 (not missing) and job in {cook} then 1 + 2 * clip(debt, 0, 40)
if debt - 0.5*age > 2 (not missing) and job not in {cook} then ?
"""


def first_match() -> ReferenceCase:
    """Return a classifier whose rules overlap."""
    X = _applicants()
    return _case(PolicyTreeClassifier(_FIRST_MATCH), X, np.where(X["debt"] > 25, "yes", "no"))


def written_leaves() -> ReferenceCase:
    """Return a regressor whose rules divide the rows."""
    X = _applicants()
    return _case(PolicyTreeRegressor(_LEAVES), X, 2 * X["debt"].to_numpy())


def _applicants() -> pl.DataFrame:
    rng, n_rows = np.random.default_rng(0), _TRAINING_ROWS + 12
    age = np.where(np.arange(n_rows) % 7, rng.integers(18, 80, n_rows), np.nan)
    job = rng.choice(["clerk", "cook", "nurse"], n_rows)
    return pl.DataFrame({"age": age, "job": job, "debt": rng.uniform(0, 50, n_rows).round(1)})


def _case(model: Any, X: pl.DataFrame, y: np.ndarray) -> ReferenceCase:
    return ReferenceCase(model, X[:_TRAINING_ROWS], y[:_TRAINING_ROWS], X[_TRAINING_ROWS:])
