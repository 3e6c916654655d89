"""The exact splitters: by the kernels of the ``axis`` stump, or by a subclass's gain."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from stumpworks.base.calling import call_with
from stumpworks.base.context import NodeContext
from stumpworks.base.splitter import BaseSplitter, goes_left
from stumpworks.base.target import CRITERIA, Target
from stumpworks.components.tasks import BUILTIN_TASKS
from stumpworks.constants import MODEL_TYPE_CLF, MODEL_TYPE_REG
from stumpworks.data.targets import read_weights
from stumpworks.engine.kernels.layout import TIE
from stumpworks.engine.search import best_split, sides_allowed
from stumpworks.engine.thresholds import round_threshold
from stumpworks.errors import NoSplitFoundWarning


class ExactSplitter(BaseSplitter):
    """The best threshold or subset of levels, with missing values on their better side.

    Parameters
    ----------
    criterion : str, optional
        By default, the tree's.
    min_samples_leaf : int
        The least number of rows on each side. The tree's limit applies too.
    random_state : int, optional
        Accepted so that any splitter can be given one. Ties are settled in a fixed order.
    """

    task: ClassVar[str]

    def __init__(
        self,
        criterion: str | None = None,
        min_samples_leaf: int = 1,
        random_state: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        numerical: Sequence[int] | None = None,
        categorical: Sequence[int] = (),
        sample_weight: np.ndarray | None = None,
        check_input: bool = True,
        context: NodeContext | None = None,
    ) -> Self:
        """Search the listed columns; by default, all of them."""
        X = np.asarray(X, np.float64)
        weight = (
            read_weights(sample_weight, len(X)) if check_input or not context else sample_weight
        )
        allowed = sorted({*(range(X.shape[1]) if numerical is None else numerical), *categorical})
        if len(allowed) < X.shape[1]:
            X = X[:, allowed]
        target = self.make_target(y, weight, context)
        if weight is not None and not weight.all():
            X, target = X[weight > 0], target.take(weight > 0)
        levels = [allowed.index(j) for j in categorical]
        split = best_split(X, target, self.limits_at(context), levels)
        if split is None:
            raise NoSplitFoundWarning("No split is allowed, or the targets are all alike.")
        self.feature_, self.threshold_ = int(allowed[split.feature]), split.threshold
        self.is_categorical_, self.missing_left_ = split.feature in levels, split.missing_left
        self.gain_, self.trust_, self.impurity_ = split.gain, split.trust, split.impurity
        return self

    def make_target(
        self, y: np.ndarray, weight: np.ndarray | None, context: NodeContext | None
    ) -> Target:
        """Describe what the search optimises."""
        tree = context.target if context and context.target.task == self.task else None
        if tree and _are_same(y, tree.labels):
            criterion = self.criterion or tree.criterion
            if criterion == tree.criterion and _are_same(weight, tree.weight):
                return tree
            l2 = tree.l2 if criterion == tree.criterion else 0.0
            return replace(tree, criterion=criterion, weight=weight, l2=l2)
        criterion = self.criterion or (tree.criterion if tree else next(iter(CRITERIA[self.task])))
        return BUILTIN_TASKS[self.task](criterion).read_target(y, len(y), weight)


def _are_same(one: np.ndarray | None, other: np.ndarray | None) -> bool:
    if one is None or other is None:
        return one is other
    return one is other or (np.shape(one) == other.shape and not np.count_nonzero(one != other))


class ClassificationSplitter(ExactSplitter):
    """The best split by "gini", or by "entropy" or "log_loss". See `ExactSplitter`."""

    task = MODEL_TYPE_CLF


class RegressionSplitter(ExactSplitter):
    """The best split by "squared_error", "absolute_error" or "poisson". See `ExactSplitter`."""

    task = MODEL_TYPE_REG


EXACT_SPLITTERS = {MODEL_TYPE_CLF: ClassificationSplitter, MODEL_TYPE_REG: RegressionSplitter}


class BaseGainSplitter(BaseSplitter):
    """A splitter defined by `gain` alone, which is computed for every candidate split.

    The candidates are the thresholds between neighbouring values and each level against the
    rest, with missing values on either side. The search suits small data. The first best wins.

    Examples
    --------
    >>> class MeanDifference(BaseGainSplitter):
    ...     def gain(self, y, left):
    ...         return abs(y[left].mean() - y[~left].mean())
    >>> MeanDifference().fit([[1], [2], [8]], [0, 1, 9], [0], []).threshold_
    5.0
    """

    min_samples_leaf: int = 1

    @abstractmethod
    def gain(
        self, y: np.ndarray, left: np.ndarray, sample_weight: np.ndarray | None = None
    ) -> float:
        """Return the merit of sending the rows of the mask ``left`` to the left."""

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray,
        numerical: Sequence[int],
        categorical: Sequence[int],
        sample_weight: np.ndarray | None = None,
        check_input: bool = True,
        context: NodeContext | None = None,
    ) -> Self:
        """Keep the candidate with the highest gain."""
        X, y, limits = np.asarray(X, np.float64), np.asarray(y), self.limits_at(context)
        best, best_gain = None, -np.inf
        for feature in sorted([*numerical, *categorical]):
            values = X[:, feature]
            for candidate in _candidates(values, feature in categorical):
                left = goes_left(values, *candidate)
                if not sides_allowed(left, sample_weight, limits):
                    continue
                gain = float(call_with(self.gain, y, left, sample_weight=sample_weight))
                if gain > best_gain and (best is None or gain - best_gain > TIE * abs(best_gain)):
                    best, best_gain = (feature, *candidate), gain
        if best is None:
            raise NoSplitFoundWarning("No candidate split is allowed.")
        self.feature_, self.threshold_, self.is_categorical_, self.missing_left_ = best
        self.gain_, self.impurity_ = best_gain, None
        return self


def _candidates(values: np.ndarray, is_categorical: bool) -> Iterator[tuple[float, bool, bool]]:
    missing = np.isnan(values)
    distinct = np.unique(values[~missing])
    thresholds = distinct if is_categorical else round_threshold(distinct[:-1], distinct[1:])
    for missing_left in (False, True) if missing.any() else (False,):
        for threshold in thresholds.tolist():
            yield threshold, is_categorical, missing_left
    if missing.any():
        yield np.inf, False, False
