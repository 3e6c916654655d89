"""A fitted tree as flat arrays, and the routing of rows through it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.data.rows import rows_of
from stumpworks.data.schema import FLAT_TYPES, Data, Schema
from stumpworks.engine.kernels.flattening import breadth_first
from stumpworks.engine.kernels.layout import LEAF
from stumpworks.engine.kernels.linear_splits import descend_sums
from stumpworks.engine.kernels.routing import BLOCK, STEP, descend, write_paths, write_steps
from stumpworks.engine.linear_splits import Sums, pack_sums
from stumpworks.engine.threads import Threads

if TYPE_CHECKING:
    from stumpworks.base.stump import BaseStump

NODE_ARRAYS = {
    "left": np.int32,
    "column": np.int32,
    "threshold": np.float64,
    "missing_left": np.bool_,
    "n_levels": np.int32,
    "n_samples": np.int64,
    "weight": np.float64,
    "impurity": np.float64,
    "value": np.float64,
}
_ROWS_WORTH_THREADS = 50_000
_VALUES_AT_ONCE = 2**19


class PlacedStump(NamedTuple):
    """A fitted stump, and the input that it reads."""

    stump: "BaseStump"
    data_type: str

    def goes_left(self, data: Data, rows: np.ndarray) -> np.ndarray:
        """Route some of the rows, a block at a time, so that the input is never copied whole."""
        whole = data[self.data_type]
        if (count := min(len(rows), len(rows) * whole[:1].size // _VALUES_AT_ONCE)) > 1:
            return np.concatenate([self.goes_left(data, r) for r in np.array_split(rows, count)])
        X = rows_of(whole, rows)
        left = np.asarray(self.stump.apply(X.astype(np.float64) if X.dtype == np.float32 else X))
        if left.dtype != bool or left.shape != rows.shape:
            raise TypeError(
                f"{type(self.stump).__name__}.apply must return one boolean a row, True for left; "
                f"it returned {left.dtype} of the shape {left.shape} for {len(rows)} rows."
            )
        return left


@dataclass(frozen=True, eq=False)
class Tree:
    """The nodes of a fitted tree, numbered breadth first from the root, 0.

    Attributes
    ----------
    left : ndarray
        The left child, or -1 at a leaf. The right child is the next node.
    column : ndarray
        The tested column of `Schema.flatten`; negative at a leaf or at one of the `stumps`.
    threshold : ndarray
        Values up to it go left. It is NaN for a list of levels, and infinite for "is not missing".
    missing_left : ndarray
        Whether missing values go left.
    n_levels, levels : ndarray
        How many levels each node sends left, and their sorted codes, node after node.
    n_samples, weight, impurity : ndarray
        The number, total weight and impurity of each node's training rows.
    value : ndarray of shape (nodes, slots)
        The share of each class of each target, or the value of each target.
    stumps : dict
        The `PlacedStump` of each node that is not a plain test of a column.
    counts : ndarray of shape (nodes, slots) or None
        The training rows of each class, where `value` does not give them. See `observed`.
    is_adjusted : bool
        Whether `value` was shrunk or constrained.
    """

    left: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    n_levels: np.ndarray
    n_samples: np.ndarray
    weight: np.ndarray
    impurity: np.ndarray
    value: np.ndarray
    levels: np.ndarray
    stumps: Mapping[int, PlacedStump] = field(default_factory=dict)
    counts: np.ndarray | None = None
    is_adjusted: bool = False

    def __len__(self) -> int:
        return len(self.left)

    def __getstate__(self) -> dict[str, Any]:
        state = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return state | {"stumps": dict(self.stumps)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.freeze()

    def freeze(self) -> None:
        """Make the arrays and the mapping of stumps read-only, as a model does with its tree."""
        for name in (*NODE_ARRAYS, "levels", "counts"):
            if (array := getattr(self, name)) is not None:
                array.setflags(write=False)
        vars(self)["stumps"] = MappingProxyType(dict(self.stumps))

    @cached_property
    def is_leaf(self) -> np.ndarray:
        """A mask of the leaves."""
        return _frozen(self.left == LEAF)

    @cached_property
    def parent(self) -> np.ndarray:
        """Each node's parent; -1 for the root."""
        return _frozen(np.append(-1, np.repeat(np.flatnonzero(~self.is_leaf), 2)))

    @cached_property
    def layers(self) -> list[slice]:
        """The nodes at each depth."""
        ends, splits_before = [0, 1], np.cumsum(~self.is_leaf)
        while ends[-1] < len(self):
            ends.append(1 + 2 * int(splits_before[ends[-1] - 1]))
        return [slice(*pair) for pair in pairwise(ends)]

    @cached_property
    def leaf_ranges(self) -> tuple[np.ndarray, np.ndarray]:
        """With leaves counted from left to right, each node's first leaf and number of leaves."""
        first, count = np.zeros(len(self), np.intp), np.ones(len(self), np.intp)
        upwards = list(self.splits_upwards())
        for nodes in upwards:
            count[nodes] = count[self.left[nodes]] + count[self.left[nodes] + 1]
        for nodes in reversed(upwards):
            left = self.left[nodes]
            first[left], first[left + 1] = first[nodes], first[nodes] + count[left]
        return _frozen(first), _frozen(count)

    @cached_property
    def used_columns(self) -> list[int]:
        """The columns that the plain tests read."""
        return sorted(set(self.column[self.column >= 0].tolist()))

    @cached_property
    def is_plain(self) -> bool:
        """Whether the tree shows no sign of weights, adjustments or nodes without rows."""
        sizes = self.n_samples
        is_whole = sizes.all() and (self.weight == sizes).all()
        return bool(is_whole) and self.counts is None and not self.is_adjusted

    def gains(self) -> np.ndarray:
        """Return the fall in weighted impurity at each node; 0 at a leaf."""
        loss = self.impurity * self.weight
        return np.where(self.is_leaf, 0.0, loss - loss[self.left] - loss[self.left + 1]).clip(min=0)

    def split_shares(self, schema: Schema) -> sparse.csr_array:
        """Return a (nodes, features) matrix in which the row of each split sums to 1.

        A stump that does not name its sources is attributed evenly to all of its input.
        """
        plain = np.flatnonzero(self.column >= 0)
        wholes = [data_type for data_type in schema.shapes if data_type not in FLAT_TYPES]
        nodes, columns, shares = [plain], [self.column[plain]], [np.ones(len(plain))]
        for node, (stump, data_type) in self.stumps.items():
            if data_type in wholes:
                sources, offset = {0: 1.0}, schema.n_flat_columns + wholes.index(data_type)
            else:
                width, offset = math.prod(schema.shapes[data_type]), schema.flat_offset(data_type)
                sources = stump.source_columns() or dict.fromkeys(range(width), 1.0)
            weights = np.fromiter(sources.values(), float)
            nodes.append(np.full(len(sources), node))
            columns.append(offset + np.fromiter(sources, int))
            shares.append(weights / weights.sum())
        places = np.concatenate(nodes), np.concatenate(columns)
        shape = len(self), schema.n_flat_columns + len(wholes)
        return sparse.csr_array((np.concatenate(shares), places), shape)

    def observed(self, node: int) -> tuple[float, ...] | None:
        """Return each class's unweighted share of a node's rows; None if it is not recorded."""
        n_rows, value = self.n_samples.item(node), self.value[node]
        if self.counts is None:
            is_pure = n_rows and not (value % 1).any()  # No adjustment makes a node so.
            return tuple(value.tolist()) if self.is_plain or is_pure else None
        # A batch may have brought rows that were not counted.
        is_whole = n_rows and self.counts[node].sum() == n_rows * round(value.sum())
        return tuple((self.counts[node] / n_rows).tolist()) if is_whole else None

    def levels_of(self, node: int) -> np.ndarray:
        """Return the codes that a node sends left."""
        return self.levels[self._levels_start[node] :][: self.n_levels[node]]

    def column_test(self, node: int) -> tuple[int, Any, bool, bool]:
        """Return a node's column, threshold or codes, whether they are codes, and missing side."""
        threshold = self.threshold.item(node)
        if is_category := threshold != threshold:
            threshold = tuple(self.levels_of(node).tolist())
        return self.column.item(node), threshold, is_category, self.missing_left.item(node)

    def splits_upwards(self) -> Iterator[np.ndarray]:
        """Yield the inner nodes at each depth, deepest first."""
        for layer in reversed(self.layers[:-1]):
            yield layer.start + np.flatnonzero(~self.is_leaf[layer])

    def apply(
        self, data: Data, schema: Schema, n_threads: int = 1, start: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the leaf that each encoded row reaches, from the root or from ``start``."""
        n_rows = len(next(iter(data.values())))
        at = np.zeros(n_rows, np.intp) if start is None else start.astype(np.intp)
        sums = self._sums if schema.bare_type == DATA_TYPE_TABULAR else None
        if sums and sums.n_columns > len(schema.columns):  # A damaged file: its stump will say so.
            sums = None
        if sums and sums.is_whole:
            return _move(descend_sums, data[DATA_TYPE_TABULAR], sums[:2], at, n_threads)
        flat = schema.flatten(data) if self.used_columns or sums else np.zeros((n_rows, 1))
        if not self.stumps:
            return _move(descend, flat, self._steps, at, n_threads)
        asks = ~self.is_leaf & (sums.nodes["n_terms"] == 0) if sums else ~self.is_leaf
        while not self.is_leaf[at].all():
            if sums:
                _move(descend_sums, flat, sums[:2], at, n_threads)
            _move(descend, flat, self._steps, at, n_threads)
            if (waiting := np.flatnonzero(asks[at])).size:
                self._ask_stumps(data, at, waiting)
        return at

    def paths(self, nodes: np.ndarray) -> sparse.csr_matrix:
        """Return a matrix with one row for each given node, which marks it and its ancestors."""
        ends = np.zeros(len(nodes) + 1, np.intp)
        np.cumsum(self._path_lengths[nodes], out=ends[1:])
        marked = np.empty(ends[-1], np.int32)
        write_paths(self.parent, np.ascontiguousarray(nodes, np.intp), ends, marked)
        marks = np.ones(len(marked), np.intp), marked, ends
        return sparse.csr_matrix(marks, shape=(len(nodes), len(self)))

    def subtree(self, root: int = 0, leaves: np.ndarray | None = None) -> Self:
        """Return the tree below a node, cut off at the nodes of the mask ``leaves``."""
        left = self.left if leaves is None else np.where(leaves, LEAF, self.left)
        order = order_nodes(left, root)
        kept = {name: getattr(self, name)[order] for name in NODE_ARRAYS}
        inner = left[order] != LEAF
        kept["left"] = number_children(inner)
        for name, blank in ("column", LEAF), ("threshold", 0), ("missing_left", 0), ("n_levels", 0):
            kept[name][~inner] = blank
        levels = self.levels[gather_ranges(self._levels_start[order], kept["n_levels"])]
        numbers = enumerate(order.tolist()) if self.stumps else ()
        stumps = {
            new: self.stumps[old] for new, old in numbers if inner[new] and old in self.stumps
        }
        counts = None if self.counts is None else self.counts[order]
        return replace(self, **kept, levels=levels, stumps=stumps, counts=counts)

    @cached_property
    def _levels_start(self) -> np.ndarray:
        return np.cumsum(self.n_levels) - self.n_levels

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray | None]:
        return join_steps([self])[:2]

    @cached_property
    def _path_lengths(self) -> np.ndarray:
        sizes = [layer.stop - layer.start for layer in self.layers]
        return np.repeat(np.arange(1, len(sizes) + 1), sizes)

    @cached_property
    def _sums(self) -> Sums | None:
        return pack_sums(self)

    def _ask_stumps(self, data: Data, at: np.ndarray, waiting: np.ndarray) -> None:
        """Move the waiting rows one step, node by node."""
        waiting = waiting[np.argsort(at[waiting], kind="stable")]
        for rows in np.split(waiting, np.flatnonzero(np.diff(at[waiting])) + 1):
            node = int(at[rows[0]])
            at[rows] = self.left[node] + ~self.stumps[node].goes_left(data, rows)


def _frozen(array: np.ndarray) -> np.ndarray:
    array.setflags(write=False)
    return array


def _move(kernel: Any, X: np.ndarray, tables: tuple, at: np.ndarray, n_threads: int) -> np.ndarray:
    """Run a kernel that moves rows down a tree, and return where they then are."""
    X = X.view()
    X.setflags(write=False)  # Or numba would compile the kernel for both kinds of array.

    def move_share(share: slice) -> None:
        kernel(X, share.start, share.stop, *tables, at, np.empty(BLOCK, np.uint64))

    if n_threads == 1 or len(at) < _ROWS_WORTH_THREADS:
        move_share(slice(0, len(at)))
    else:
        with Threads(n_threads) as threads:
            threads.map(move_share, threads.shares(len(at)))
    return at


def join_steps(trees: Sequence[Tree]) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """Return the steps of some trees, their lists of levels (None without any) and their roots."""
    sizes = np.array([len(tree) for tree in trees], np.intp)
    roots, steps = sizes.cumsum() - sizes, np.empty(sizes.sum(), STEP)
    if not trees:
        return steps, None, roots
    names = "left", "column", "threshold", "missing_left", "n_levels", "levels"
    left, *tests, levels = (np.concatenate([getattr(t, name) for t in trees]) for name in names)
    lists = np.empty(len(levels) + len(steps) // 2)
    listed = write_steps(left + roots.repeat(sizes), *tests, levels, steps, lists)
    return steps, lists[:listed].copy() if listed else None, roots


def order_nodes(left: np.ndarray, root: int = 0) -> np.ndarray:
    """List the nodes below a root, breadth first."""
    order = np.full(len(left), root, np.int64)
    return order[: breadth_first(np.array(left, np.int32), order)]


def number_children(inner: np.ndarray) -> np.ndarray:
    """Return `Tree.left` for nodes in breadth-first order, given which of them are split."""
    return np.where(inner, 2 * np.cumsum(inner) - 1, LEAF).astype(np.int32)


def gather_ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Concatenate ``range(start, start + size)`` for each pair."""
    return np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
