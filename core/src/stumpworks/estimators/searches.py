"""The ``search`` parameter, turned into a tree."""

from typing import Any

from stumpworks.base.calling import seeded_clone
from stumpworks.base.leaf_model import BaseLeafModel
from stumpworks.base.search import BaseSearch
from stumpworks.plugins.registry import resolve
from stumpworks.refinement.refining import refined_tree
from stumpworks.tree.growth import GreedySearch
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree


def read_search(search: Any) -> BaseSearch:
    """Resolve a name or an instance. The default needs no scan of the installed plugins."""
    return resolve("search", search, BaseSearch, {"greedy": GreedySearch})


def search_tree(
    given: Any, training: Training, refine: bool, leaf_model: BaseLeafModel
) -> tuple[Tree, dict[str, Any]]:
    """Return the tree that a search finds, refined if asked, and the search's report."""
    search = seeded_clone(read_search(given), training.seed)
    stumps = (each.stump for each in training.stumps)
    constrained = next((s for s in stumps if s is not None and not s.refinable), None)
    if constrained is not None and refine:
        raise ValueError(
            f"refine=True could break the constraints of {constrained!r}. Pass refine=False."
        )
    if (task := training.target.custom_task) and not search.serves_any_task:
        raise ValueError(f"search={given!r} does not serve the task {task!r}.")
    if not search.keeps_constraints:
        if training.limits.monotonic_cst is not None:
            raise ValueError(f"search={given!r} cannot be combined with monotonic_cst.")
        if constrained is not None:
            raise ValueError(f"search={given!r} could break the constraints of {constrained!r}.")

    def find(rows: Training) -> Tree:
        if not isinstance(tree := search.search(rows), Tree):
            raise TypeError(
                f"{type(search).__name__}.search must return a Tree, as TreeBuilder.build does; "
                f"it returned {type(tree).__name__}."
            )
        return tree

    if not refine and type(search) is GreedySearch and (grown := leaf_model.grow(training)):
        return grown, {}
    if (refine or search.defers_to_leaves) and (refined := leaf_model.refine(training, find)):
        return refined, {}
    if refine:  # The search's report would be of other rows, and of another tree.
        return refined_tree(training, find), {}
    return find(training), dict(getattr(search, "report_", {}))
