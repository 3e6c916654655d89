"""A file's target column, typed as a model's outcomes are."""

from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from stumpworks.toolkit import Column
from stumpworks_workbench.files.names import name_key, quoted
from stumpworks_workbench.files.values import as_text


def target_column(name: str, classes: list[Any] | None) -> Column:
    """Describe the target of a model with these classes, or for None with numbers."""
    return Column(name, "category" if classes else "number", tuple(classes or ()))


def with_targets(X: Any, y: pl.Series, groups: pl.DataFrame, notes: list[str]) -> tuple[Any, ...]:
    """Leave out the rows that have no target, and say so."""
    if not y.count():
        raise ValueError(f"The target {y.name!r} has no values.")
    if not y.has_nulls():
        return X, y, groups
    notes.append(f"Left out {y.null_count():,} row(s) in which the target {y.name!r} is missing.")
    rows = y.is_not_null().arg_true().to_numpy()
    return X[rows], y[rows], groups[rows] if groups.width else groups


def like_classes(y: pl.Series, classes: list[Any] | None) -> np.ndarray:
    """Type targets, of which none is missing, as the classes are, or as numbers for None."""
    if classes is None:
        if not y.dtype.is_numeric():
            raise ValueError(f"The model predicts numbers, but the file's target has {y[0]!r}.")
        return y.cast(pl.Float64).to_numpy()
    known, text = as_text(pl.Series(classes)), as_text(y)
    unknown = text.filter(~text.is_in(known.implode())).unique(maintain_order=True)
    if len(unknown) == text.n_unique():
        raise ValueError(
            f"The target {y.name!r} has none of the model's classes, {quoted(classes)}, "
            f"but {quoted(unknown.to_list(), 3)}."
        )
    spellings = dict(zip(map(name_key, known), classes, strict=True))
    for label in unknown:
        if name_key(label) in spellings:
            raise ValueError(
                f"The target {y.name!r} has {label!r}, which was spelt "
                f"{spellings[name_key(label)]!r} in training. Spell it in the same way."
            )
    labels = [*classes, *(_like_class(label, classes[0]) for label in unknown)]
    are_alike = len(set(map(type, labels))) == 1
    typed = pl.Series(labels).to_numpy() if are_alike else np.array(labels, object)
    return typed[text.replace_strict([*known, *unknown], range(len(labels))).to_numpy()]


def _like_class(label: str, example: Any) -> Any:
    """Type a label that the model lacks as its classes are, if it can be."""
    with suppress(ValueError):
        if type(example) in (int, float):
            return type(example)(label)
    return label
