"""Trees and their schema without the category levels that no test reads."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeGuard

import numpy as np

from stumpworks.components.stump import Stump
from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.data.column import Column
from stumpworks.data.schema import Schema
from stumpworks.data.tables import categorical_positions
from stumpworks.tree.tree import PlacedStump, Tree


def without_unread_levels(
    schema: Schema, trees: Sequence[Tree], whole: Sequence[int] | None = ()
) -> tuple[Schema, list[Tree]]:
    """Return a schema of only the levels that the trees name, and the trees in its codes.

    A level that no test names goes where an unseen one does, so the trees answer as before. The
    columns in ``whole`` (None for all) keep their levels and codes.
    """
    read: dict[int, set[int]] = {}
    for tree in trees if (categories := categorical_positions(schema.columns)) else ():
        for j, codes in _read_codes(tree, schema, categories):
            read.setdefault(j, set()).update(codes)
    for j in categories if whole is None else set(categories).intersection(whole):
        read[j] = set(range(len(schema.columns[j].levels)))
    columns, new_codes = list(schema.columns), {}
    for j in categories:
        columns[j] = columns[j].keeping(read.get(j))
        if columns[j] is not schema.columns[j]:
            kept = set(columns[j].levels)
            new_codes[j] = np.cumsum([level in kept for level in schema.columns[j].levels]) - 1.0
    recoded = [_recoded(tree, columns, new_codes) for tree in trees]
    return replace(schema, columns=tuple(columns)), recoded


def _read_codes(tree: Tree, schema: Schema, categories: list[int]) -> list[tuple[int, Sequence]]:
    """List the categories that a tree reads, each with the codes that it tells from the rest."""
    owners = np.repeat(tree.column, tree.n_levels)
    tested = set(categories).intersection(tree.used_columns)
    ranked = tested.intersection(tree.column[~np.isnan(tree.threshold)].tolist())
    read: list[tuple[int, Sequence]] = [
        (j, tree.levels[owners == j].astype(int).tolist()) for j in tested
    ]
    read += [(j, range(len(schema.columns[j].levels))) for j in ranked]
    for placed in tree.stumps.values():
        if (test := _level_test(placed)) is not None:
            read.append((test[0], test[1].tolist()))
        elif placed.data_type == DATA_TYPE_TABULAR:  # Its state may rest on any of the codes.
            sources = set(categories).intersection(placed.stump.source_columns() or categories)
            read += [(j, range(len(schema.columns[j].levels))) for j in sources]
    return read


def tested_column(placed: Any) -> int | None:
    """Return the table's column if a placed stump is only a threshold on it, or a list of codes."""
    stump, data_type = placed
    is_plain = data_type == DATA_TYPE_TABULAR and _is_standard(stump) and not stump.encodings_
    return stump.input_column() if is_plain else None


def _level_test(placed: Any) -> tuple[int, np.ndarray] | None:
    """Return the column and the codes of a stump that only tests for some levels."""
    if (column := tested_column(placed)) is None or not placed.stump.splitter_.is_categorical_:
        return None
    return column, np.array(placed.stump.splitter_.threshold_, int, ndmin=1)


def _is_standard(stump: object) -> TypeGuard[Stump]:
    return isinstance(stump, Stump) and stump.applies_threshold


def _recoded(tree: Tree, columns: list[Column], new_codes: dict[int, np.ndarray]) -> Tree:
    if not new_codes and not tree.stumps:
        return tree
    levels, owners = tree.levels.copy(), np.repeat(tree.column, tree.n_levels)
    for j in new_codes.keys() & tree.used_columns:
        levels[owners == j] = new_codes[j][tree.levels[owners == j].astype(int)]
    stumps = {n: _recoded_stump(placed, columns, new_codes) for n, placed in tree.stumps.items()}
    return replace(tree, levels=levels, stumps=stumps)


def _recoded_stump(
    placed: PlacedStump, columns: list[Column], new_codes: dict[int, np.ndarray]
) -> PlacedStump:
    if not _is_standard(placed.stump):
        return placed
    stump = copy.copy(placed.stump)
    stump.splitter_ = splitter = copy.copy(stump.splitter_)
    if (test := _level_test(placed)) is not None and test[0] in new_codes:
        stump.column_ = replace(columns[test[0]], has_missing=stump.column_.has_missing)
        codes = new_codes[test[0]][test[1]].tolist()
        splitter.threshold_ = tuple(codes) if np.ndim(splitter.threshold_) else codes[0]
    stump.encodings_ = {j: c for j, c in stump.encodings_.items() if j == splitter.feature_}
    return placed._replace(stump=stump)
