"""Immutable trees on binned rows, and the edits that the local search makes of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stumpworks_search.lookahead.binned_node import BinnedNode, Split
from stumpworks_search.lookahead.kernels.layout import LEAF
from stumpworks_search.lookahead.kernels.local_search import add_fits, divide, leaf_fit
from stumpworks_search.lookahead.kernels.rollouts import tally
from stumpworks_search.lookahead.kernels.splitting import find_split

Path = tuple[int, ...]  # The side of each step down.
_NO_SPLIT = -1, 0
_LEAST_TRUST = 0.5


@dataclass(eq=False, slots=True)
class Subtree:
    """A node with its rows. Edited trees share the nodes that are unchanged, and their caches."""

    rows: np.ndarray
    fit: float  # What the leaves take off the loss, up to a constant.
    split: Split = _NO_SPLIT
    children: tuple["Subtree", ...] = ()
    n_leaves: int = 1
    is_refitted: bool = False
    grown: "tuple[float, Subtree] | None" = None  # A leaf's best split, after its trusted gain.
    pruned: "Subtree | None" = None  # The node without a child that is a leaf.

    def walk(self) -> Iterator[tuple[Path, "Subtree"]]:
        """Yield this node and those below it."""
        pending: list[tuple[Path, Subtree]] = [((), self)]
        for path, node in pending:
            yield path, node
            if node.children:
                pending += ((*path, 0), node.children[0]), ((*path, 1), node.children[1])

    def replace(self, path: Path, new: "Subtree") -> "Subtree":
        """Return the tree with another subtree of the same rows at a place."""
        if not path:
            return new
        children = list(self.children)
        children[path[0]] = children[path[0]].replace(path[1:], new)
        return _join(self.rows, self.split, *children)


ANY_LEAF = Subtree(np.empty(0, np.uint32), 0.0)  # Stands for a leaf before rows are sent to it.


def _join(rows: np.ndarray, split: Split, left: Subtree, right: Subtree) -> Subtree:
    return Subtree(rows, left.fit + right.fit, split, (left, right), left.n_leaves + right.n_leaves)


class Editor:
    """Makes and edits the subtrees of one binned node.

    Attributes
    ----------
    codes : ndarray of shape (columns, rows)
        Each cell's bin.
    ordered : ndarray
        The columns that may be cut at any bin. Others need the discount of `find_split`.
    """

    def __init__(self, node: BinnedNode) -> None:
        self._node, binned, self.tie = node, node.binned, float(node.spec["tie"])
        first, sizes = binned.first[:-1], np.diff(binned.first)
        self.codes = (binned.places // node.spec["width"] - first).T.astype(np.uint8, order="C")
        is_ordered = (~binned.is_category | (sizes <= 3)) & (binned.trust > _LEAST_TRUST)
        self.ordered = np.flatnonzero(is_ordered)
        self._no_fits = np.where(is_ordered.repeat(sizes), 0.0, -np.inf)
        self._no_fits[binned.first[1:] - 1] = -np.inf
        self._splits = [(j, (2 << i) - 1) for j, size in enumerate(sizes) for i in range(size)]
        leaf = np.array([(0, 0, 0, 0, 0, 0, 0.0, -np.inf, np.inf)], LEAF)[0]
        self._problem, self._sums = (binned, node.spec, leaf), node.scratch.sums[0]

    def leaf(self, rows: np.ndarray) -> Subtree:
        """Return a leaf."""
        return Subtree(rows, leaf_fit(*self._problem, rows, self._sums))

    def join(self, rows: np.ndarray, split: Split, left: Subtree, right: Subtree) -> Subtree:
        """Send rows through a split and the splits of two subtrees. Unreached ones are dropped."""
        on_left, on_right = self._divide(rows, split)
        if not len(on_left) or not len(on_right):
            return self.route(rows, left if len(on_left) else right)
        return _join(rows, split, self.route(on_left, left), self.route(on_right, right))

    def route(self, rows: np.ndarray, tree: Subtree) -> Subtree:
        """Send other rows through a tree's splits."""
        return self.join(rows, tree.split, *tree.children) if tree.children else self.leaf(rows)

    def best_above(self, rows: np.ndarray, *children: Subtree) -> tuple[float, Split]:
        """Return the best fit, and its threshold, above two subtrees whose leaves are refitted."""
        fits, histogram = self._no_fits.copy(), self._node.histogram
        for side, child in enumerate(children):
            pending = [(rows, child)]
            for own, node in pending:
                if not len(own):
                    continue
                if node.children:
                    pending += zip(self._divide(own, node.split), node.children, strict=True)
                else:
                    add_fits(*self._problem, own, side, histogram, self._sums, fits)
        best = (fits >= fits.max() - self.tie).argmax()
        return fits.item(best), self._splits[best]

    def refit(self, tree: Subtree) -> Subtree:
        """Make one pass of tree alternating optimisation, from the top down."""
        if tree.is_refitted or not tree.children:
            return tree
        fit, split = self.best_above(tree.rows, *tree.children)
        if fit > tree.fit + self.tie:
            tree = self.join(tree.rows, split, *tree.children)
        if not tree.children:
            return tree
        new = _join(tree.rows, tree.split, *map(self.refit, tree.children))
        new.is_refitted = True
        return new

    def grow(self, tree: Subtree, n_leaves: int, max_depth: int) -> Subtree:
        """Split the leaves that gain most, up to a number."""
        while tree.n_leaves < n_leaves:
            most, best = 0.0, None
            for path, node in tree.walk():
                if node.children or len(path) >= max_depth:
                    continue
                if (grown := self._grown(node))[0] > most + self.tie:
                    most, best = grown[0], (path, grown[1])
            if best is None:
                break
            tree = tree.replace(*best)
        return tree

    def prune(self, tree: Subtree, n_leaves: int) -> Subtree:
        """Remove the leaves that gain least, down to a number. Their rows go to their siblings."""
        while tree.n_leaves > n_leaves:
            options = []
            for path, node in tree.walk():
                if any(not child.children for child in node.children):
                    heir = node.children[not node.children[0].children]
                    node.pruned = node.pruned or self.route(node.rows, heir)
                    options.append((node.fit - node.pruned.fit, (path, node.pruned)))
            least, best = options[0]
            for cost, edit in options:
                if cost < least - self.tie:
                    least, best = cost, edit
            tree = tree.replace(*best)
        return tree

    def _grown(self, leaf: Subtree) -> tuple[float, Subtree]:
        if leaf.grown is None:
            (binned, spec, found), histogram = self._problem, self._node.histogram
            tally(binned, leaf.rows, histogram)
            find_split(histogram, binned, spec, found, False, self._node.scratch)
            gain, split = float(found["gain"]), (int(found["column"]), int(found["bins"]))
            stump = (
                self.join(leaf.rows, self._node.filled(split), leaf, leaf) if gain > 0 else ANY_LEAF
            )
            leaf.grown = gain if stump.children else 0.0, stump
        return leaf.grown

    def _divide(self, rows: np.ndarray, split: Split) -> tuple[np.ndarray, np.ndarray]:
        divided = np.empty_like(rows)
        n_left = divide(self.codes[split[0]], split[1], rows, divided)
        return divided[:n_left], divided[n_left:]
