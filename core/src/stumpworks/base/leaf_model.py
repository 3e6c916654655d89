"""The contract of a leaf model, and the default one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from stumpworks.constants import MODEL_TYPE_CLF, MODEL_TYPE_REG
from stumpworks.data.schema import Data, Schema
from stumpworks.io.saveable import Saveable

if TYPE_CHECKING:
    from stumpworks.tree.training import Training
    from stumpworks.tree.tree import Tree


class BaseLeafModel(Saveable):
    """What the leaves of a tree predict with. One fitted instance serves all of its leaves.

    A constant leaf model implements only `node_values`. Any other implements `fit`, `predict`,
    `describe`, ``get_state`` and ``set_state``.

    Attributes
    ----------
    is_constant : bool
        Whether all the rows of a leaf get the same prediction.
    tasks : tuple of str
        The tasks that it serves.

    Examples
    --------
    >>> from stumpworks import RuleTreeRegressor
    >>> class Rounded(BaseLeafModel):
    ...     is_constant, tasks = True, ("regression",)
    ...     def node_values(self, tree, training):
    ...         return tree.value.round()
    >>> RuleTreeRegressor(leaf_model=Rounded()).fit([[1], [2]], [0.2, 3.9]).predict([[2]]).tolist()
    [4.0]
    """

    is_constant: bool = False
    tasks: tuple[str, ...] = (MODEL_TYPE_CLF, MODEL_TYPE_REG)

    def grow(self, training: "Training") -> "Tree | None":
        """Grow a tree whose splits suit these leaves, in place of the greedy search; or None."""
        return None

    def refine(self, training: "Training", search: "Callable[[Training], Tree]") -> "Tree | None":
        """Refine the search's tree for these leaves, in place of the usual refinement; or None."""
        return None

    def node_values(self, tree: "Tree", training: "Training") -> np.ndarray:
        """Return each node's constant, in the shape of ``tree.value``, which holds the means."""
        return tree.value

    def fit(self, tree: "Tree", training: "Training") -> Self:
        """Fit the leaves of the final, pruned tree. Raise for a setting that is not supported."""
        return self

    def predict(self, data: Data, schema: Schema, leaves: np.ndarray) -> np.ndarray:
        """Return a (rows, slots) matrix: each class's probability, or each target's value.

        Parameters
        ----------
        data : dict
            The encoded inputs, by data type. ``schema.flatten(data)`` makes one matrix of them.
        schema : Schema
            The columns' names, kinds and levels.
        leaves : ndarray
            The node that each row reaches.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement predict.")

    def describe(self, node: int, schema: Schema) -> Any:
        """Return a leaf's model: text, or a record whose ``str`` is its text.

        It becomes ``Rule.formula``, from which rules, pictures and exports are written.
        """
        raise NotImplementedError(f"{type(self).__name__} must implement describe.")

    def used_columns(self) -> list[int] | None:
        """Return the flat columns that the leaves read; None if they may read any."""
        return [] if self.is_constant else None

    def contributions(self, data: Data, schema: Schema, leaves: np.ndarray) -> np.ndarray:
        """Share the prediction, less the leaf's ``tree.value``, among the flat columns.

        Returns
        -------
        ndarray of shape (rows, flat columns, slots)
        """
        raise ValueError(f"The leaf model {type(self).__name__} gives no feature contributions.")

    def gains(self, schema: Schema) -> np.ndarray | None:
        """Return each flat column's fall in weighted impurity within the leaves; or None."""
        return None

    def check_state(self, tree: "Tree", schema: Schema) -> None:
        """Raise a ValueError if a state that was loaded from a file does not fit this tree."""


class ConstantLeaf(BaseLeafModel):
    """Leaves that predict the constant which minimises the criterion on their training rows."""

    is_constant = True
