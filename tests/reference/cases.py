"""Core's reference cases, offered as a plugin offers its own."""

from dataclasses import replace

import numpy as np

from stumpworks import (
    ClassificationSplitter,
    MatrixTransformer,
    Modalities,
    Offer,
    RegressionSplitter,
    RuleTree,
    RuleTreeClassifier,
    RuleTreeRegressor,
    Stump,
    hookimpl,
)
from stumpworks.testing import ReferenceCase, sample_case, sample_data
from stumpworks.tree.growth import GreedySearch

STUMPWORKS_API = 1


def gini():
    return sample_case(RuleTreeClassifier())


def entropy_with_class_weights():
    weights = {0: 1.0, 1: 2.5, 2: 0.5}
    return sample_case(RuleTreeClassifier(criterion="entropy", class_weight=weights, max_depth=3))


def leaf_budget_with_sample_weights():
    weights = {"sample_weight": np.arange(36) % 4}
    return sample_case(RuleTreeRegressor(max_leaf_nodes=6), fit_params=weights)


def absolute_error():
    return sample_case(RuleTreeRegressor(criterion="absolute_error", max_depth=3))


def poisson():
    X, y = sample_data("regression")
    return ReferenceCase(RuleTreeRegressor(criterion="poisson", max_depth=3), X, np.rint(abs(y)))


def pruned():
    return sample_case(RuleTreeClassifier(ccp_alpha=0.03, prune_useless_leaves=True))


def monotonic():
    return sample_case(RuleTreeRegressor(monotonic_cst=[0, 1, 1, 0, 0], max_depth=3))


def drawn_columns():
    return sample_case(RuleTreeClassifier(max_features=2, max_depth=3, random_state=0))


def several_targets():
    X, y = sample_data("regression")
    return ReferenceCase(RuleTreeRegressor(max_depth=2), X[:, 1:], np.column_stack([y, X[:, 0]]))


def categories_and_gaps():
    X, y = sample_data()
    colours = np.array([["red", "pink"], ["blue", None], ["green", "pink"]])[y, np.arange(48) % 2]
    table = np.column_stack([np.where(X[:, :3] > 1.5, np.nan, X[:, :3]), colours])
    unseen = np.array([[0.0, 0.0, np.nan, "mauve"]], object)
    labels = np.array(["ant", "bee", "cat"])[y]
    return ReferenceCase(RuleTreeClassifier(max_depth=3), table, labels, np.vstack([table, unseen]))


def table_and_series():
    (table, y), (series, _) = sample_data(n_rows=24), sample_data(data_type="ts", n_rows=24)
    return ReferenceCase(RuleTreeClassifier(max_depth=3), Modalities(tabular=table, ts=series), y)


def classification_splitter():
    stump = Stump(MatrixTransformer(), ClassificationSplitter("entropy", min_samples_leaf=3))
    return sample_case(RuleTreeClassifier(base_stumps=stump, max_depth=2, random_state=0))


def regression_splitter_on_images():
    stump = Stump(MatrixTransformer(), RegressionSplitter("absolute_error"))
    model = RuleTreeRegressor(base_stumps=stump, max_depth=2, random_state=0)
    return sample_case(model, "image", n_rows=18)


def packed_arrays():
    X, _ = sample_data()
    return ReferenceCase(RuleTreeClassifier(), X, np.arange(len(X)) % 24, X[:4])


def classification_task():
    case = sample_case(RuleTree("classification", max_depth=2, min_samples_leaf=4))
    return replace(case, covers=["constant"])


def regression_task():
    return ReferenceCase(RuleTree(max_depth=2, min_samples_leaf=4), *sample_data("regression"))


def greedy_search():
    return sample_case(RuleTreeRegressor(search=GreedySearch(), max_leaf_nodes=5))


CASES = (
    greedy_search,
    gini,
    entropy_with_class_weights,
    leaf_budget_with_sample_weights,
    absolute_error,
    poisson,
    pruned,
    monotonic,
    drawn_columns,
    several_targets,
    categories_and_gaps,
    table_and_series,
    classification_splitter,
    regression_splitter_on_images,
    packed_arrays,
    classification_task,
    regression_task,
)


@hookimpl
def stumpworks_reference_cases():
    return [Offer(case.__name__, f"{__name__}:{case.__name__}") for case in CASES]
