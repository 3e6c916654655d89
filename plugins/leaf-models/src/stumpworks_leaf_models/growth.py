"""Best-first growth, in which splits are judged by the linear models that they allow."""

from stumpworks.toolkit import Candidate, Formula, Tree, TreeBuilder, grow_best_first
from stumpworks_leaf_models.problem import Problem
from stumpworks_leaf_models.regression import fit_node
from stumpworks_leaf_models.splitting import best_splits


def grow_model_tree(problem: Problem) -> tuple[Tree, dict[str, Formula], dict[str, float]]:
    """Return a tree, and by path the formulas that were fitted on the way and the splits' gains."""
    training, formulas, gains = problem.training, dict[str, Formula](), dict[str, float]()
    # The impurity of the other criteria is half the deviance.
    per_impurity = 1 if problem.family.link == "identity" else 2
    least = training.limits.min_impurity_decrease * problem.weight.sum() * per_impurity

    def select(node: TreeBuilder) -> Candidate | None:
        fit = fit_node(problem, node.rows, formulas.get(node.path[:-1]))
        formulas[node.path] = fit.formula
        best = next(best_splits(problem, node, fit), None)
        if best is None or best.gain < least:
            return None
        gains[node.path] = best.gain
        return best._replace(gain=best.gain / node.target.total_weight)

    root = TreeBuilder(training)
    return root.build(grow_best_first(root, select=select)), formulas, gains
