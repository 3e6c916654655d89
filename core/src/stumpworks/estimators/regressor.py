"""The regression tree."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from stumpworks.constants import MODEL_TYPE_REG
from stumpworks.data.targets import read_values
from stumpworks.engine.problem import Target, count_repeats
from stumpworks.estimators.parameters import check_number
from stumpworks.estimators.updating import UpdatableTree
from stumpworks.tree.leaf_values import with_quantiles
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree


class RuleTreeRegressor(RegressorMixin, UpdatableTree):
    """A regression tree. Its other parameters and methods are those of `BaseRuleTree`.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}
        The impurity. Leaves hold the weighted mean, or for absolute error the weighted median.
    leaf_quantile : float, optional
        Makes every node predict this weighted quantile of its targets; 0.5 is the median.
    """

    task = MODEL_TYPE_REG
    leaf_quantile: float | None = None

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        min_impurity_decrease: float = 0.0,
        max_features: int | float | str | None = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        axis_features: Any = None,
        max_bins: int | None = None,
        prune_useless_leaves: bool = False,
        base_stumps: Any = None,
        stump_selection: str = "best",
        leaf_model: Any = "constant",
        search: Any = "greedy",
        refine: bool = False,
        shrinkage: float = 0.0,
        leaf_quantile: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def _read_target(self, y: Any, n_rows: int, weight: np.ndarray | None) -> Target:
        return Target(read_values(y, n_rows), self.criterion, (), weight, count_repeats(weight))

    def _with_leaf_values(self, tree: Tree, training: Training) -> Tree:
        if self.leaf_quantile is not None:
            level = check_number("leaf_quantile", self.leaf_quantile, 0, 1)
            if training.limits.monotonic_cst is not None:
                raise ValueError("monotonic_cst cannot be guaranteed with leaf_quantile.")
            leaves = tree.apply(training.data, training.schema)
            tree = with_quantiles(tree, leaves, training.target, level)
        return super()._with_leaf_values(tree, training)

    def _decode(self, value: np.ndarray) -> list[np.ndarray]:
        return list(value.T)
