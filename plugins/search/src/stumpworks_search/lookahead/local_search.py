"""Simulated annealing on a tree of a given size: perturb a subtree, then repair the tree."""

import numpy as np

from stumpworks.toolkit import Test, TreeBuilder
from stumpworks_search.lookahead.binned_node import BinnedNode, Split
from stumpworks_search.lookahead.columns import Columns
from stumpworks_search.lookahead.kernels.layout import MAX_BINS
from stumpworks_search.lookahead.subtrees import ANY_LEAF, Editor, Subtree

# Shares of the tree's loss: the first temperature, and how far behind a trial is still refitted.
_TEMPERATURE, _PROMISING = 0.007, 0.02
_SPARE_LEAVES = 2
# Every split is searched further, so the guard against overfitting grows with their number.
_CHANCE_PER_SPLIT = 1 / 3
_MOST_SAVED = 0.05  # Annealing seldom saves a greater share of the loss.


class LocalSearch:
    """Improves the tree at ``columns.top``. The settings are those of `LookaheadSearch`."""

    def __init__(self, columns: Columns, max_rows: int, error_weight: float) -> None:
        self._top = top = columns.top
        branches = top.branch.nodes()
        self._positions = {each: columns.position(each.test) for each in branches if each.test}
        self._node = BinnedNode(columns, top, max_rows, error_weight, MAX_BINS - 1, 0)
        self._editor = Editor(self._node)
        self._rng = np.random.default_rng(0)  # Fixed, so that the search needs no seed to repeat.

    def run(self, n_leaves: int, trials: int, caution: float) -> bool:
        """Make ``trials`` trials for each split, and tell whether the tree was replaced."""
        editor, spec = self._editor, self._node.spec
        rows = np.arange(len(self._node.drawn), dtype=np.uint32)
        start = editor.route(rows, self._read(self._top))
        loss = spec["loss"] - (start.fit - editor.leaf(rows).fit)
        n_splits = start.n_leaves - 1
        margin = caution * _CHANCE_PER_SPLIT * n_splits * spec["unit"] / spec["weight"]
        if not editor.tie < loss < np.inf or margin > _MOST_SAVED:
            return False
        best = self._anneal(start, n_leaves, trials * n_splits, loss)
        if best.fit - start.fit <= margin * loss + editor.tie:
            return False
        self._write(best, self._top)
        return True

    def _anneal(self, tree: Subtree, n_leaves: int, n_trials: int, loss: float) -> Subtree:
        editor, rng, max_depth = self._editor, self._rng, self._node.spec["max_depth"]
        best = tree = editor.refit(tree)
        for temperature in np.linspace(_TEMPERATURE * loss, 0, n_trials):
            inner = [each for each in tree.walk() if each[1].children] or [((), tree)]
            path, old = inner[rng.integers(len(inner))]
            if (new := self._perturbed(old)).fit == -np.inf:  # A leaf is too small.
                continue
            new = editor.grow(new, old.n_leaves + _SPARE_LEAVES, max_depth - len(path))
            new = tree.replace(path, editor.refit(new))
            new = editor.prune(editor.grow(new, n_leaves + 1, max_depth), n_leaves)
            least = tree.fit - temperature * rng.exponential() - editor.tie
            if abs(new.fit - tree.fit) <= editor.tie or new.fit < tree.fit - _PROMISING * loss:
                continue
            new = editor.refit(new)
            if new.fit > least and max(len(path) for path, _ in new.walk()) <= max_depth:
                tree = new
                best = tree if tree.fit > best.fit + editor.tie else best
        return best

    def _perturbed(self, old: Subtree) -> Subtree:
        """Replace a subtree by one of its own splits or a random one, or add or drop its top."""
        editor, rng, rows = self._editor, self._rng, old.rows
        move, side = rng.integers(4 if len(editor.ordered) else 2), rng.integers(2)
        splits = [node.split for _, node in old.walk() if node.children][1:]
        if move == 0 and splits:
            return editor.join(rows, splits[rng.integers(len(splits))], ANY_LEAF, ANY_LEAF)
        if move == 1 and splits:
            return editor.route(rows, old.children[side])
        if move == 2:
            children = (old, ANY_LEAF) if side else (ANY_LEAF, old)
            return editor.join(rows, editor.best_above(rows, *children)[1], *children)
        if move == 3:
            column = int(rng.choice(editor.ordered))
            code = int(rng.choice(np.flatnonzero(np.bincount(editor.codes[column].take(rows)))))
            return editor.join(rows, (column, (2 << code) - 1), ANY_LEAF, ANY_LEAF)
        return old

    def _read(self, node: TreeBuilder) -> Subtree:
        """Return the splits below a node, as far as the bins can express them."""
        if node.test is None:
            return ANY_LEAF
        column = self._positions[node.branch]
        children = tuple(self._read(node.holding(child)) for child in node.branch.children)
        return Subtree(ANY_LEAF.rows, 0.0, self._nearest_split(node.test, column), children)

    def _nearest_split(self, test: Test, column: int) -> Split:
        left = self._top.goes_left(test)[self._node.drawn]
        votes = np.bincount(self._editor.codes[column], (left - 0.5) * self._node.weight)
        return column, sum(1 << code for code in np.flatnonzero(votes > 0).tolist())

    def _write(self, tree: Subtree, node: TreeBuilder) -> None:
        if not tree.children:
            node.collapse()
            return
        test, children = self._node.test(tree.split), tree.children
        # A test may send its bins right, as when only the missing values are on the left.
        is_turned = not self._goes_left(test, children[0])
        for child, place in zip(children[:: -1 if is_turned else 1], node.split(test), strict=True):
            self._write(child, place)

    def _goes_left(self, test: Test, child: Subtree) -> bool:
        row = self._top.rows[self._node.drawn[child.rows[:1]]]
        return bool(TreeBuilder(self._top.training, rows=row).goes_left(test)[0])
