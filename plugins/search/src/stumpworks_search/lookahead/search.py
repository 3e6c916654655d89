"""The lookahead search, from the greedy tree that it must beat."""

from collections.abc import Iterator

import numpy as np

from stumpworks import BaseSearch
from stumpworks.toolkit import (
    TIE,
    Training,
    Tree,
    TreeBuilder,
    check_number,
    grow_tree,
)
from stumpworks_search.lookahead.columns import Columns
from stumpworks_search.lookahead.local_search import LocalSearch
from stumpworks_search.lookahead.planning import Planner
from stumpworks_search.lookahead.rollouts import BINS
from stumpworks_search.lookahead.thresholds import ThresholdRefiner, row_losses

# The most leaves that are planned at once; fewer if stumps must be fitted, or memory is short.
_MAX_LEAVES, _MAX_LEAVES_OF_STUMPS, _MAX_HISTOGRAM_CELLS = 256, 32, 2**25
_MAX_LEAVES_ANNEALED = 64
_LEAST_PRICE = 1e-8  # Of a leaf, as a share of the loss: of equal trees, the smaller wins.
_ERROR_WEIGHTS = 3.0, 1.0, 0.0  # Of misclassified rows beside Gini, tried in turn.


class LookaheadSearch(BaseSearch):
    """Judge each candidate split by the greedy tree that can be grown beneath it.

    The tree's loss on the training rows, by its own criterion, is never above the greedy tree's.

    Parameters
    ----------
    width : int, default=1
        How many of the root's best splits are searched to the end. Each level below follows one
        fewer. The time grows with its factorial.
    caution : float, default=10.0
        The guard against overfitting. A split replaces the greedy one only if it saves the loss
        of this many average rows. Annealing must save a third as much for each split of the
        tree, and is left out where that is out of reach. 0 minimises the training loss.
    max_rows : int, default=20000
        A node with more rows compares its candidates on a sample of this size.
    trials : int, default=10
        With ``max_leaf_nodes`` of up to 64, simulated annealing then tries this many changes of
        the tree for each of its splits. 0 leaves it out, which takes a fraction of the time.

    References
    ----------
    Bertsekas, Tsitsiklis and Wu (1997). Rollout algorithms for combinatorial optimization.

    Examples
    --------
    >>> import numpy as np
    >>> from stumpworks import RuleTreeClassifier
    >>> X = np.random.default_rng(0).random((2000, 5))
    >>> y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
    >>> RuleTreeClassifier(max_leaf_nodes=4, search=LookaheadSearch(width=2)).fit(X, y).score(X, y)
    1.0
    """

    keeps_constraints = True
    defers_to_leaves = True

    def __init__(
        self, width: int = 1, caution: float = 10.0, max_rows: int = 20_000, trials: int = 10
    ) -> None:
        self.width = width
        self.caution = caution
        self.max_rows = max_rows
        self.trials = trials

    def search(self, training: Training) -> Tree:
        """Return the tree."""
        check_number("width", self.width, 1, whole=True)
        check_number("caution", self.caution, 0)
        check_number("max_rows", self.max_rows, 100, whole=True)
        check_number("trials", self.trials, 0, whole=True)
        _check_training(training)
        greedy, limits, target = grow_tree(training), training.limits, training.target
        budget = min(limits.max_leaf_nodes, 2 ** min(limits.max_depth, 16))
        if budget <= 2:
            return greedy
        # Short of leaves, Gini spends them on small pure groups and leaves whole classes out.
        is_crowded = _counts_errors(training) and target.n_slots > max(2, budget // 2)
        for error_weight in _ERROR_WEIGHTS if is_crowded else (0.0,):
            for tree in self._improved(greedy, training, budget, error_weight):
                if _within_limits(tree, training) and _is_better(tree, greedy, training):
                    return tree
        return greedy

    def _improved(
        self, greedy: Tree, training: Training, budget: int, error_weight: float
    ) -> Iterator[Tree]:
        """Yield new trees, best first. One too large to plan at once keeps its greedy top."""
        root, most = TreeBuilder(training, greedy), _most_leaves(training)
        pending = [(root, 0, (-np.inf, np.inf))]
        while pending:
            node, index, bounds = pending.pop()
            size = budget if budget <= most else int(greedy.leaf_ranges[1][index])
            if size > most:
                children = node.children()
                below = range(greedy.left[index], greedy.left[index] + 2)
                pending += zip(children, below, node.child_bounds(children, bounds), strict=True)
            elif size > 2:
                price = _LEAST_PRICE * greedy.impurity[index] * greedy.weight[index]
                outside = -price * np.arange(size)
                planner = Planner(Columns(node), self.caution, self.max_rows, error_weight)
                plan = planner.plan(node, bounds, outside, size - 1, self.width)
                plan.carry_out(node, int(np.argmax(plan.gains + outside[: len(plan.gains)])))
                ThresholdRefiner(node, error_weight).refine()
        limits = training.limits
        if limits.monotonic_cst is not None:
            root.bound_leaves()
        planned = root.build()
        # Without a leaf budget that binds, there are no other shapes to try.
        has_shapes = budget <= min(most, _MAX_LEAVES_ANNEALED, 2 ** min(limits.max_depth, 16) - 1)
        if self.trials and has_shapes and limits.monotonic_cst is None and len(planned) > 1:
            error_weight = max(error_weight, _counts_errors(training) * 1.0)
            local = LocalSearch(planner.columns, self.max_rows, error_weight)
            if local.run(budget, self.trials, self.caution):
                ThresholdRefiner(root, error_weight).refine()
                if _is_better(annealed := root.build(), planned, training, error_weight):
                    yield annealed
        yield planned


def _check_training(training: Training) -> None:
    limits, target = training.limits, training.target
    refused = {
        "criterion='absolute_error'": target.criterion == "absolute_error",
        "max_features": limits.max_features < training.flat.shape[1],
        "stump_selection='random'": training.random_selection and len(training.stumps) > 1,
    }
    for each in training.stumps:
        refused[f"the constraints of {each.stump!r}"] = bool(
            each.stump and not each.stump.refinable
        )
    for name, is_refused in refused.items():
        if is_refused:
            raise ValueError(f"search='lookahead' cannot be combined with {name}.")


def _counts_errors(training: Training) -> bool:
    """Tell whether misclassified rows may count beside the criterion."""
    return training.target.criterion == "gini" and len(training.target.n_classes) == 1


def _most_leaves(training: Training) -> int:
    cells = (training.flat.shape[1] + 1) * BINS * (training.target.n_slots + 2)
    most = _MAX_LEAVES if training.axis_only else _MAX_LEAVES_OF_STUMPS
    return max(4, min(most, _MAX_HISTOGRAM_CELLS // cells))


def _within_limits(tree: Tree, training: Training) -> bool:
    """Check on all the rows what a rollout may have seen only in a sample."""
    limits, inner = training.limits, ~tree.is_leaf
    least_gain = limits.min_impurity_decrease * tree.weight[0] * (1 - TIE)
    return bool(
        (tree.n_samples[1:] >= limits.min_samples_leaf).all()
        and (tree.weight >= limits.least_leaf_weight).all()
        and (tree.n_samples[inner] >= limits.min_samples_split).all()
        and (tree.gains()[inner] >= least_gain).all()
    )


def _is_better(tree: Tree, rival: Tree, training: Training, error_weight: float = 0.0) -> bool:
    """Tell whether a tree loses less than its rival, or as much with fewer leaves."""
    target, inputs = training.target, (training.data, training.schema)
    new, old = (
        row_losses(target, each.value, each.apply(*inputs), error_weight).sum()
        for each in (tree, rival)
    )
    tie = TIE * rival.impurity[0] * rival.weight[0]
    return bool(new < old - tie or (new <= old + tie and len(tree) < len(rival)))
