"""Our models, each beside its nearest peer's."""

from functools import partial

import obliquetree
import RuleTree
from RuleTree.stumps import classification, regression

from stumpworks import RuleTreeClassifier, RuleTreeRegressor

BIVARIATE = {"oblique_split_type": "bivariate"}
STUMPS = {
    "oblique": None,
    "householder": classification.ObliqueDecisionTreeStumpClassifier,
    "bivariate": partial(classification.ObliqueDecisionTreeStumpClassifier, **BIVARIATE),
    "pivot": classification.PivotTreeStumpClassifier,
    "multi-pivot": classification.MultiplePivotTreeStumpClassifier,
    "oblique-pivot": classification.ObliquePivotTreeStumpClassifier,
    "multi-oblique-pivot": classification.MultipleObliquePivotTreeStumpClassifier,
    "partial-pivot": classification.PartialPivotTreeStumpClassifier,
    # At its defaults, this one leaves the root of these data unsplit.
    "partial-proximity": partial(
        classification.PartialProximityTreeStumpClassifier, proximity_on_same_features=False
    ),
}
REGRESSION_STUMPS = {"oblique": None, "householder": regression.ObliqueDecisionTreeStumpRegressor}


def geometric_trees(stump, classes=True):
    """Return, by library, the makers of a tree of depth 4 with one of `STUMPS`."""
    options = {"max_depth": 4, "random_state": 0}
    ours = RuleTreeClassifier if classes else RuleTreeRegressor
    makers = {"stumpworks": partial(ours, base_stumps=stump, **options)}
    peer = (STUMPS if classes else REGRESSION_STUMPS)[stump]
    if peer is None:
        tree = obliquetree.Classifier if classes else obliquetree.Regressor
        return makers | {"obliquetree": partial(tree, **options)}
    tree = RuleTree.RuleTreeClassifier if classes else RuleTree.RuleTreeRegressor
    return makers | {"RuleTree": lambda: tree(base_stumps=[peer()], **options)}


def ruletree_input(table):
    """RuleTree takes an array without gaps, and fails on integers beside text."""
    numbers = table.select_dtypes("number").columns
    table = table.astype(dict.fromkeys(numbers, float))
    fill = dict.fromkeys(table.columns, "missing") | table[numbers].median().to_dict()
    return table.fillna(fill).dropna(axis=1).to_numpy()


def ruletree_clusters(X, leaves):
    model = RuleTree.RuleTreeCluster(max_leaf_nodes=leaves, random_state=0)
    model.fit(X)
    return model.predict(X)
