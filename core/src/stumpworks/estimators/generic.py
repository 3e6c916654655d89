"""The tree for any task."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from stumpworks.base.calling import seeded_clone
from stumpworks.base.target import Target
from stumpworks.base.task import BaseTask
from stumpworks.components.tasks import BUILTIN_TASKS
from stumpworks.constants import MODEL_TYPE_REG
from stumpworks.estimators.base import BaseRuleTree
from stumpworks.estimators.docstrings import inherit_parameters
from stumpworks.estimators.parameters import check_number
from stumpworks.plugins.registry import resolve


@inherit_parameters
class RuleTree(BaseRuleTree):
    """A tree for any task, such as survival or uplift. Its methods are those of `BaseRuleTree`.

    Parameters
    ----------
    task : str or BaseTask
        What to learn: a registered name, or an instance for its settings.
    significance : float or None
        For a task whose score is a test statistic: the largest p-value of a split, corrected for
        all the columns and thresholds that its node tries. None makes any split that scores.
    ccp_alpha : float
        The least score, for each unit of the total weight, that a branch's splits must average.

    References
    ----------
    Miller and Siegmund (1982). Maximally selected chi square statistics.

    Examples
    --------
    >>> tree = RuleTree("regression", min_samples_leaf=2).fit([[1], [2], [8], [9]], [1, 2, 10, 12])
    >>> tree.predict([[3], [7]]).tolist()
    [1.5, 11.0]
    """

    predicts_leaf_values = True
    significance: float | None

    def __init__(
        self,
        task: Any = MODEL_TYPE_REG,
        *,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 20,
        min_weight_fraction_leaf: float = 0.0,
        significance: float | None = 0.05,
        ccp_alpha: float = 0.0,
        categorical_features: Any = None,
        axis_features: Any = None,
        base_stumps: Any = None,
        stump_selection: str = "best",
        leaf_model: Any = "constant",
        search: Any = "greedy",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.keep_parameters(locals())

    def fit(self, X: Any = None, y: Any = None, sample_weight: Any = None, **others: Any) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : frame, array, list of series or Modalities
            A table; or series, images or text, if the shape and the stumps say so.
        y : array-like
            The target, in any form that the task reads.
        sample_weight : array-like, optional
            A whole-number weight is the same as repeating the row, and zero as removing it.
        **others
            The task's side data, such as ``treatment=``; and ``X_ts``, ``X_img`` or ``X_txt``.
        """
        return self._fit(X, y, sample_weight, others)

    def predict_value(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return a (rows, slots) matrix: the task's whole summary of each row's leaf."""
        return self._values(*self._route(X, others))

    def make_task(self) -> BaseTask:
        """Return an unfitted copy of the task."""
        return seeded_clone(resolve("task", self.task, BaseTask, BUILTIN_TASKS), None)

    def stump_objective(self) -> tuple[str, str]:
        """Return the stumps' task and criterion. To them, a plugin's task is a regression."""
        task = self.make_task()
        name = task.name if task.name in BUILTIN_TASKS else MODEL_TYPE_REG
        return name, getattr(task, "criterion", self.criterion)

    def read_target(self, y: Any, n_rows: int, weight: Any, **side_data: Any) -> Target:
        """Let the task read the target, and add the significance level."""
        if (alpha := self.significance) is not None:
            check_number("significance", alpha, 0, 1)
        return replace(super().read_target(y, n_rows, weight, **side_data), significance=alpha)

    def _task_state(self) -> dict[str, Any]:
        return {"task": self.task_}
