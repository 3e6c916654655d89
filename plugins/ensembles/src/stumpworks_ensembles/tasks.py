"""How ensembles read the targets of each task."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import column_or_1d

from stumpworks import MODEL_TYPE_CLF, MODEL_TYPE_REG
from stumpworks.toolkit import ClassificationTask, RegressionTask, Target
from stumpworks_ensembles.base import TreeEnsemble


class EnsembleClassifier(ClassifierMixin, TreeEnsemble):
    """An ensemble for one target of classes.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels.
    """

    task = MODEL_TYPE_CLF
    class_weight: Any
    classes_: np.ndarray

    def get_state(self) -> dict[str, Any]:
        """Return the classes and the schema."""
        return {"classes": self.classes_} | super().get_state()

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        labels = self.classes_ = state["classes"]
        if not labels.size or not np.array_equal(np.unique(labels), labels):
            raise ValueError("its classes are not a sorted list")
        return super().set_state(state)

    def read_target(self, y: Any, n_rows: int, weight: np.ndarray | None) -> Target:
        """Learn the classes, and encode the target."""
        task = ClassificationTask(getattr(self, "criterion", "log_loss"), self.class_weight)
        target = task.read_target(y, n_rows, weight)
        _check_one_target(self, y, target.y)
        self.classes_ = task.classes_[0]
        return target


class EnsembleRegressor(RegressorMixin, TreeEnsemble):
    """An ensemble for numeric targets."""

    task = MODEL_TYPE_REG

    def read_target(self, y: Any, n_rows: int, weight: np.ndarray | None) -> Target:
        """Check and encode the targets."""
        task = RegressionTask(getattr(self, "criterion", "squared_error"))
        target = task.read_target(y, n_rows, weight)
        _check_one_target(self, y, target.y)
        return target


def _check_one_target(model: TreeEnsemble, given: Any, encoded: np.ndarray) -> None:
    if get_tags(model).target_tags.multi_output:
        return
    if encoded.shape[1] > 1:
        raise ValueError(f"{type(model).__name__} takes one target; y has {encoded.shape[1]}.")
    if np.asarray(given).ndim > 1:
        column_or_1d(encoded, warn=True)  # The warning that scikit-learn's estimators give.
