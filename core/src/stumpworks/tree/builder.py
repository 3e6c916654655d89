"""The builder, which makes a read-only tree or a changed copy of one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from stumpworks.base.splitter import goes_left
from stumpworks.base.target import Target
from stumpworks.data.column import CATEGORY
from stumpworks.engine.growth import STUMP
from stumpworks.engine.kernels.layout import LEAF
from stumpworks.tree.leaf_values import count_classes, group_quantiles
from stumpworks.tree.node_statistics import with_statistics
from stumpworks.tree.training import Training
from stumpworks.tree.tree import PlacedStump, Tree, number_children


class ColumnTest(NamedTuple):
    """A split of the ``axis`` stump. A tuple in place of the threshold lists levels."""

    column: int
    threshold: float | tuple[float, ...]
    missing_left: bool

    def goes_left(self, values: np.ndarray) -> np.ndarray:
        """Return a mask of the column's values that go left."""
        is_subset = isinstance(self.threshold, tuple)
        return goes_left(values, self.threshold, is_subset, self.missing_left)


Test = ColumnTest | PlacedStump
Bounds = tuple[float, float]


def route(test: Test, training: Training, rows: np.ndarray) -> np.ndarray:
    """Return a mask of the training rows, among those given, that a test sends left."""
    if not len(rows):
        return np.zeros(0, bool)
    if isinstance(test, PlacedStump):
        return training.apply_stump(test, rows)
    values = training.unmasked_flat[:, test.column][rows]
    return test.goes_left(values.astype(np.float64, copy=False))


@dataclass(eq=False)
class Branch:
    """An editable node with all that is below it. A leaf has no test and no children."""

    test: Test | None = None
    children: tuple["Branch", ...] = ()
    value: np.ndarray | None = None

    @classmethod
    def of(cls, tree: Tree) -> Self:
        """Copy a fitted tree's splits."""
        nodes = [cls() for _ in range(len(tree))]
        for index in np.flatnonzero(~tree.is_leaf).tolist():
            node, (column, bound, _, missing_left) = nodes[index], tree.column_test(index)
            node.test = tree.stumps.get(index, ColumnTest(column, bound, missing_left))
            node.children = tuple(nodes[tree.left[index] : tree.left[index] + 2])
        return nodes[0]

    def become(self, other: "Branch") -> None:
        """Take the place of another node, such as one of the children."""
        self.test, self.children, self.value = other.test, other.children, other.value

    def nodes(self) -> list["Branch"]:
        """List this node and those below it, breadth first."""
        nodes = [self]
        for node in nodes:
            nodes += node.children
        return nodes

    def count_leaves(self) -> int:
        """Return the number of leaves at or below this node."""
        return len(self.nodes()) // 2 + 1

    def copy(self) -> "Branch":
        """Return a copy that shares only the tests, which never change."""
        copies = {node: Branch(node.test, (), node.value) for node in self.nodes()}
        for node, copy in copies.items():
            copy.children = tuple(copies[child] for child in node.children)
        return copies[self]


