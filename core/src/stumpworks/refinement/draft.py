"""A tree that can be edited in place, and its conversion from and to flat arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from stumpworks.contracts.splitter import goes_left
from stumpworks.engine.grower import Training
from stumpworks.engine.growth import STUMP
from stumpworks.engine.kernels.layout import LEAF
from stumpworks.engine.restating import restate
from stumpworks.engine.tree import PlacedStump, Tree, number_children


class ColumnTest(NamedTuple):
    """A split of the ``axis`` stump. A tuple in place of the threshold lists levels."""

    column: int
    threshold: float | tuple[float, ...]
    missing_left: bool


Test = ColumnTest | PlacedStump


def send_left(test: Test, training: Training, rows: np.ndarray) -> np.ndarray:
    """Return a mask of the rows that a test sends left."""
    if not len(rows):
        return np.zeros(0, bool)
    if isinstance(test, PlacedStump):
        return test.goes_left(training.data, rows)
    values = training.flat[:, test.column][rows].astype(np.float64, copy=False)
    return goes_left(values, test.threshold, isinstance(test.threshold, tuple), test.missing_left)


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
            node, threshold = nodes[index], float(tree.threshold[index])
            bound = tuple(tree.levels_of(index).tolist()) if np.isnan(threshold) else threshold
            plain = ColumnTest(int(tree.column[index]), bound, bool(tree.missing_left[index]))
            node.test = tree.stumps.get(index, plain)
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

    def copy(self) -> "Draft":
        """Return a copy that shares only the tests, which never change."""
        copies = {node: Draft(node.test) for node in self.nodes()}
        for node, copy in copies.items():
            copy.children = tuple(copies[child] for child in node.children)
        return copies[self]

    def route(
        self, training: Training, rows: np.ndarray | None = None
    ) -> Iterator[tuple["Draft", np.ndarray, str]]:
        """Yield each node, parents first, with the places in ``rows`` that reach it and its path.

        By default ``rows`` is all of them. A node may be edited when it is yielded: its rows are
        sent on afterwards.
        """
        rows = np.arange(len(training.target.y)) if rows is None else rows
        pending = [(self, np.arange(len(rows)), "")]
        while pending:
            node, places, path = pending.pop()
            yield node, places, path
            if node.test is not None:
                left = send_left(node.test, training, rows[places])
                pending.append((node.children[1], places[~left], path + "r"))
                pending.append((node.children[0], places[left], path + "l"))

    def leaves(self, training: Training, rows: np.ndarray) -> tuple[np.ndarray, int]:
        """Return each row's leaf, counted from the left, and the number of leaves."""
        leaves, count = np.empty(len(rows), np.intp), 0
        for node, places, _ in self.route(training, rows):
            if node.test is None:
                leaves[places], count = count, count + 1
        return leaves, count

    def to_tree(self, training: Training) -> Tree:
        """Return the flat tree, with the statistics of the training rows."""
        tests = [node.test for node in self.nodes()]
        plain = [
            test
            if isinstance(test, ColumnTest)
            else ColumnTest(LEAF if test is None else STUMP, 0.0, False)
            for test in tests
        ]
        levels = [t.threshold if isinstance(t.threshold, tuple) else () for t in plain]
        blank = np.zeros(len(tests))
        tree = Tree(
            left=number_children(np.array([test is not None for test in tests])),
            column=np.array([test.column for test in plain], np.int32),
            threshold=np.array(
                [np.nan if isinstance(t.threshold, tuple) else t.threshold for t in plain]
            ),
            missing_left=np.array([test.missing_left for test in plain]),
            n_levels=np.array(list(map(len, levels)), np.int32),
            levels=np.array([level for listed in levels for level in listed], np.float64),
            stumps={i: test for i, test in enumerate(tests) if isinstance(test, PlacedStump)},
            **dict.fromkeys(("n_samples", "weight", "impurity", "value"), blank),
        )
        return restate(tree, tree.apply(training.data, training.schema), training.target)
