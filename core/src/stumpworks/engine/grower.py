"""The grower: one node at a time, best first, over rows that are partitioned in place."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stumpworks.base.context import NodeContext
from stumpworks.constants import DATA_TYPE_TABULAR
from stumpworks.data.column import TIMES, Column
from stumpworks.data.schema import FLAT_TYPES, Data, Schema
from stumpworks.data.tables import categorical_positions
from stumpworks.engine.columns import KEYS_WORTH_THREADS, Columns
from stumpworks.engine.flattening import flatten_growth
from stumpworks.engine.growth import STUMP, Growth
from stumpworks.engine.kernels.bins import snap_to_edges
from stumpworks.engine.kernels.layout import FLAG_BITS, TIE, Bins
from stumpworks.engine.kernels.queue import dequeue, enqueue
from stumpworks.engine.preparing import PreparedColumns
from stumpworks.engine.problem import UNLIMITED, Limits, Target, kernel_spec
from stumpworks.engine.threads import Threads
from stumpworks.tree.split_selection import Entrant, Proposal, in_random_order
from stumpworks.tree.tree import Tree

_LAST_RESORT = 1e-6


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
    entrants : sequence of Entrant
        The stumps that compete for each node.
    random_selection : bool
        Whether a node takes one entrant drawn by weight instead of the best.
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
    entrants: Sequence[Entrant] = (Entrant(),)
    random_selection: bool = False
    seed: int = 0
    n_threads: int = 1
    identifiers: tuple[int, ...] = ()

    @cached_property
    def flat(self) -> np.ndarray:
        """The columns that ``axis`` searches; none if it does not compete."""
        if all(entrant.stump is not None for entrant in self.entrants):
            return np.empty((len(self.target.y), 0))
        ceded = self._ceded if self.axis_trust == 1 else ()
        constants = {name: np.zeros_like(self.data[name]) for name in ceded}
        flat = self.schema.flatten(self.data | constants)
        if identifiers := list(self.identifiers):
            flat = flat.copy(order="K")
            flat[:, identifiers] = ~np.isnan(flat[:, identifiers])  # Missing values go left.
        if excluded := self.limits.excluded_columns:
            flat = flat.copy(order="K")
            flat[:, excluded] = 0  # A constant column has no split.
        return flat

    @cached_property
    def unmasked_flat(self) -> np.ndarray:
        """Every column that a fitted tree may test, whether or not ``axis`` searches it now."""
        return self.schema.flatten(self.data)

    @cached_property
    def axis_trust(self) -> float:
        """The share of its gain that ``axis`` keeps: a trace, if it has no input to itself."""
        return 1.0 if self.data.keys() & set(FLAT_TYPES) - self._ceded else _LAST_RESORT

    def table_trust(self, explained: float, n_rows: int) -> float:
        """Return the trust in a split of the table that explains this share of a node's loss.

        Stumps for series discount their gains heavily. Beside them, a split that is no better than
        chance among so many columns and thresholds keeps only a trace of its own.
        """
        if not self._ceded or explained >= 1:
            return 1.0
        evidence = -n_rows * math.log1p(-explained)
        price = 2 * math.log(n_rows * max(len(self.schema.columns), 1))
        return 1.0 if evidence > price else _LAST_RESORT

    @cached_property
    def _ceded(self) -> set[str]:
        """The series or images that ``axis`` leaves to rival stumps that are made for them.

        Among hundreds of time points, one often parts a node's rows as well as a pattern does,
        and then fails on new rows.
        """
        return {
            entrant.data_type
            for entrant in self.entrants
            if entrant.stump is not None
            and not self.random_selection
            and entrant.data_type in FLAT_TYPES
            and DATA_TYPE_TABULAR not in entrant.stump.supported_data_types
        }

    @cached_property
    def categorical(self) -> list[int]:
        """The categories among the columns of `flat`."""
        positions = categorical_positions(self.schema.columns[: self.flat.shape[1]])
        return [j for j in positions if j not in self.identifiers]

    @cached_property
    def times(self) -> dict[int, Column]:
        """The columns of dates and durations, by position."""
        return {j: column for j, column in enumerate(self.schema.columns) if column.kind in TIMES}

    @cached_property
    def protected_data(self) -> Data:
        """The inputs as components get them: float64, read-only, and with constant identifiers."""
        arrays = {n: a.astype(float) if a.dtype == np.float32 else a for n, a in self.data.items()}
        if self.identifiers:
            table = arrays[DATA_TYPE_TABULAR] = arrays[DATA_TYPE_TABULAR].copy(order="K")
            table[:, self.identifiers] = 0
        return {name: read_only(array) for name, array in arrays.items()}

    @property
    def axis_only(self) -> bool:
        """Whether ``axis`` is the only stump."""
        return all(entrant.stump is None for entrant in self.entrants)

    def threads(self) -> Threads:
        """Return a pool for the work on the columns: of one thread, if they are small."""
        return Threads(self.n_threads if self.flat.size >= KEYS_WORTH_THREADS else 1)

    def prepare(self, threads: Threads) -> PreparedColumns:
        """Sort, and bin if asked to, the columns that ``axis`` searches."""
        problem = self.flat, self.categorical, self.target, self.limits
        return PreparedColumns(*problem, threads, may_tally=self.axis_only)

    def context(self, rows: np.ndarray, target: Target, node_id: str, seed: int) -> NodeContext:
        """Describe one node to the components that are fitted there."""
        data, columns = self.protected_data, self.schema.columns
        rows = read_only(rows)
        return NodeContext(target, self.limits, data, columns, rows, node_id, seed, self.n_threads)


def grow_tree(training: Training) -> Tree:
    """Grow a tree greedily."""
    with training.threads() as threads:
        prepared = training.prepare(threads)
        return Grower(
            training, prepared.for_tree(training.target, threads, last=True), prepared.bins
        ).grow()


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a view through which an array cannot be changed."""
    view = array.view()
    view.flags.writeable = False
    return view


