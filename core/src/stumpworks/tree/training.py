"""The rows, stumps and limits from which a tree is learned."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, wraps
from typing import Any, Self, TypeVar

import numpy as np

from stumpworks.base.stump import BaseStump
from stumpworks.base.target import Limits, Target
from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.data.column import TIMES, Column
from stumpworks.data.rows import rows_of
from stumpworks.data.schema import FLAT_TYPES, Data, Schema
from stumpworks.data.tables import unordered_positions
from stumpworks.engine.columns import KEYS_WORTH_THREADS
from stumpworks.engine.growth import kernel_spec, most_leaves
from stumpworks.engine.preparing import PreparedColumns
from stumpworks.engine.threads import Threads
from stumpworks.engine.thresholds import round_threshold
from stumpworks.tree.tree import PlacedStump

_LAST_RESORT = 1e-6
_MASK = 2**64 - 1
# Up to this many classes, a tree's size is in proportion to its data's.
_FEW_CLASSES = 100
_MAX_SHARES_PER_TREE, _MAX_SHARES = 100_000_000, 400_000_000
_T = TypeVar("_T")


def _once(compute: Callable[[Any], _T]) -> cached_property[_T]:
    """Make a property that is computed once for a training run and all that derive from it."""

    @wraps(compute)
    def get(self: Any) -> _T:
        if compute.__name__ not in self._shared:
            self._shared[compute.__name__] = compute(self)
        return self._shared[compute.__name__]

    return cached_property(get)


@dataclass(frozen=True)
class CandidateStump:
    """An unfitted stump that competes for nodes, on one data type. A stump of None is ``axis``."""

    stump: BaseStump | None = None
    data_type: str = DATA_TYPE_TABULAR
    weight: float = 1.0
    cache: dict[Any, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Training:
    """All that growing a tree needs.

    Attributes
    ----------
    data : dict
        The encoded inputs, by data type.
    schema : Schema
        Their description.
    target : Target
        The targets, weights and criterion.
    limits : Limits
        The limits on growth.
    stumps : sequence of CandidateStump
        The stumps that compete for each node.
    random_selection : bool
        Whether a node takes one stump drawn by weight instead of the best.
    seed : int
        The root's seed.
    n_threads : int
        The number of threads. The tree does not depend on it.
    identifiers : tuple of int
        The table's columns whose levels no stump sees. ``axis`` may test whether they are missing.
    """

    data: Data
    schema: Schema
    target: Target
    limits: Limits
    stumps: Sequence[CandidateStump] = (CandidateStump(),)
    random_selection: bool = False
    seed: int = 0
    n_threads: int = 1
    identifiers: tuple[int, ...] = ()

    @cached_property
    def _shared(self) -> dict[str, Any]:
        return {}

    @_once
    def flat(self) -> np.ndarray:
        """Return the columns that ``axis`` searches; none if it does not compete."""
        if all(each.stump is not None for each in self.stumps):
            return np.empty((len(self.target.y), 0))
        reserved = self._reserved if self.axis_trust == 1 else ()
        constants = {name: np.zeros_like(self.data[name]) for name in reserved}
        flat = self.schema.flatten(self.data | constants)
        if identifiers := list(self.identifiers):
            flat = flat.copy(order="K")
            flat[:, identifiers] = ~np.isnan(flat[:, identifiers])  # Missing values go left.
        if excluded := self.limits.excluded_columns:
            flat = flat.copy(order="K")
            flat[:, excluded] = 0  # A constant column has no split.
        return flat

    @_once
    def unmasked_flat(self) -> np.ndarray:
        """Every column that a fitted tree may test, whether or not ``axis`` searches it now."""
        return self.schema.flatten(self.data)

    @_once
    def axis_trust(self) -> float:
        """Return the share of its gain that ``axis`` keeps: a trace, with no input to itself."""
        return 1.0 if self.data.keys() & set(FLAT_TYPES) - self._reserved else _LAST_RESORT

    def table_trust(self, explained: float, n_rows: int) -> float:
        """Return the trust in a split of the table that explains this share of a node's loss.

        Stumps for series discount their gains heavily. Beside them, a split that is no better than
        chance among so many columns and thresholds keeps only a trace of its own.
        """
        if not self._reserved or explained >= 1:
            return 1.0
        evidence = -n_rows * math.log1p(-explained)
        price = 2 * math.log(n_rows * max(len(self.schema.columns), 1))
        return 1.0 if evidence > price else _LAST_RESORT

    @_once
    def _reserved(self) -> set[str]:
        """Return the series or images that ``axis`` leaves to stumps that are made for them.

        Among hundreds of time points, one often parts a node's rows as well as a pattern does,
        and then fails on new rows.
        """
        return {
            each.data_type
            for each in self.stumps
            if each.stump is not None
            and not self.random_selection
            and each.data_type in FLAT_TYPES
            and DATA_TYPE_TABULAR not in each.stump.supported_data_types
        }

    @_once
    def categorical(self) -> list[int]:
        """Return the categories among the columns of `flat`, but for the ordered ones."""
        columns = self.schema.columns[: self.flat.shape[1]]
        return [j for j in unordered_positions(columns) if j not in self.identifiers]

    @_once
    def times(self) -> dict[int, Column]:
        """Return the columns of dates and durations, by position."""
        return {j: column for j, column in enumerate(self.schema.columns) if column.kind in TIMES}

    @_once
    def protected_data(self) -> Data:
        """Return the inputs for components: float64, read-only, with constant identifiers."""
        arrays = {n: a.astype(float) if a.dtype == np.float32 else a for n, a in self.data.items()}
        if self.identifiers:
            table = arrays[DATA_TYPE_TABULAR] = arrays[DATA_TYPE_TABULAR].copy(order="K")
            table[:, self.identifiers] = 0
        return {name: read_only(array) for name, array in arrays.items()}

    @_once
    def axis_only(self) -> bool:
        """Tell whether ``axis`` is the only stump."""
        return all(each.stump is None for each in self.stumps)

    @property
    def is_compiled(self) -> bool:
        """Whether the kernels can grow the whole tree: ``axis`` alone, on a built-in target."""
        return self.axis_only and self.target.is_builtin

    def seed_at(self, path: str) -> int:
        """Return a node's 32-bit seed, by SplitMix64 as in the kernels. The root's is `seed`."""
        known = vars(self).setdefault("_seeds", {})
        seed, steps = (known[path[:-1]], path[-1]) if path[:-1] in known else (self.seed, path[1:])
        for side in steps:
            seed = seed + (1 + (side == "r")) * 0x9E3779B97F4A7C15 & _MASK
            seed = (seed ^ seed >> 30) * 0xBF58476D1CE4E5B9 & _MASK
            seed = (seed ^ seed >> 27) * 0x94D049BB133111EB & _MASK
            seed ^= seed >> 31
        known[path] = seed
        return seed % 2**32

    def check_size(self, n_trees: int = 1) -> None:
        """Refuse so many classes that their shares in each node could exhaust memory."""
        if (n_classes := sum(self.target.n_classes)) <= _FEW_CLASSES:
            return
        most = min(_MAX_SHARES_PER_TREE, _MAX_SHARES // n_trees)
        allowed = most // (2 * n_classes)
        if most_leaves(kernel_spec(self.target, self.limits), len(self.target.y)) > allowed:
            raise ValueError(
                f"y has {n_classes:,} classes, and every node holds a share of each: the limit is "
                f"{most:,} shares in each of {n_trees} tree(s). Set max_leaf_nodes to at most "
                f"{allowed:,}, or merge rare classes. For a numeric target, use a regressor."
            )

    def apply_stump(self, test: PlacedStump, rows: np.ndarray) -> np.ndarray:
        """Return a mask of the given rows that a fitted stump sends left."""
        return test.goes_left(self.data, rows)

    def threads(self) -> Threads:
        """Return a pool for the work on the columns: of one thread, if they are small."""
        return Threads(self.n_threads if self.flat.size >= KEYS_WORTH_THREADS else 1)

    def prepare(self, threads: Threads) -> PreparedColumns:
        """Sort, and bin if asked to, the columns that ``axis`` searches."""
        problem = self.flat, self.categorical, self.target, self.limits
        return PreparedColumns(*problem, threads, may_tally=self.axis_only)

    def thresholds(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return a short threshold for each of some columns, between those of (2, columns) rows."""
        low, high = self.flat[rows, columns]
        found = round_threshold(low, high)
        for position, column in self.times.items():
            for i in np.flatnonzero(columns == position):
                found[i] = column.round_time(low.item(i), high.item(i))
        return found

    def derive(self, **changes: Any) -> Self:
        """Return a copy with other attributes, which shares the columns that they leave alone."""
        derived = replace(self, **changes)
        if (
            changes.keys().isdisjoint(("data", "schema", "identifiers", "random_selection"))
            and derived.limits.excluded_columns == self.limits.excluded_columns
            and (derived.stumps is self.stumps or _kinds(derived.stumps) == _kinds(self.stumps))
        ):
            vars(derived).update(self._shared, _shared=self._shared)
        return derived

    def take(self, rows: np.ndarray) -> Self:
        """Return the same problem on some of the rows, which are numbered anew from 0."""
        data = {name: rows_of(array, rows) for name, array in self.data.items()}
        return replace(self, data=data, target=self.target.take(rows), stumps=self.fresh_stumps())

    def fresh_stumps(self) -> list[CandidateStump]:
        """Return the stumps with empty caches, as they must be for other rows or targets."""
        return [replace(each, cache={}) for each in self.stumps]


def _kinds(stumps: Sequence[CandidateStump]) -> list[tuple[BaseStump | None, str]]:
    return [(each.stump, each.data_type) for each in stumps]


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a view through which an array cannot be changed."""
    view = array.view()
    view.setflags(write=False)
    return view
