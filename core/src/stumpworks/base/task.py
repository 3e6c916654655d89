"""The contract of a task."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from stumpworks.base.target import Target, count_repeats
from stumpworks.data.targets import read_values
from stumpworks.io.saveable import Saveable

if TYPE_CHECKING:
    from stumpworks.tree.tree import Tree


class BaseTask(Saveable):
    """What a tree learns: how to read the target, score a split, and summarise a node.

    Each method's default is that of least-squares regression, so a subclass overrides only what
    differs. What `fit` learns is saved by ``get_state`` and ``set_state``.

    Attributes
    ----------
    name : str
        The kind of problem, such as ``"survival"``.
    side_data : tuple of str
        The further arguments of the tree's ``fit``, each with a value for every row.
    degrees_of_freedom : int or None
        Set it if `score` is a chi-squared statistic when the two sides do not differ. The tree
        then makes only significant splits, and corrects categories for their number of levels.

    Examples
    --------
    >>> class LogTarget(BaseTask):
    ...     name = "log-target"
    ...     def read(self, y):
    ...         return np.log(y)
    ...     def predict(self, value):
    ...         return np.exp(value[:, 0])
    """

    name: ClassVar[str] = "custom"
    side_data: ClassVar[tuple[str, ...]] = ()
    degrees_of_freedom: int | None = None

    def read(self, y: Any, *args: Any, **side_data: Any) -> Any:
        """Check ``y`` and the side data as the user gave them, and return them as finite numbers.

        The result, of shape (rows,) or (rows, columns), is the matrix ``y`` of the other methods.
        Side data comes by name, and may be optional: ``read(self, y, event=None)``.
        """
        return y

    def fit(self, y: np.ndarray, weight: np.ndarray) -> Self:
        """Learn what all nodes share, such as a grid of times, from all the training rows."""
        return self

    def statistics(self, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """Return a (rows, k) matrix for one node's rows, whose weighted sums `score` receives."""
        return np.column_stack([np.ones(len(y)), y - np.average(y, axis=0, weights=weight)])

    def score(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return the merit of each of many splits of a node. It should grow with the node's size.

        Parameters
        ----------
        left, right : ndarray of shape (splits, k)
            The weighted sums of `statistics` over the rows on each side.

        Returns
        -------
        ndarray of shape (splits,)
            Higher is better. A split whose score is not positive and finite is never made.
        """
        return (left[:, 1:] ** 2 / left[:, :1] + right[:, 1:] ** 2 / right[:, :1]).sum(axis=1)

    def summarise(self, y: np.ndarray, weight: np.ndarray) -> Any:
        """Return a node's value: finite numbers, as many for every node."""
        return np.average(y, axis=0, weights=weight)

    def predict(self, value: np.ndarray) -> np.ndarray:
        """Turn (nodes, slots) values into predictions, of shape (nodes,) or (nodes, outputs)."""
        return value[:, 0] if value.shape[1] == 1 else value

    def describe(self, value: np.ndarray) -> str:
        """Word one node's value for rules and pictures. Empty text stands for its prediction."""
        return ""

    def check_state(self, tree: "Tree") -> None:
        """Raise a ValueError if the values of a tree that was loaded from a file are unsound."""

    def read_target(
        self, y: Any, n_rows: int, weight: np.ndarray | None = None, **side_data: Any
    ) -> Target:
        """Call `read` and `fit`. Classification and regression return a compiled target instead."""
        target = self._target(y, n_rows, weight, side_data)
        used = target if weight is None else target.take(np.flatnonzero(weight))
        if len(used.y):
            self.fit(used.y, used.frequencies)
        return target

    def read_batch(
        self, tree: "Tree", y: Any, n_rows: int, weight: np.ndarray | None = None, **side_data: Any
    ) -> tuple["Tree", Target]:
        """Read further rows for a fitted tree. Return it too, as new classes widen its values."""
        return tree, self._target(y, n_rows, weight, side_data)

    def _target(self, y: Any, n_rows: int, weight: Any, side_data: dict[str, Any]) -> Target:
        if unknown := side_data.keys() - set(self.side_data):
            known = ", ".join(self.side_data) or "none"
            raise TypeError(f"The side data of {self!r} is {known}; got {min(unknown)!r}.")
        for name, given in ({"y": y} | side_data).items():
            if given is not None and np.shape(given)[:1] != (n_rows,):
                raise ValueError(
                    f"X has {n_rows} rows, but {name} has the shape {np.shape(given)}."
                )
        matrix = read_values(self.read(y, **side_data), n_rows)
        return Target(matrix, "squared_error", (), weight, count_repeats(weight), custom_task=self)
