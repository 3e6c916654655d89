"""From a split, in the numbers that components see, to conditions in the user's terms."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from stumpworks.base.conditions import Condition
from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.data.column import CATEGORY, Column
from stumpworks.data.schema import Schema
from stumpworks.rules.origins import with_origins
from stumpworks.tree.tree import Tree


def node_conditions(tree: Tree, schema: Schema, node: int) -> tuple[Condition, Condition]:
    """Return the conditions that lead to a split node's left and right child."""
    if node not in tree.stumps:
        column, threshold, is_categorical, missing_left = tree.column_test(node)
        return split_conditions(schema.flat_column(column), threshold, is_categorical, missing_left)
    stump, data_type = tree.stumps[node]
    left, right = stump.get_conditions()
    if (position := stump.input_column()) is None or left.statement is not None:
        if position is None and data_type == DATA_TYPE_TABULAR and schema.has_origins:
            word = partial(with_origins, columns=schema.columns, sources=stump.source_columns())
            left, right = (
                replace(c, feature=word(c.feature), statement=c.statement and word(c.statement))
                for c in (left, right)
            )
        return replace(left, node=node), replace(right, node=node)
    # A later batch may have brought missing values, which the stump never saw.
    if data_type == DATA_TYPE_TABULAR and schema.columns[position].has_missing:
        return replace(left, mentions_missing=True), replace(right, mentions_missing=True)
    return left, right


def split_conditions(
    column: Column, threshold: Any, is_categorical: bool, missing_left: bool
) -> tuple[Condition, Condition]:
    """Return the conditions of a split's left and right side."""
    left: dict[str, Any]
    right: dict[str, Any]
    if is_categorical:
        levels = tuple(map(column.decode, np.sort(np.array(threshold, float, ndmin=1)).tolist()))
        left, right = {"one_of": levels}, {"none_of": levels}
    elif threshold == math.inf:
        left, right = {}, {"one_of": ()}
    elif column.kind == CATEGORY:  # A threshold on codes: an unseen level, code -1, goes left.
        levels = column.levels[max(0, math.floor(threshold) + 1) :]
        left, right = {"none_of": levels}, {"one_of": levels}
    else:
        bound = column.decode(float(threshold))
        left, right = {"at_most": bound}, {"above": bound}
    order = column.levels if column.ordered else ()
    side = partial(Condition, column.name, mentions_missing=column.has_missing, order=order)
    return side(missing=missing_left, **left), side(missing=not missing_left, **right)
