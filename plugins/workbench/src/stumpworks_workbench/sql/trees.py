"""A tree as a CASE expression."""

from typing import Any, NamedTuple

from stumpworks.toolkit import Node
from stumpworks_workbench.sql.splits import Splits


class Case(NamedTuple):
    """The text of a CASE expression, cut open at each leaf so that any value can go there."""

    pieces: list[str]
    leaves: list[int]

    def filled(self, values: Any) -> str:
        """Return the expression with ``values[leaf]``, which is SQL, at each leaf."""
        pairs = zip(self.pieces, self.leaves, strict=False)
        return "".join(piece + values[leaf] for piece, leaf in pairs) + self.pieces[-1]


def tree_case(root: Node, splits: Splits, indent: str = "  ") -> Case:
    """Write a tree, nesting the smaller branch of each node and chaining the larger.

    So the nesting grows only with the logarithm of the number of leaves, and a tree of any depth
    stays within the limits of the databases' parsers.
    """
    tree, case = root.tree, Case([""], [])
    sizes = [1] * len(tree)
    for index in range(len(tree) - 1, 0, -1):
        sizes[tree.parent[index]] += sizes[index]

    def write(node: Node, margin: str) -> None:
        if node.is_leaf:
            case.leaves.append(node.index)
            case.pieces.append("")
            return
        case.pieces[-1] += "CASE"
        while children := node.children:
            side = int(sizes[children[1].index] < sizes[children[0].index])
            case.pieces[-1] += f"\n{margin}  WHEN {splits.test(node, side)} THEN "
            write(children[side], margin + "  ")
            node = children[1 - side]
        case.pieces[-1] += f"\n{margin}  ELSE "
        write(node, margin)
        case.pieces[-1] += f"\n{margin}END"

    write(root, indent)
    return case
