"""The contract of a search."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from stumpworks.io.saveable import Saveable

if TYPE_CHECKING:
    from stumpworks.tree.training import Training
    from stumpworks.tree.tree import Tree


class BaseSearch(Saveable, ABC):
    """Finds a whole tree, given the rows, stumps and limits.

    A tree calls `search` on a copy, whose ``random_state`` is the tree's seed if it was None.

    Attributes
    ----------
    keeps_constraints : bool
        Whether its trees meet ``monotonic_cst``, and the constraints of stumps that are not
        ``refinable``. If not, those are refused.
    prunes : bool
        Whether it charges ``limits.ccp_alpha`` for each leaf itself. If not, its tree is pruned.
    serves_any_task : bool
        Whether it scores splits only through `ask_stumps` and `grow_tree`, which follow a plugin's
        task. If not, such tasks are refused.
    defers_to_leaves : bool
        Whether a leaf model that can ``refine`` may take its tree as one start among others.
    report_ : dict
        Optional plain data that `search` leaves, such as whether the optimum was proved. The model
        saves it as ``search_``. Equal fits should give equal reports, so leave out timings.

    Examples
    --------
    >>> from stumpworks import RuleTreeRegressor
    >>> from stumpworks.toolkit import TreeBuilder
    >>> class OneLeaf(BaseSearch):
    ...     def search(self, training):
    ...         return TreeBuilder(training).build()
    >>> RuleTreeRegressor(search=OneLeaf()).fit([[1], [2]], [2, 4]).predict([[1]]).tolist()
    [3.0]
    """

    keeps_constraints: bool = False
    prunes: bool = False
    serves_any_task: bool = False
    defers_to_leaves: bool = False
    report_: dict[str, Any]

    @abstractmethod
    def search(self, training: "Training") -> "Tree":
        """Return the tree, from `TreeBuilder.build` or `grow_tree`, within ``training.limits``.

        Raise a `ValueError` that names any stump, criterion or limit that the search cannot serve.
        """
