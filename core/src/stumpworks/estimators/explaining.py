"""The methods that say why a row got its prediction."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from stumpworks.constants import MODEL_TYPE_REG
from stumpworks.data.schema import Data
from stumpworks.engine.threads import count_threads
from stumpworks.estimators.inspection import TreeInspection
from stumpworks.estimators.leaves import check_follows_rules
from stumpworks.rules.credit import contributions, credited_names, joint_contributions
from stumpworks.rules.extraction import flat_rules
from stumpworks.rules.missing import naming_missing
from stumpworks.rules.records import Rule


class Interpretation(NamedTuple):
    """Predictions, split into the root's value and the parts that each column adds to it.

    The last axis runs over the classes, or over the targets. One numeric target has none.

    Attributes
    ----------
    prediction : ndarray of shape (rows,) or (rows, slots)
        The predicted value, or the probability of each class.
    bias : ndarray of the same shape
        The root's value.
    contributions : ndarray of shape (rows, columns) or (rows, columns, slots)
        They sum to ``prediction - bias``. In joint mode, one dictionary for each row, keyed by
        tuples of columns.
    """

    prediction: np.ndarray
    bias: np.ndarray
    contributions: Any


class TreeExplanation(TreeInspection):
    """Explanations of single rows. The inputs are given as to ``predict``."""

    encode: Callable[..., Data]

    def apply(self, X: Any = None, **others: Any) -> np.ndarray:
        """Return the number of each row's leaf."""
        raise NotImplementedError

    def decision_path(self, X: Any = None, **others: Any) -> sparse.csr_matrix:
        """Return a (rows, nodes) matrix that marks the nodes through which each row passes."""
        leaves = self.apply(X, **others)
        return self.tree_.paths(leaves)

    def explain(self, X: Any = None, **others: Any) -> list[Rule]:
        """Return the rule that each row follows.

        Where a row lacks a value that training always had, the condition is ``x is missing``.
        """
        rules, positions = self.match_rules(X, **others)
        return [rules[position] for position in positions.tolist()]

    def match_rules(
        self, X: Any = None, *, rules: Sequence[Rule] | None = None, **others: Any
    ) -> tuple[list[Rule], np.ndarray]:
        """Return what `explain` does, as a list of rules and each row's position in it.

        Parameters
        ----------
        X : frame, array or Modalities
            The rows.
        rules : sequence of Rule, optional
            The result of ``list_rules``, perhaps with notes. The returned list starts with these.
        """
        check_follows_rules(self)
        data, tree = self.encode(X, **others), self.tree_
        leaves = tree.apply(data, self.schema_, count_threads(getattr(self, "n_jobs", None)))
        if rules is None:
            rules = flat_rules(self.root, set(tree.paths(np.unique(leaves)).indices.tolist()))
        return naming_missing(rules, tree, self.schema_, data, leaves)

    def local_interpretation(
        self, X: Any = None, *, joint: bool = False, **others: Any
    ) -> Interpretation:
        """Credit each step of a row's path to the columns that its split is computed from.

        Parameters
        ----------
        X : frame, array or Modalities
            The rows. `get_credited_names` names the columns of the result.
        joint : bool
            Whether to credit each step to the set of all the columns met so far.
        """
        check_follows_rules(self)
        data, tree, leaf_model = self.encode(X, **others), self.tree_, self.leaf_model_
        leaves = tree.apply(data, self.schema_, count_threads(getattr(self, "n_jobs", None)))
        value, within = tree.value[leaves], None
        if not leaf_model.is_constant:
            value = leaf_model.predict(data, self.schema_, leaves)
            within = leaf_model.contributions(data, self.schema_, leaves)
        slots = 0 if self.task == MODEL_TYPE_REG and tree.value.shape[1] == 1 else slice(None)
        parts: Any
        if joint:
            rows = joint_contributions(tree, self.schema_, leaves, within)
            parts = [{key: part[slots] for key, part in row.items()} for row in rows]
        else:
            parts = contributions(tree, self.schema_, leaves, within)[..., slots]
        return Interpretation(value[:, slots], tree.value[0 * leaves, slots], parts)

    def get_credited_names(self) -> list[str]:
        """Name the entries of ``feature_importances_`` and the columns of contributions."""
        return credited_names(self.root.schema)
