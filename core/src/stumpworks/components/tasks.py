"""Classification and regression, whose splits the compiled kernels score."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from stumpworks.base.target import Target, count_repeats
from stumpworks.base.task import BaseTask
from stumpworks.constants import MODEL_TYPE_CLF, MODEL_TYPE_REG
from stumpworks.data.targets import (
    check_weighted_classes,
    class_weights,
    read_labels,
    read_values,
    unite_classes,
)

if TYPE_CHECKING:
    from stumpworks.tree.tree import Tree


class RegressionTask(BaseTask):
    """Numeric targets.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}
        The impurity.
    """

    name = MODEL_TYPE_REG

    def __init__(self, criterion: str = "squared_error") -> None:
        self.criterion = criterion

    def read_target(self, y: Any, n_rows: int, weight: Any = None) -> Target:  # type: ignore[override]
        """Check and encode the targets."""
        return Target(read_values(y, n_rows), self.criterion, (), weight, count_repeats(weight))

    def read_batch(  # type: ignore[override]
        self, tree: "Tree", y: Any, n_rows: int, weight: Any = None
    ) -> tuple["Tree", Target]:
        """Read as many targets as the tree has."""
        target = self.read_target(y, n_rows, weight)
        _check_n_targets(target, tree.value.shape[1])
        return tree, target


class ClassificationTask(BaseTask):
    """Class labels. A node's value is the share of each class of each target.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}
        The impurity.
    class_weight : dict, list of dict or "balanced", optional
        Weights by class, which multiply the sample weights.

    Attributes
    ----------
    classes_ : list of ndarray
        The sorted labels of each target.
    """

    name = MODEL_TYPE_CLF
    classes_: list[np.ndarray]

    def __init__(self, criterion: str = "gini", class_weight: Any = None) -> None:
        self.criterion = criterion
        self.class_weight = class_weight

    def read_target(  # type: ignore[override]
        self, y: Any, n_rows: int, weight: Any = None, is_batch: bool = False
    ) -> Target:
        """Learn the classes, and encode the targets. A batch need not have every weighted class."""
        self.classes_, codes = read_labels(y, n_rows)
        repeats = count_repeats(weight)
        if self.class_weight is not None:
            by_class = class_weights(self.class_weight, self.classes_, codes, weight, is_batch)
            weight = by_class if weight is None else weight * by_class
        return Target(codes, self.criterion, tuple(map(len, self.classes_)), weight, repeats)

    def read_batch(  # type: ignore[override]
        self, tree: "Tree", y: Any, n_rows: int, weight: Any = None, classes: Any = None
    ) -> tuple["Tree", Target]:
        """Add the batch's classes and the announced ones, and widen the tree to hold them."""
        earlier, target = self.classes_, self.read_target(y, n_rows, weight, is_batch=True)
        batch = self.classes_
        _check_n_targets(target, len(earlier))
        announced = batch if classes is None else [classes] if len(batch) == 1 else classes
        self.classes_ = list(map(unite_classes, earlier, batch, announced))
        check_weighted_classes(self.class_weight, self.classes_)
        n_classes = tuple(map(len, self.classes_))
        places = zip(np.cumsum((0, *n_classes[:-1])), self.classes_, earlier, strict=True)
        slots = np.concatenate([start + np.searchsorted(now, old) for start, now, old in places])

        def widen(table: np.ndarray) -> np.ndarray:
            wider = np.zeros((len(table), sum(n_classes)), table.dtype)
            wider[:, slots] = table
            return wider

        counts = None if tree.counts is None else widen(tree.counts)
        columns = zip(self.classes_, batch, target.y.T, strict=True)
        y = np.column_stack([np.searchsorted(now, own)[each] for now, own, each in columns])
        tree = replace(tree, value=widen(tree.value), counts=counts)
        return tree, replace(target, y=y, n_classes=n_classes)

    def by_target(self, shares: np.ndarray) -> list[np.ndarray]:
        """Split a (rows, slots) matrix into the class shares of each target."""
        return np.split(shares, np.cumsum([len(labels) for labels in self.classes_[:-1]]), axis=1)

    def predict(self, value: np.ndarray) -> np.ndarray:
        """Return each node's most probable class of each target."""
        pairs = zip(self.classes_, self.by_target(value), strict=True)
        columns = [labels[shares.argmax(axis=1)] for labels, shares in pairs]
        if len({column.dtype.kind for column in columns}) > 1:
            columns = [column.astype(object) for column in columns]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def get_state(self) -> dict[str, Any]:
        """Return the classes."""
        return {"classes": self.classes_}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore the classes."""
        self.classes_ = list(state["classes"])
        if not all(c.ndim == 1 and np.array_equal(np.unique(c), c) for c in self.classes_):
            raise ValueError("its classes are not sorted lists, one for each target")
        return self

    def check_state(self, tree: "Tree") -> None:
        """Check that the values are probabilities of the classes."""
        if tree.value.shape[1] != sum(map(len, self.classes_)):
            raise ValueError("its tree's value has the wrong type or shape")
        for shares in self.by_target(tree.value):
            if shares.min() < 0 or not np.allclose(shares.sum(axis=1), 1):
                raise ValueError("its class shares are not probabilities")


BUILTIN_TASKS: dict[str, Any] = {MODEL_TYPE_CLF: ClassificationTask, MODEL_TYPE_REG: RegressionTask}


def _check_n_targets(target: Target, expected: int) -> None:
    if target.y.shape[1] != expected:
        raise ValueError(f"y has {target.y.shape[1]} targets; the tree has {expected}.")
