"""Our models, each beside its nearest peer's."""

from functools import partial

import numpy as np
import obliquetree
import onnxruntime
import RuleTree
import ydf
from RuleTree.stumps import classification, regression
from skl2onnx import to_onnx
from sklearn.base import is_classifier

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


class YdfTree:
    """YDF's one exact, unpruned tree, on arrays."""

    def __init__(self, max_depth, threads, classes):
        task = ydf.Task.CLASSIFICATION if classes else ydf.Task.REGRESSION
        options = {"min_examples": 1, "validation_ratio": 0.0, "num_threads": threads}
        # It counts the root as a level.
        depth = max_depth + 1 if max_depth else -1
        self.learner = ydf.CartLearner("y", task, max_depth=depth, **options)

    def fit(self, X, y):
        columns = {f"x{j}": column for j, column in enumerate(X.T)}
        return self.learner.train(columns | {"y": y}, verbose=0)


class OnnxTree:
    """A scikit-learn tree that predicts in ONNX Runtime, which takes single precision."""

    def __init__(self, make_tree):
        self.tree = make_tree()

    def fit(self, X, y):
        options = {"zipmap": False} if is_classifier(self.tree) else None
        graph = to_onnx(self.tree.fit(X, y), X[:1].astype(np.float32), options=options)
        self.session = onnx_session(graph.SerializeToString())
        self.outputs = [self.session.get_outputs()[0].name]

    def predict(self, X):
        return self.session.run(self.outputs, {"X": X.astype(np.float32)})[0]


def onnx_session(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options)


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
