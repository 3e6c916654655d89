"""Whether a target is a class or a quantity."""

from typing import NamedTuple

import numpy as np
import polars as pl

from stumpworks import MODEL_TYPE_CLF, MODEL_TYPE_REG
from stumpworks_workbench.files.values import are_whole, as_text

MAX_CLASSES = 1000
_MOST_CLASS_CODES = 10


class Task(NamedTuple):
    """The task, the reason for it, and the targets in the form that it needs."""

    name: str
    reason: str
    y: np.ndarray


def read_task(target: pl.Series, name: str | None = None, reason: str = "as asked") -> Task:
    """Infer the task of a target without gaps, unless ``name`` gives it, for ``reason``."""
    distinct = target.unique().sort()
    is_number = target.dtype.is_numeric()
    is_whole = is_number and are_whole(distinct)
    if target.dtype.is_temporal() and name != MODEL_TYPE_CLF:
        raise ValueError(f"The target {target.name!r} holds dates. It needs numbers or classes.")
    if name is None:
        name, reason = _infer(distinct, is_number, is_whole)
    if name == MODEL_TYPE_REG:
        if not is_number:
            raise ValueError(f"Regression needs numbers, but {target.name!r} has {target[0]!r}.")
        return Task(name, reason, target.cast(pl.Float64).to_numpy())
    if len(distinct) > min(MAX_CLASSES, max(20, len(target) // 2)):
        hint = " For a quantity, pass --task regression." if is_number else ""
        raise ValueError(
            f"The target {target.name!r} has {len(distinct):,} different values in "
            f"{len(target):,} rows, such as {target[0]!r}: too many to learn as classes.{hint}"
        )
    if target.dtype != pl.Boolean:
        target = target.cast(pl.Int64) if is_whole else as_text(target)
    return Task(name, reason, target.to_numpy())


def _infer(distinct: pl.Series, is_number: bool, is_whole: bool) -> tuple[str, str]:
    if not is_number:
        return MODEL_TYPE_CLF, f"{len(distinct):,} labels"
    if not is_whole:
        return MODEL_TYPE_REG, "numbers with fractions"
    first, last, count = int(distinct[0]), int(distinct[-1]), len(distinct)
    are_codes = first in (-1, 0, 1) and last - first + 1 == count <= _MOST_CLASS_CODES
    name = MODEL_TYPE_CLF if count <= 3 or are_codes else MODEL_TYPE_REG
    return name, f"{count:,} whole numbers from {first} to {last}; --task overrides this"
