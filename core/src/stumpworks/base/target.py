"""What a tree is asked to learn, and within which limits."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from stumpworks.constants import MODEL_TYPE_CLF, MODEL_TYPE_REG

if TYPE_CHECKING:
    from stumpworks.base.task import BaseTask

# The kernels' numbers for the families of loss: squared, logarithmic and absolute.
CRITERIA = {
    MODEL_TYPE_CLF: {"gini": 0, "entropy": 1, "log_loss": 1},
    MODEL_TYPE_REG: {"squared_error": 0, "absolute_error": 2, "poisson": 1},
}
UNLIMITED = 2**62


@dataclass(frozen=True)
class Target:
    """The targets and weights of some rows, and the criterion that scores their splits.

    Attributes
    ----------
    y : ndarray of shape (rows, targets)
        Values, or for classification each row's position among the target's classes.
    criterion : str
        A name that the trees accept.
    n_classes : tuple of int
        The number of classes of each target; empty for regression.
    weight : ndarray or None
        A positive weight for each row.
    repeats : ndarray or None
        How many observations each row stands for, if the weights count repeated rows.
    l2 : float
        For squared error, a ridge penalty: the gain is that of leaves ``sum / (weight + l2)``.
    custom_task : BaseTask or None
        The task that scores splits in place of the criterion. To stumps it is a regression.
    significance : float or None
        The largest p-value of a split, if that task's score is a test statistic.
    """

    y: np.ndarray
    criterion: str
    n_classes: tuple[int, ...] = ()
    weight: np.ndarray | None = None
    repeats: np.ndarray | None = None
    l2: float = 0.0
    custom_task: "BaseTask | None" = None
    significance: float | None = None

    def __post_init__(self) -> None:
        if self.criterion not in CRITERIA[self.task]:
            names = ", ".join(CRITERIA[self.task])
            raise ValueError(f"criterion must be one of {names}; got {self.criterion!r}.")
        if self.criterion == "poisson" and self.y.min(initial=0) < 0:
            raise ValueError("y has negative values, which the poisson criterion does not allow.")

    @property
    def is_builtin(self) -> bool:
        """Whether the kernels score its splits."""
        return self.custom_task is None

    @property
    def task(self) -> str:
        """Classification or regression."""
        return MODEL_TYPE_CLF if self.n_classes else MODEL_TYPE_REG

    @property
    def family(self) -> int:
        """The kernels' name for the criterion."""
        return CRITERIA[self.task][self.criterion]

    @property
    def n_slots(self) -> int:
        """The length of a node's value: one entry for each class, or for each numeric target."""
        return sum(self.n_classes) or self.y.shape[1]

    @property
    def loss_per_impurity(self) -> float:
        """The kernels' loss for one unit of weight and of impurity as scikit-learn states it."""
        in_bits = self.n_classes and self.criterion != "gini"
        return self.y.shape[1] * (math.log(2) if in_bits else 1.0)

    @property
    def total_weight(self) -> float:
        """The sum of the weights."""
        return len(self.y) if self.weight is None else self._weight_sum

    @cached_property
    def _weight_sum(self) -> float:
        return float(np.asarray(self.weight).sum())

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The weights as numbers of observations: unless whole, they sum to Kish's sample size."""
        if (weight := self.weight) is None:
            return np.ones(len(self.y))
        return weight if self.repeats is not None else weight * (weight.sum() / (weight @ weight))

    @property
    def labels(self) -> np.ndarray:
        """``y`` as components receive it: one-dimensional for one target."""
        return self.y[:, 0] if self.y.shape[1] == 1 else self.y

    def take(self, rows: np.ndarray) -> Self:
        """Return the target of some of the rows."""
        part = object.__new__(type(self))  # Its fields were checked when the whole was made.
        own, whole = vars(part), vars(self)
        for name in self.__dataclass_fields__:  # Not what was cached of the whole.
            own[name] = whole[name]
        for name in "y", "weight", "repeats":
            if own[name] is not None:
                own[name] = own[name][rows]
        return part


@dataclass(frozen=True)
class Limits:
    """The limits on a tree's growth, as counts. They are the trees' parameters of the same names.

    Attributes
    ----------
    min_weight_leaf : float
        The least total weight of a leaf.
    excluded_columns : tuple of int
        The columns of the table that ``axis_features`` leaves out.
    """

    max_depth: int = UNLIMITED
    max_leaf_nodes: int = UNLIMITED
    max_features: int = UNLIMITED
    max_bins: int | None = None
    min_samples_split: int = 2
    min_samples_leaf: int = 1
    min_weight_leaf: float = 0.0
    min_impurity_decrease: float = 0.0
    monotonic_cst: np.ndarray | None = None
    excluded_columns: tuple[int, ...] = ()
    ccp_alpha: float = 0.0

    @property
    def least_rows_to_split(self) -> int:
        """The size of the smallest node that may be split."""
        return max(self.min_samples_split, 2 * self.min_samples_leaf)

    @property
    def least_leaf_weight(self) -> float:
        """`min_weight_leaf`, eased so that a sum taken in another order does not fall short."""
        return self.min_weight_leaf * (1 - 1e-12)


def count_repeats(weight: np.ndarray | None) -> np.ndarray | None:
    """Return the weights if they are whole numbers, which count repeated rows."""
    return weight if weight is not None and (weight == np.rint(weight)).all() else None
