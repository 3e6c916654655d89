"""The regression tree."""

from typing import Any

from sklearn.base import RegressorMixin

from stumpworks.components.tasks import RegressionTask
from stumpworks.constants import MODEL_TYPE_REG
from stumpworks.estimators.base import BaseRuleTree
from stumpworks.estimators.docstrings import inherit_parameters


@inherit_parameters
class RuleTreeRegressor(RegressorMixin, BaseRuleTree):
    """A regression tree. It shares most parameters, and its methods, with `BaseRuleTree`.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}
        The impurity. Leaves hold the weighted mean, or for absolute error the weighted median.
    leaf_quantile : float, optional
        Makes every node predict this weighted quantile of its targets; 0.5 is the median.

    References
    ----------
    Breiman, Friedman, Olshen and Stone (1984). Classification and Regression Trees.

    Examples
    --------
    >>> tree = RuleTreeRegressor(max_leaf_nodes=2).fit([[1], [2], [8], [9]], [1.0, 2.0, 10.0, 12.0])
    >>> tree.predict([[3], [7]]).tolist()
    [1.5, 11.0]
    """

    task = MODEL_TYPE_REG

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
        self.keep_parameters(locals())

    def make_task(self) -> RegressionTask:
        """Return the unfitted task."""
        return RegressionTask(self.criterion)
