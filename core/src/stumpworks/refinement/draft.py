"""A tree that can be edited in place, and its conversion from and to flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from stumpworks.engine.grower import Training
from stumpworks.engine.problem import Target
from stumpworks.tree.builder import ColumnTest, Test, assemble_tree
from stumpworks.tree.node_statistics import restate
from stumpworks.tree.tree import PlacedStump, Tree


@dataclass(eq=False)
class Draft:
    """A node with all that is below it. A leaf has no test and no children."""

    test: Test | None = None
    children: tuple["Draft", ...] = ()

    @classmethod
    def of(cls, tree: Tree) -> Self:
        """Copy a fitted tree's splits."""
        nodes = [cls() for _ in range(len(tree))]
        for index in np.flatnonzero(~tree.is_leaf).tolist():
            node, (column, bound, _, missing_left) = nodes[index], tree.column_test(index)
            node.test = tree.stumps.get(index, ColumnTest(column, bound, missing_left))
            node.children = tuple(nodes[tree.left[index] : tree.left[index] + 2])
        return nodes[0]

    def become(self, other: "Draft") -> None:
        """Take the place of another node, such as one of the children."""
        self.test, self.children = other.test, other.children

    def nodes(self) -> list["Draft"]:
        """List this node and those below it, level by level."""
        nodes = [self]
        for node in nodes:
            nodes += node.children
        return nodes

    def count_leaves(self) -> int:
        """Return the number of leaves at or below this node."""
        return len(self.nodes()) // 2 + 1

    def copy(self) -> "Draft":
        """Return a copy that shares only the tests, which never change."""
        copies = {node: Draft(node.test) for node in self.nodes()}
        for node, copy in copies.items():
            copy.children = tuple(copies[child] for child in node.children)
        return copies[self]

    def to_tree(self, training: Training) -> Tree:
        """Return the flat tree, with the statistics of the training rows."""
        tree = assemble_tree([node.test for node in self.nodes()])
        return restate(tree, tree.apply(training.data, training.schema), training.target)


class Site(NamedTuple):
    """A node of a draft, the training rows that reach it, and its path from the root."""

    node: Draft
    training: Training
    rows: np.ndarray
    path: str = ""

    @classmethod
    def root(cls, node: Draft, training: Training) -> Self:
        """Return the site that all the rows reach."""
        return cls(node, training, np.arange(len(training.target.y)))

    @property
    def target(self) -> Target:
        """The targets of the rows."""
        return self.training.target.take(self.rows)

    def holding(self, node: Draft) -> "Site":
        """Return the same place with another node in it."""
        return Site(node, self.training, self.rows, self.path)

    def goes_left(self, test: Test | None = None) -> np.ndarray:
        """Return a mask of the rows that a test, by default the node's own, sends left."""
        test = test or self.node.test
        if test is None or not len(self.rows):
            return np.zeros(len(self.rows), bool)
        if isinstance(test, PlacedStump):
            return test.goes_left(self.training.data, self.rows)
        values = self.training.unmasked_flat[:, test.column][self.rows]
        return test.goes_left(values.astype(np.float64, copy=False))

    def children(self) -> list["Site"]:
        """Return the sites of the left and the right child; none for a leaf."""
        if self.node.test is None:
            return []
        left = self.goes_left()
        sides = zip(self.node.children, (left, ~left), "lr", strict=True)
        # Unlike indexing, `compress` does not slow down on a mask without a pattern.
        return [Site(n, self.training, self.rows.compress(m), self.path + s) for n, m, s in sides]

    def walk(self) -> Iterator["Site"]:
        """Yield this site and those below it. A node may be edited before its rows are sent on."""
        pending: list[Site] = [self]
        while pending:
            yield (site := pending.pop())
            pending += reversed(site.children())

    def leaves(self) -> tuple[np.ndarray, int]:
        """Return each row's leaf, counted from the left, and the number of leaves."""
        leaves, count = np.empty(len(self.training.target.y), np.intp), 0
        for site in self.walk():
            if site.node.test is None:
                leaves[site.rows], count = count, count + 1
        return leaves[self.rows], count