class TreeBuilder:
    """A node of a tree that is being built, with the training rows that reach it.

    Edits show in every builder of the same tree. Ask for `children` again after changing a split,
    since their rows change with it.

    Parameters
    ----------
    training : Training
        The rows, and their targets.
    tree : Tree or Branch, optional
        A fitted tree, whose splits are copied, or another builder's `branch`, which is shared.
        By default, one leaf.
    rows : ndarray of int, optional
        The rows that reach the node. By default, all.
    path : str
        The node's place: "R" for the root, then "l" or "r" for each step.

    Attributes
    ----------
    branch : Branch
        The tests at and below the node, without rows.

    Examples
    --------
    >>> from stumpworks import RuleTreeRegressor
    >>> root = TreeBuilder(RuleTreeRegressor().read_training([[1], [2], [8]], [1, 3, 8]))
    >>> left, right = root.split(ColumnTest(0, 2.5, missing_left=False))
    >>> root.build().value.ravel().tolist()
    [4.0, 2.0, 8.0]
    """

    def __init__(
        self,
        training: Training,
        tree: Tree | Branch | None = None,
        rows: np.ndarray | None = None,
        path: str = "R",
    ) -> None:
        self.training, self.path = training, path
        self.branch = Branch.of(tree) if isinstance(tree, Tree) else tree or Branch()
        self.rows = np.arange(len(training.target.y)) if rows is None else rows

    @property
    def test(self) -> Test | None:
        """The node's test; None at a leaf."""
        return self.branch.test

    @property
    def depth(self) -> int:
        """The number of splits above the node."""
        return len(self.path) - 1

    @cached_property
    def target(self) -> Target:
        """The targets and weights of the rows."""
        return self.training.target.take(self.rows)

    def split(self, test: Test, left: np.ndarray | None = None) -> list["TreeBuilder"]:
        """Give the node a test and two new leaves, and return those.

        ``left`` is the mask of `goes_left`, if it is known already.
        """
        branch = self.branch
        branch.test, branch.children, branch.value = self._checked(test), (Branch(), Branch()), None
        return self.children(left)

    def collapse(self) -> None:
        """Make the node a leaf."""
        self.branch.become(Branch())

    def move_threshold(self, threshold: float | tuple[float, ...]) -> None:
        """Change the threshold, or the levels, of a column's test. The subtrees stay."""
        if not isinstance(self.test, ColumnTest):
            raise ValueError(f"Node {self.path} tests no column, so it has no threshold to move.")
        self.branch.test = self._checked(self.test._replace(threshold=threshold))

    def set_value(self, value: Any) -> None:
        """Fix a leaf's value: a number for each target, or the share of each class."""
        value, target = np.array(value, np.float64, ndmin=1), self.training.target
        if self.test is not None:
            raise ValueError(f"Node {self.path} is split. Collapse it before setting its value.")
        if value.shape != (target.n_slots,) or not np.isfinite(value).all():
            raise ValueError(f"A leaf's value is {target.n_slots} finite number(s); got {value}.")
        if target.n_classes:
            totals = np.add.reduceat(value, np.cumsum((0, *target.n_classes[:-1])))
            if value.min() < 0 or not np.allclose(totals, 1):
                raise ValueError(f"Class shares must be probabilities that sum to 1; got {value}.")
        self.branch.value = value

    def child_bounds(self, children: list["TreeBuilder"], bounds: Bounds) -> list[Bounds]:
        """Return the bounds that ``monotonic_cst`` puts on the children, given the node's own.

        Beneath a constrained column, they meet between the two children's values.
        """
        constraints, test = self.training.limits.monotonic_cst, self.test
        if constraints is None or not isinstance(test, ColumnTest) or not constraints[test.column]:
            return [bounds] * len(children)
        border = sum(child._bounded_value(bounds) for child in children) / 2
        return [(bounds[0], border), (border, bounds[1])][:: int(constraints[test.column])]

    def bound_leaves(self) -> None:
        """Fix the value of each leaf within its bounds, which makes any tree monotonic."""
        pending = [(self, (-np.inf, np.inf))]
        while pending:
            node, bounds = pending.pop()
            if children := node.children():
                pending += zip(children, node.child_bounds(children, bounds), strict=True)
            else:
                value = node._bounded_value(bounds)
                node.set_value([1 - value, value] if node.target.n_classes else value)

    def graft(self, tree: Tree | Branch) -> None:
        """Replace the node and all below it by a copy of a tree's splits."""
        self.branch.become(Branch.of(tree) if isinstance(tree, Tree) else tree.copy())

    def holding(self, branch: Branch) -> "TreeBuilder":
        """Return the same place and rows with another branch, to try it without an edit."""
        return TreeBuilder(self.training, branch, self.rows, self.path)

    def goes_left(self, test: Test | None = None) -> np.ndarray:
        """Return a mask of the rows that a test, by default the node's own, sends left."""
        test = test or self.branch.test
        return route(test, self.training, self.rows) if test else np.zeros(len(self.rows), bool)

    def children(self, left: np.ndarray | None = None) -> list["TreeBuilder"]:
        """Return the left and the right child; none for a leaf. ``left`` is as in `split`."""
        if self.branch.test is None:
            return []
        left = self.goes_left() if left is None else left
        (first, second), rows = self.branch.children, self.rows
        # Unlike indexing, `compress` does not slow down on a mask without a pattern.
        return [
            TreeBuilder(self.training, first, rows.compress(left), self.path + "l"),
            TreeBuilder(self.training, second, rows.compress(~left), self.path + "r"),
        ]

    def walk(self) -> Iterator["TreeBuilder"]:
        """Yield this node and those below it. Each may be edited before its rows are sent on."""
        pending = [self]
        while pending:
            yield (node := pending.pop())
            pending += reversed(node.children())

    def leaves(self) -> tuple[np.ndarray, int]:
        """Return each row's leaf, counted from the left, and the number of leaves."""
        leaves, count = np.empty(len(self.training.target.y), np.intp), 0
        for node in self.walk():
            if node.branch.test is None:
                leaves[node.rows], count = count, count + 1
        return leaves[self.rows], count

    def build(self, leaves: Iterable["TreeBuilder"] | None = None) -> Tree:
        """Return the read-only tree below the node, with the statistics of its rows.

        A node that no row reaches takes its parent's value. ``leaves`` are the builders of all the
        leaves, if they are at hand: the rows then need no routing.
        """
        branches = self.branch.nodes()
        numbers = {branch: number for number, branch in enumerate(branches)}
        reached = np.empty(len(self.training.target.y), np.intp)
        for node in leaves or self.walk():
            if node.test is None:
                reached[node.rows] = numbers[node.branch]
        tree, reached = _lay_out([branch.test for branch in branches]), reached[self.rows]
        tree = with_statistics(tree, reached, self.target)
        if fixed := {numbers[b]: b.value for b in branches if b.value is not None}:
            tree.value[list(fixed)] = list(fixed.values())
            tree = replace(tree, is_adjusted=True, counts=count_classes(tree, reached, self.target))
        tree.freeze()
        return tree

    def _bounded_value(self, bounds: Bounds) -> float:
        """Return the mean or median target, or the second class's share, within the bounds."""
        if (target := self.target).criterion == "absolute_error":
            groups = np.zeros(len(target.y), np.intp)
            value = group_quantiles(target.y, target.weight, groups, 1, 0.5).item()
        else:
            value = np.average(target.labels, weights=target.weight)
        return float(np.clip(value, *bounds))

    def _checked(self, test: Test) -> Test:
        """Return a test in the form that the kernels route. They check no bounds."""
        if isinstance(test, PlacedStump):
            return test
        schema, (position, threshold, missing_left) = self.training.schema, test
        if not 0 <= position < schema.n_flat_columns:
            raise ValueError(f"There is no column {position}, of {schema.n_flat_columns}.")
        column = schema.flat_column(position)
        if column.kind != CATEGORY or (column.ordered and not isinstance(threshold, tuple)):
            if isinstance(threshold, tuple) or threshold != threshold:
                raise ValueError(f"A test of {column.name!r} needs a number; got {threshold!r}.")
            return ColumnTest(int(position), float(threshold), bool(missing_left))
        codes = range(len(column.levels))
        if not isinstance(threshold, tuple) or not all(
            c % 1 == 0 and int(c) in codes for c in threshold
        ):
            raise ValueError(
                f"A test of {column.name!r} needs a tuple of its levels' codes; got {threshold!r}."
            )
        return ColumnTest(
            int(position), tuple(sorted(map(float, set(threshold)))), bool(missing_left)
        )


def _lay_out(tests: Sequence[Test | None]) -> Tree:
    """Lay out nodes in breadth-first order, with None for a leaf. All statistics are zero."""
    count, levels, stumps = len(tests), list[float](), {}
    column, threshold = np.full(count, LEAF, np.int32), np.zeros(count)
    missing_left, n_levels = np.zeros(count, bool), np.zeros(count, np.int32)
    for node, test in enumerate(tests):
        if isinstance(test, PlacedStump):
            column[node], stumps[node] = STUMP, test
        elif test is not None:
            column[node], missing_left[node] = test.column, test.missing_left
            if isinstance(test.threshold, tuple):
                threshold[node], n_levels[node] = np.nan, len(test.threshold)
                levels += test.threshold
            else:
                threshold[node] = test.threshold
    return Tree(
        left=number_children(np.array([test is not None for test in tests])),
        column=column,
        threshold=threshold,
        missing_left=missing_left,
        n_levels=n_levels,
        n_samples=np.zeros(count, np.int64),
        weight=np.zeros(count),
        impurity=np.zeros(count),
        value=np.zeros((count, 1)),
        levels=np.array(levels, np.float64),
        stumps=stumps,
    )
