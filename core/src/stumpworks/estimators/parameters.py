"""A tree's parameters, checked and turned into what the engine takes."""

import math
import secrets
from numbers import Integral, Real
from typing import Any

import numpy as np

from stumpworks.base.target import UNLIMITED, Limits, Target
from stumpworks.data.column import CATEGORY
from stumpworks.data.schema import Schema
from stumpworks.data.tables import named_positions


def check_number(
    name: str, value: Any, low: float, high: float = math.inf, whole: bool = False
) -> Any:
    """Return a parameter if it is a finite number from ``low`` to ``high``, and raise otherwise."""
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and value != math.inf):
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        kind = "an integer" if whole else "a number"
        raise ValueError(f"{name} must be {kind} {bounds}; got {value!r}.")
    return value


def read_seed(random_state: Any) -> int:
    """Return a 32-bit seed. None gives a fresh one, without touching any global generator."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return int(check_number("random_state", random_state, 0, 2**32 - 1, whole=True))


def read_limits(params: Any, schema: Schema, target: Target) -> Limits:
    """Turn an estimator's limits, some of which may be fractions, into counts."""
    n_rows, bins = len(target.y), params.max_bins
    # It has no default on the class: scikit-learn sets it on any model that has the attribute.
    fraction = getattr(params, "min_weight_fraction_leaf", 0.0)
    check_number("min_weight_fraction_leaf", fraction, 0, 0.5)
    decrease = check_number("min_impurity_decrease", params.min_impurity_decrease, 0)
    return Limits(
        max_depth=_optional_count("max_depth", params.max_depth),
        max_leaf_nodes=_optional_count("max_leaf_nodes", params.max_leaf_nodes),
        max_features=_max_features(params.max_features, schema.n_flat_columns),
        max_bins=None if bins is None else check_number("max_bins", bins, 2, 255, whole=True),
        min_samples_split=_rows("min_samples_split", params.min_samples_split, 2, n_rows),
        min_samples_leaf=_rows("min_samples_leaf", params.min_samples_leaf, 1, n_rows),
        min_weight_leaf=fraction * target.total_weight,
        min_impurity_decrease=decrease,
        monotonic_cst=_directions(params.monotonic_cst, schema, target),
        excluded_columns=_excluded(params.axis_features, schema),
        ccp_alpha=check_number("ccp_alpha", params.ccp_alpha, 0),
    )


def _excluded(allowed: Any, schema: Schema) -> tuple[int, ...]:
    if allowed is None:
        return ()
    positions = named_positions("axis_features", allowed, schema.names)
    return tuple(j for j in range(len(schema.columns)) if j not in positions)


def _optional_count(name: str, value: Any) -> int:
    return UNLIMITED if value is None else int(check_number(name, value, 1, whole=True))


def _rows(name: str, value: Any, least: int, n_rows: int) -> int:
    if isinstance(value, float | np.floating) and 0 < value <= 1:
        return max(least, math.ceil(value * n_rows))
    return min(int(check_number(name, value, least, whole=True)), n_rows + 1)


def _max_features(value: Any, n_columns: int) -> int:
    if value is None:
        return UNLIMITED
    if isinstance(value, str):
        if value not in ("sqrt", "log2"):
            raise ValueError(f"max_features must be 'sqrt', 'log2' or a number; got {value!r}.")
        return max(1, int(getattr(math, value)(max(1, n_columns))))
    if isinstance(value, float | np.floating) and 0 < value <= 1:
        return max(1, int(value * n_columns))
    return min(int(check_number("max_features", value, 1, whole=True)), UNLIMITED)


def _directions(constraints: Any, schema: Schema, target: Target) -> np.ndarray | None:
    if constraints is None:
        return None
    if isinstance(constraints, dict):
        if unknown := constraints.keys() - set(schema.names):
            raise ValueError(f"monotonic_cst names no such column: {unknown.pop()!r}.")
        constraints = [constraints.get(name, 0) for name in schema.names]
        constraints += [0] * (schema.n_flat_columns - len(constraints))
    directions = np.asarray(constraints)
    if directions.shape != (schema.n_flat_columns,) or not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst needs -1, 0 or 1 for {schema.n_flat_columns} columns.")
    if target.y.shape[1] > 1 or target.n_slots > 2:
        raise ValueError("monotonic_cst needs one target: a number, or one of two classes.")
    for column, direction in zip(schema.columns, directions, strict=False):
        if direction and column.kind == CATEGORY and not column.ordered:
            raise ValueError(
                f"monotonic_cst cannot order the category {column.name!r}. Give its levels an "
                "order, as an ordered pandas Categorical or a polars Enum."
            )
    return directions if directions.any() else None
