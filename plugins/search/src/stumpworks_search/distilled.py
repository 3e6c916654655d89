"""A classification tree that is grown on a smoother model's probabilities."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from stumpworks import DATA_TYPE_TABULAR, BaseSearch
from stumpworks.toolkit import (
    Target,
    Training,
    Tree,
    TreeBuilder,
    check_number,
    forest_values,
    grow_tree,
    mix_rows,
)

_GROUPINGS = 8
_MOST_CELLS, _MOST_PER_ROW, _MOST_LINEAR_TERMS = 1_000_000, 40, 200
_LINEAR_SHARE, _RIDGE = 1 / 3, 5.0
_MOST_LEAVES = 200


class DistilledSearch(BaseSearch):
    """Fit a tree to a teacher's probabilities on synthetic rows, to rank rows well from few.

    The teacher is a random forest, blended for two classes with a logistic regression. The tree is
    a regression on the arcsine of the root of its probabilities, which gives low risks as much
    room as middling ones. Leaves hold the teacher's probabilities; all counts are of real rows.

    Parameters
    ----------
    n_rows : int, default=10000
        The number of synthetic rows. Very small or very wide tables get fewer.
    n_trees : int, default=50
        The size of the forest.
    min_gain : float, default=0.0005
        The least share of the variance of the teacher's answers that a split must explain.

    References
    ----------
    Breiman and Shang, "Born again trees", 1996.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from stumpworks import RuleTreeClassifier
    >>> tree = RuleTreeClassifier(max_leaf_nodes=8, search="distilled")
    >>> tree.fit(*load_breast_cancer(return_X_y=True)).get_n_leaves()
    8
    """

    keeps_constraints = True

    def __init__(self, n_rows: int = 10_000, n_trees: int = 50, min_gain: float = 0.0005) -> None:
        self.n_rows = n_rows
        self.n_trees = n_trees
        self.min_gain = min_gain

    def search(self, training: Training) -> Tree:
        """Return the teacher's tree, less any split that leaves too few real rows on a side."""
        target, is_table = training.target, training.schema.bare_type == DATA_TYPE_TABULAR
        if len(target.n_classes) != 1 or not (is_table and training.axis_only):
            raise ValueError(
                "search='distilled' needs one column of classes, a table and the axis stump alone."
            )
        if target.n_slots == 1:
            return TreeBuilder(training).build()
        student = self._grow_student(training)
        root = TreeBuilder(training, student)
        for branch, value in zip(root.branch.nodes(), np.sin(student.value) ** 2, strict=True):
            shares = np.append(1 - value, value) if target.n_slots == 2 else value / value.sum()
            branch.value = None if branch.children else shares
        for node in root.walk():
            while (side := _lone_side(node)) is not None:
                node.branch.become(side.branch)
        return root.build() if root.test else TreeBuilder(training).build()

    def _grow_student(self, training: Training) -> Tree:
        real, target, limits = training.data[DATA_TYPE_TABULAR], training.target, training.limits
        count = check_number("n_rows", self.n_rows, _GROUPINGS, whole=True)
        count = min(count, _MOST_PER_ROW * len(real), _MOST_CELLS // real.shape[1] + _GROUPINGS)
        rng = np.random.default_rng(0)  # Fixed, so that the search needs no seed to be repeatable.
        mixed, parents = mix_rows(training, count, rng, _GROUPINGS)
        X, parents = np.vstack([real, mixed]), np.append(np.arange(len(real)), parents)
        chances = forest_values(
            training, X, rng, check_number("n_trees", self.n_trees, 1, whole=True)
        )
        if target.n_slots == 2:
            chances = _with_logistic(chances[:, 1], training, X)[:, None]
        angles = np.arcsin(np.sqrt(chances.clip(0, 1)))
        least_gain = check_number("min_gain", self.min_gain, 0, 1) * angles.var(axis=0).mean()
        limits = replace(
            limits,
            min_samples_leaf=max(
                limits.min_samples_leaf * len(X) // len(real), len(X) // _MOST_LEAVES
            ),
            min_impurity_decrease=least_gain,
        )
        weight = None if target.weight is None else target.weight[parents]
        taught = Target(angles, "squared_error", (), weight)
        return grow_tree(training.derive(data={DATA_TYPE_TABULAR: X}, target=taught, limits=limits))


def _lone_side(node: TreeBuilder) -> TreeBuilder | None:
    """Return the larger child, if the real rows do not allow the node's split."""
    if not (children := node.children()):
        return None
    limits, (small, large) = node.training.limits, sorted(children, key=lambda c: len(c.rows))
    is_allowed = (
        len(small.rows) >= limits.min_samples_leaf
        and len(node.rows) >= limits.min_samples_split
        and min(child.target.total_weight for child in children) >= limits.least_leaf_weight
    )
    return None if is_allowed else large


def _with_logistic(chances: np.ndarray, training: Training, X: np.ndarray) -> np.ndarray:
    """Blend in a ridge logistic regression, fitted on the real rows, with which ``X`` starts."""
    target, n_real = training.target, len(training.target.y)
    columns = [c for c in enumerate(training.schema.columns) if c[0] not in training.identifiers]
    if sum(len(column.levels) or 1 for _, column in columns) > _MOST_LINEAR_TERMS:
        return chances
    terms = [np.ones((len(X), 1))]
    for j, column in columns:
        values, known = X[:, [j]], X[:n_real, j][~np.isnan(X[:n_real, j])]
        if column.levels:
            terms.append(values == np.arange(len(column.levels)))
        elif known.size and np.ptp(known):
            terms.append(np.nan_to_num((values - known.mean()) / known.std()).clip(-4, 4))
    design = np.hstack(terms)
    real, coefficients = design[:n_real], np.zeros(design.shape[1])
    weight = np.ones(n_real) if target.weight is None else target.weight / target.weight.mean()
    ridge = np.diag(np.append(1e-6, np.full(len(coefficients) - 1, _RIDGE)))
    for _ in range(8):  # Newton's steps.
        p = expit(real @ coefficients)
        hessian = (real.T * (weight * p * (1 - p))) @ real + ridge
        gradient = real.T @ (weight * (target.labels - p)) - ridge @ coefficients
        coefficients += np.linalg.solve(hessian, gradient)
    return chances + _LINEAR_SHARE * (expit(design @ coefficients) - chances)
