"""Where two fitted models, or their predictions, first differ."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from stumpworks.io.saveable import Saveable
from stumpworks.tree.tree import NODE_ARRAYS

# Wide enough for sums taken in another order, and far too narrow for another split.
ROUNDING = 1e-9
_ROWS_SHOWN = 10
# They change with the last bit of any number, and are not what a model learned.
_DIGESTS = ("digest", "fingerprint")


def output_difference(
    old: dict[str, Any], new: dict[str, Any], tolerance: float = ROUNDING
) -> str | None:
    """Name the methods and rows whose results differ, or return None."""
    found = []
    for method in old:
        before, after = by_row(old[method]), by_row(new[method])
        if before.shape != after.shape:
            found.append(f"{method} has the shape {after.shape}, not {before.shape}")
        elif rows := _unequal_rows(before, after, tolerance).tolist():
            found.append(
                f"{method} differs on {len(rows)} of {len(before)} rows, {rows[:_ROWS_SHOWN]}: "
                f"row {rows[0]} went from {before.tolist()[rows[0]]} to {after.tolist()[rows[0]]}"
            )
    return "; ".join(found) or None


def by_row(result: Any) -> np.ndarray:
    """Return a method's result as one array. For several targets it may be a list of them."""
    several = isinstance(result, list) and isinstance(result[0], np.ndarray)
    return np.column_stack(result) if several else np.asarray(result)


def model_difference(old: Any, new: Any, tolerance: float = ROUNDING) -> str | None:
    """Describe the first difference between what two models learned, or return None."""
    return next(_differences(old, new, "model", tolerance), None)


def parts_of(value: Any) -> Iterator[Saveable]:
    """Yield every object that a fitted model holds, among its parameters or in its state."""
    yield from _parts(value, fitted=True)


def _parts(value: Any, fitted: bool) -> Iterator[Saveable]:
    if isinstance(value, Saveable):
        yield value
        yield from _parts(value.get_params(deep=False), False)
        yield from _parts(value.get_state() if fitted else None, True)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item, fitted)


def _differences(old: Any, new: Any, place: str, tolerance: float) -> Iterator[str]:
    if isinstance(old, Saveable) or isinstance(new, Saveable):
        if type(old) is type(new):
            yield from _differences(old.get_saved_state(), new.get_saved_state(), place, tolerance)
        else:
            yield f"{place} went from {type(old).__name__} to {type(new).__name__}"
    elif isinstance(old, dict) and isinstance(new, dict):
        old, new = ({k: v for k, v in each.items() if k not in _DIGESTS} for each in (old, new))
        if old.keys() != new.keys():
            yield f"{place} went from the fields {list(old)} to {list(new)}"
            return
        if old.keys() >= NODE_ARRAYS.keys():
            yield from _node_differences(old, new, place, tolerance)
        for key in old:
            yield from _differences(old[key], new[key], f"{place}.{key}", tolerance)
    elif _is_nested(old) and _is_nested(new):
        for position, pair in enumerate(zip(old, new, strict=False)):
            yield from _differences(*pair, f"{place}[{position}]", tolerance)
        if len(old) != len(new):
            yield f"{place} went from {len(old)} items to {len(new)}"
    elif _is_nested(old) or _is_nested(new) or np.shape(old) != np.shape(new):
        yield f"{place} went from {old!r:.80} to {new!r:.80}"
    else:
        before, after = np.ravel(old), np.ravel(new)
        for at in _unequal_rows(before, after, tolerance)[:1]:
            where = f"{place}[{at}]" if np.ndim(old) else place
            yield f"{where} went from {before.item(at)!r} to {after.item(at)!r}"


def _is_nested(value: Any) -> bool:
    """Tell a container from a scalar or a run of numbers, which is compared as one array."""
    if isinstance(value, np.ndarray):
        return value.dtype == object and value.ndim > 0
    return isinstance(value, list | tuple) and not all(isinstance(x, int | float) for x in value)


def _node_differences(old: Any, new: Any, place: str, tolerance: float) -> Iterator[str]:
    """Compare two trees' states node by node, from the root."""
    count = min(len(old["left"]), len(new["left"]))
    unequal = {
        name: set(_unequal_rows(old[name][:count], new[name][:count], tolerance).tolist())
        for name in NODE_ARRAYS
        if old[name].shape[1:] == new[name].shape[1:]
    }
    stumps = [{entry["node"]: entry["stump"] for entry in tree["stumps"]} for tree in (old, new)]
    paths = {0: "R"}
    for node in range(count):
        if (left := int(old["left"][node])) > 0:
            paths[left], paths[left + 1] = paths[node] + "l", paths[node] + "r"
        details = [
            f"{name} went from {old[name][node].tolist()} to {new[name][node].tolist()}"
            for name, nodes in unequal.items()
            if node in nodes
        ]
        details += _differences(stumps[0].get(node), stumps[1].get(node), "stump", tolerance)
        if not np.array_equal(_levels(old, node), _levels(new, node)):
            details.append("other levels go left")
        if details:
            before, after = _split_of(old, stumps[0], node), _split_of(new, stumps[1], node)
            change = f"`{before}`" if before == after else f"was `{before}`, is `{after}`"
            yield f"node {node} ({paths[node]}) of {place}, {change}: {details[0]}"


def _levels(tree: Any, node: int) -> np.ndarray:
    return tree["levels"][tree["n_levels"][:node].sum() :][: tree["n_levels"][node]]


def _split_of(tree: Any, stumps: dict[int, Any], node: int) -> str:
    if node in stumps:
        return stumps[node].get_rule()["textual_rule"]
    if tree["left"][node] < 0:
        return "a leaf"
    threshold = tree["threshold"][node]
    test = f"in {_levels(tree, node).tolist()}" if np.isnan(threshold) else f"<= {threshold}"
    return f"column {tree['column'][node]} {test}"


def _unequal_rows(old: np.ndarray, new: np.ndarray, tolerance: float) -> np.ndarray:
    if old.dtype.kind == new.dtype.kind == "f":
        # What should be zero comes out as rounding error, in proportion to its neighbours.
        noise = tolerance * 1e-4 * np.abs(old[np.isfinite(old)]).max(initial=0)
        equal = np.isclose(new, old, rtol=tolerance, atol=noise, equal_nan=True)
    else:
        equal = (old == new) | ((old != old) & (new != new))
    return np.flatnonzero(~equal.all(axis=tuple(range(1, equal.ndim))))
