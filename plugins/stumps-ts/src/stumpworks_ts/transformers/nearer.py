"""The feature that tells which of two patterns or exemplars is nearer, and its wording."""

from dataclasses import replace

import numpy as np

from stumpworks import Condition


def which_is_nearer(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compare two distances. With only 0, 1 and NaN to part, any splitter keeps the meaning."""
    return np.heaviside(first - second, 0.0)


def word_nearer(names: list[str], left: Condition, right: Condition) -> tuple[Condition, Condition]:
    """Word a threshold on `which_is_nearer`. Any other kind of split keeps its wording."""
    if left.at_most is None or not 0 <= left.at_most < 1:
        return left, right

    def worded(side: Condition, statement: str) -> Condition:
        note = " (or missing)" if side.missing else " (not missing)"
        return replace(side, statement=statement + (note if side.mentions_missing else ""))

    return (
        worded(left, f"at least as close to {names[0]} as to {names[1]}"),
        worded(right, f"closer to {names[1]} than to {names[0]}"),
    )
