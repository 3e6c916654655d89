"""Judging a forest on each training row, by the members that did not see it."""

import warnings

import numpy as np

from stumpworks.toolkit import Target, Training
from stumpworks_ensembles.bagging import Member
from stumpworks_ensembles.base import take_data


def out_of_bag_values(members: list[Member], training: Training) -> np.ndarray:
    """Average, for each row, the members that did not see it; NaN if every member did."""
    n_rows = len(training.target.y)
    sums, counts = np.zeros((n_rows, members[0].tree.value.shape[1])), np.zeros((n_rows, 1))
    for member in members:
        if member.unseen is not None and member.leaves is not None:
            rows = np.flatnonzero(member.unseen)
            data = take_data(training.data, rows) if member.leaf_model else {}
            sums[rows] += member.values(data, training.schema, member.leaves)
            counts[rows] += 1
    if n_unknown := np.count_nonzero(counts == 0):
        warnings.warn(
            f"{n_unknown} row(s) were in every tree's sample, so their out-of-bag prediction is "
            "NaN. Raise n_estimators.",
            stacklevel=4,
        )
    return sums / np.where(counts, counts, np.nan)


def out_of_bag_score(values: np.ndarray, target: Target) -> float:
    """Return the accuracy or R² of the rows that have values; NaN if none has."""
    from sklearn.metrics import accuracy_score, r2_score  # Slow to import, and seldom needed.

    known = ~np.isnan(values[:, 0])
    if not known.any():
        return np.nan
    values, target = values[known], target.take(known)
    if target.n_classes:
        best = values.argmax(axis=1)
        return float(accuracy_score(target.labels, best, sample_weight=target.weight))
    return float(r2_score(target.y, values, sample_weight=target.weight))