class Grower:
    """Grows one tree, and uses up the columns that it is given."""

    def __init__(self, training: Training, columns: Columns, bins: Bins | None) -> None:
        self.training, self.columns, self.bins = training, columns, bins
        self.rows, self.threads, self.axis_only = columns.rows, columns.threads, training.axis_only
        target, limits = training.target, training.limits
        any_order = limits.max_leaf_nodes >= self.rows.orders.shape[1]
        self.by_branch = any_order and columns.grows_branches and self.threads.count > 1
        self.large_node = self._large_node()
        spec = kernel_spec(target, limits, self.large_node)
        self.growth = Growth.at_root(self.rows, spec, training.seed)
        self.proposals: dict[int, Proposal] = {}
        self.node_ids = {0: "R"}

    def grow(self) -> Tree:
        """Split nodes until none may be split."""
        self._split_all()
        # The keys make way for the fitted tree's arrays.
        self.rows = self.rows._replace(keys=np.empty((0, 0), np.uint32))
        del self.columns
        if self.bins:
            snap_to_edges(self.growth.nodes.table[: self.growth.progress["nodes"]], self.bins)
        stumps = {index: proposal.placed for index, proposal in self.proposals.items()}
        flat, times, target = self.training.flat, self.training.times, self.training.target
        tree = flatten_growth(self.growth, stumps, flat, self.rows.is_category, times, target)
        if not self.training.identifiers:
            return tree
        # On a category, "is missing" is a list of no levels.
        tests_missing = np.isin(tree.column, self.training.identifiers)
        threshold = np.where(tests_missing, np.nan, tree.threshold)
        return replace(tree, threshold=threshold, missing_left=tree.missing_left | tests_missing)

    def _split_all(self) -> None:
        growth, columns = self.growth, self.columns
        columns.start(growth)
        if not self.axis_only or growth.size(0) >= self.large_node:
            self._examine(0)
        while not growth.finished:
            growth.make_room(columns.n_levels)
            waiting = growth.progress["waiting"]
            if waiting and (
                not self.axis_only or growth.size(growth.nodes.heap[0]) >= self.large_node
            ):
                self._split(dequeue(growth.nodes))
            elif waiting and self.by_branch:
                columns.grow_branches(growth, growth.take_waiting())
            else:
                columns.grow_small_nodes(growth)

    def _large_node(self) -> int:
        """Return the size from which threads share a node's columns."""
        if self.threads.count == 1:
            return UNLIMITED
        n_columns, n_rows = len(self.rows.keys), self.rows.orders.shape[1]
        branch = n_rows // (3 * self.threads.count) if self.by_branch else 0
        return max(self.columns.large_keys // n_columns, branch, 64)

    def _examine(self, index: int) -> None:
        """Find a node's split, and queue the node if it has one."""
        growth, training = self.growth, self.training
        growth.progress["examined"] = index + 1
        node = growth.nodes.table[index]
        if not node["splittable"]:
            return
        if self.axis_only:
            self.columns.search(growth, index)
            enqueue(growth.nodes, growth.spec, index)
            return
        # Components take 32-bit seeds; the root's is the tree's own.
        rows, seed = self._rows_of(index), int(node["seed"]) % 2**32
        context = training.context(rows, training.target.take(rows), self.node_ids[index], seed)
        drawn = training.random_selection
        best, winner = (-np.inf, 1.0, STUMP), None
        for entrant in in_random_order(training.entrants, seed) if drawn else training.entrants:
            proposal = None
            if entrant.stump is None:
                self.columns.search(growth, index)
                offer = node["gain"], node["trust"], node["column"]
            elif proposal := self._propose(entrant, context):
                scale = node["weight"] * training.target.loss_per_impurity
                offer = proposal.gain * proposal.trust * scale, proposal.trust, STUMP
            else:
                continue
            if entrant.data_type == DATA_TYPE_TABULAR and offer[0] > 0:
                share = training.table_trust(offer[0] / node["loss"], len(rows))
                share = min(share, training.axis_trust) if entrant.stump is None else share
                offer = offer[0] * share, offer[1] * share, offer[2]
            if offer[0] > best[0] + TIE * node["loss"]:
                best, winner = offer, proposal
                if drawn:
                    break
        node["gain"], node["trust"], node["column"] = best
        if winner:
            self.proposals[index] = winner
        enqueue(growth.nodes, growth.spec, index)

    def _propose(self, entrant: Entrant, context: NodeContext) -> Proposal | None:
        target = self.training.target
        weight = None if target.weight is None else read_only(target.weight)
        return entrant.propose(context, read_only(target.labels), weight)

    def _split(self, index: int) -> None:
        growth = self.growth
        if index in self.proposals:
            self.rows.goes_left[self._rows_of(index)] = self.proposals[index].left
            self.proposals[index] = self.proposals[index]._replace(left=np.empty(0, bool))
        self.columns.divide(growth, index)
        left, node_id = int(growth.nodes.table[index]["left"]), self.node_ids.pop(index, "")
        for child, side in (left, "l"), (left + 1, "r"):
            self.node_ids[child] = node_id + side
            self._examine(child)

    def _rows_of(self, index: int) -> np.ndarray:
        node = self.growth.nodes.table[index]
        return (self.rows.orders[0, node["start"] : node["stop"]] >> FLAG_BITS).astype(np.intp)
