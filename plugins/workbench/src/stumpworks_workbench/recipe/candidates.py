"""The kinds of tree among which the recipe chooses."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier

from stumpworks import DATA_TYPE_TS, Stump, import_optional
from stumpworks.toolkit import Schema, find_registered
from stumpworks_leaf_models import LinearLeaf
from stumpworks_search import DistilledSearch

_SERIES_STUMPS = "interval", "shapelet-sum"
# With more, a teacher takes long, and real rows teach as well.
_MOST_DISTILLED_ROWS, _MOST_DISTILLED_CLASSES = 20_000, 10
_WORTH_LINEAR_TERMS, _SKEWED = 0.01, 1.0
QUICK_DISTILLED = DistilledSearch(n_rows=2500, n_trees=16)


class Candidate(NamedTuple):
    """An unfitted tree, and how its size is chosen.

    Attributes
    ----------
    tree : estimator
        At its largest size.
    is_nested : bool
        Whether its first splits are its smaller trees, so that one fit validates every size.
    margin, errors : float
        What it must save to replace an earlier candidate: as a share of a single leaf's loss, and
        in standard errors.
    quicker : dict
        Settings that save time in validation, and change the result little.
    """

    tree: Any
    is_nested: bool = True
    margin: float = 0.005
    errors: float = 1.5
    quicker: Mapping[str, Any] = {}


def list_candidates(
    tree: Any, stump_sets: Sequence[list[Any]], y: np.ndarray, improve: bool, linear: bool
) -> list[Candidate]:
    """Return the trees to validate, in order of preference."""
    found = [Candidate(clone(tree).set_params(base_stumps=stumps)) for stumps in stump_sets]
    if stump_sets[0] != ["axis"] or not improve:
        return found
    is_small = len(y) <= _MOST_DISTILLED_ROWS
    if is_classifier(tree) and is_small and len(set(y.tolist())) <= _MOST_DISTILLED_CLASSES:
        distilled = clone(found[0].tree).set_params(search="distilled", shrinkage=0)
        quicker = {"search": QUICK_DISTILLED}
        found.insert(0, Candidate(distilled, is_nested=False, quicker=quicker))
    if linear and not tree.monotonic_cst:
        leaves = LinearLeaf(features=tree.axis_features)
        quick = {"leaf_model": clone(leaves).set_params(n_candidates=1)}
        trees = [clone(each.tree).set_params(leaf_model=leaves) for each in found]
        if is_skewed(y):
            trees += [clone(each).set_params(criterion="poisson") for each in trees]
        # Linear terms are so often better that they need no test of significance.
        found += [Candidate(each, True, _WORTH_LINEAR_TERMS, 0.0, quick) for each in trees]
    return found


def is_skewed(y: np.ndarray) -> bool:
    """Tell whether a target has a long upper tail, and comes near zero without passing it."""
    scaled = (y - y.mean()) / (y.std() or 1)
    return bool(0 <= y.min() < y.std() and np.mean(scaled**3) > _SKEWED)


def stump_sets(schema: Schema, names: Sequence[Any]) -> list[list[Any]]:
    """Return the user's stumps, or else the sets of them that suit the data, the plainest first."""
    if names:
        return [list(names)]
    if DATA_TYPE_TS in schema.shapes:
        return [["axis", name] if schema.columns else [name] for name in _SERIES_STUMPS]
    has_dates = any(column.has_dates for column in schema.columns)
    return [["axis"], ["axis", "calendar"]] if has_dates else [["axis"]]


def fixed_time_columns(schema: Schema, table: np.ndarray, time: np.ndarray) -> list[str]:
    """Name the columns whose thresholds would be fixed dates: dates, and numbers such as a year."""
    order, names = np.argsort(time, kind="stable"), []
    for column, values in zip(schema.columns, table.T, strict=True):
        steps = np.diff((values := values[order])[~np.isnan(values)])
        is_monotonic = column.kind == "number" and (steps > 0).any() != (steps < 0).any()
        if is_monotonic or column.has_dates:
            names.append(column.name)
    return names


def fair_stumps(names: Sequence[str], sensitive: Sequence[str], penalty: float | None) -> list[Any]:
    """Give each stump's transformer the fair splitter, as its promises need."""
    fair_stump = import_optional("stumpworks_fair", "./plugins/fair").fair_stump
    options = {} if penalty is None else {"penalty": penalty}
    distinct = dict.fromkeys("axis" if name == "fair" else name for name in names)
    return [fair_stump(list(sensitive), transformer=_transformer(n), **options) for n in distinct]


def _transformer(name: str) -> Any:
    stump = find_registered("stump", name).load()()
    if type(stump) is not Stump or stump.splitter is not None:
        raise ValueError(f"--sensitive cannot be used with {name!r}, which has its own splitter.")
    return stump.transformer
