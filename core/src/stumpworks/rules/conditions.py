"""From a split, in the numbers that components see, to conditions in the user's terms."""

import math
from functools import partial
from typing import Any

import numpy as np

from stumpworks.data.column import CATEGORY, Column
from stumpworks.rules.records import Condition


def split_conditions(
    column: Column, threshold: Any, is_categorical: bool, missing_left: bool
) -> tuple[Condition, Condition]:
    """Return the conditions of a split's left and right side."""
    side = partial(Condition, column.name, mentions_missing=column.has_missing)
    left, right = partial(side, missing=missing_left), partial(side, missing=not missing_left)
    if not is_categorical and threshold == math.inf:
        return left(), right(one_of=())
    if not is_categorical and column.kind != CATEGORY:
        bound = column.decode(float(threshold))
        return left(at_most=bound), right(above=bound)
    if is_categorical:
        levels = tuple(map(column.decode, np.sort(np.array(threshold, float, ndmin=1)).tolist()))
        return left(one_of=levels), right(none_of=levels)
    # A threshold on codes: an unseen level, whose code is -1, goes left.
    levels = column.levels[max(0, math.floor(threshold) + 1) :]
    return left(none_of=levels), right(one_of=levels)
