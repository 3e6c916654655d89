"""A tie-break that is a fixed function of the row, so that a row always gets the same set."""

import zlib
from typing import Any

import numpy as np

from stumpworks.toolkit import BaseRuleTree, gather_inputs
from stumpworks_conformal.trees.structure import final_input, final_step

_JITTER = 1e-9


def path_distance(estimator: Any, X: Any) -> np.ndarray:
    """Return how deep each row lies inside its leaf.

    It is the mean logarithm of its distances from the numeric thresholds on its path, so the
    order within a leaf does not depend on the columns' units. A checksum of the row separates
    rows that this leaves equal, as on a path of categories.
    """
    model = final_step(estimator)
    if not isinstance(model, BaseRuleTree):
        raise ValueError("tie_break='distance' needs a RuleTreeClassifier. Pass a function of X.")
    schema, tree = model.schema_, model.tree_
    inputs = gather_inputs(final_input(estimator, X), {}, schema.bare_type)
    # Not model.encode, which skips the columns that no split reads: the checksum needs them all.
    data = schema.encode(inputs, type(model).__name__)
    nodes = tree.apply(data, schema)
    total, count = np.zeros((2, len(nodes)))
    flat, rows = schema.flatten(data) if tree.used_columns else None, np.flatnonzero(nodes)
    while flat is not None and rows.size:
        at = nodes[rows] = tree.parent[nodes[rows]]
        plain = tree.column[at] >= 0
        gaps = np.abs(flat[rows, tree.column[at] * plain] - tree.threshold[at])
        usable = plain & np.isfinite(gaps) & (gaps > 0)
        total[rows[usable]] += np.log(gaps[usable])
        count[rows[usable]] += 1
        rows = rows[at > 0]
    return total / np.maximum(count, 1) + _JITTER * _checksums(list(data.values()))


def class_ties(confidence: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Order ties so that a confident row keeps its likeliest class and drops the others first."""
    is_top = probabilities == probabilities.max(axis=1, keepdims=True)
    return np.where(is_top, -confidence[:, None], confidence[:, None])


def _checksums(arrays: list[np.ndarray]) -> np.ndarray:
    """Return a number from 0 to 1 for each row, whatever the batch and its padding."""
    sums = [0] * len(arrays[0])
    for array in arrays:
        if array.dtype.kind == "f":
            rows = array.reshape(len(array), -1).astype("<f8") + 0.0
            parts = [
                row[present].tobytes() for row, present in zip(rows, rows == rows, strict=True)
            ]
        else:
            parts = [str(row).encode() for row in array.tolist()]
        sums = list(map(zlib.crc32, parts, sums))
    return np.array(sums) / 2**32
