"""Checks of a stump, in a tree that uses no other."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import joblib
import numpy as np

from stumpworks.base.calling import call_fit, seeded_clone
from stumpworks.base.context import NodeContext
from stumpworks.base.stump import BaseStump
from stumpworks.components.stump import Stump
from stumpworks.constants import DATA_TYPE_TABULAR, MODEL_TYPE_CLF
from stumpworks.data.modalities import Modalities
from stumpworks.testing.cases import ReferenceCase, tree_for
from stumpworks.testing.check import CheckFailedError, require
from stumpworks.testing.comparing import model_difference


@dataclass(frozen=True, eq=False)
class Trial:
    """A stump, with data for one of its tasks and data types."""

    stump: BaseStump
    task: str
    data_type: str
    X: Any
    y: np.ndarray

    def tree(self, max_depth: int | None = 2, seed: int = 0) -> Any:
        """Return an unfitted tree of the stump."""
        return tree_for(self.task, base_stumps=self.stump, max_depth=max_depth, random_state=seed)

    def inputs(self, rows: Any = slice(None)) -> Modalities:
        """Return some rows of the input, marked as being of the data type."""
        return Modalities(**{self.data_type: self.X})[rows]

    def fit(self, rows: Any = slice(None), weight: Any = None, **options: Any) -> Any:
        """Fit a tree on some of the rows."""
        return self.tree(**options).fit(self.inputs(rows), self.y[rows], weight)

    def fit_alone(
        self, component: Any, context: NodeContext | None = None
    ) -> tuple[Any, np.ndarray, np.ndarray]:
        """Fit a stump or transformer as at a root, on writable data, which is returned too."""
        context = context or self.root
        X, y = context.data[self.data_type].copy(), context.target.labels.copy()
        fitted = seeded_clone(component, 0)
        others = {"data_type": self.data_type, "cache": {}, "context": context}
        call_fit(fitted, X, y, None, None, others)
        return fitted, X, y

    @property
    def targets(self) -> np.ndarray:
        """The targets, with a column for each."""
        return self.y.reshape(len(self.y), -1)

    @cached_property
    def root(self) -> NodeContext:
        """The context of the root."""
        training = self.tree().read_training(self.inputs(), self.y, None)
        data, rows = training.protected_data, np.arange(len(self.y))
        return NodeContext(training.target, training.limits, data, training.schema.columns, rows)

    @cached_property
    def case(self) -> ReferenceCase:
        """The trial as a case, for the checks of any model."""
        return ReferenceCase(self.tree(), self.inputs(), self.y)

    @cached_property
    def is_random(self) -> bool:
        """Whether the split may depend on a seed, and so on the order of the rows."""
        params = self.stump.get_params()
        if any(k.endswith("random_state") and v is not None for k, v in params.items()):
            return True
        first, *others = (self.fit(max_depth=1, seed=seed) for seed in range(4))
        return any(model_difference(first, other) for other in others)


def check_splits(trial: Trial) -> None:
    """Check that the stump splits data that has a clear pattern, and words its rule."""
    root = trial.fit().root
    require(
        not root.is_leaf,
        "The stump finds no split in data with a clear pattern, so nothing else can be checked. "
        "Send rows to both sides; if it needs parameters, give them as the offer's `example`.",
    )
    rule = root.stump.get_rule().get("textual_rule")
    require(rule and isinstance(rule, str), "get_rule must return the text as 'textual_rule'.")


def check_arguments_unchanged(trial: Trial) -> None:
    """Check that the stump's methods write neither to their arrays nor to its parameters."""
    X_before, y_before = trial.root.data[trial.data_type], trial.root.target.labels
    advice = "Work on a copy: other stumps and nodes read the same arrays."
    stump, X, y = trial.fit_alone(trial.stump)
    require(_alike(X, X_before) and _alike(y, y_before), f"fit changed X or y. {advice}")
    stump.apply(X)
    require(_alike(X, X_before), f"apply or transform changed X. {advice}")
    params = seeded_clone(trial.stump, 0).get_params(deep=False)
    require(
        joblib.hash(stump.get_params(deep=False)) == joblib.hash(params),
        "fit changed a parameter. Store what it learns in attributes whose names end in '_'.",
    )


def check_row_order(trial: Trial) -> None:
    """Check that shuffling the training rows gives as good a split, unless it is drawn."""
    if trial.is_random:
        return
    loss, rng = _loss(trial.fit(max_depth=1)), np.random.default_rng(0)
    for _ in range(3):
        require(
            np.isclose(_loss(trial.fit(rng.permutation(len(trial.y)), max_depth=1)), loss),
            "Shuffling the training rows changes the split. Choose rows by their values, or at "
            "random with random_state, and never by their position.",
        )


def check_routing_and_statistics(trial: Trial) -> None:
    """Check each node's statistics against the training rows that prediction sends there."""
    tree = trial.fit(max_depth=3)
    reached = tree.decision_path(trial.inputs()).toarray().astype(bool)
    for node in tree.root.walk():
        y = trial.targets[reached[:, node.index]]
        advice = (
            "apply must send each row the same way in every call: keep no state that it changes, "
            "and none that the stumps of other nodes share through the cache or the class. "
            "Any linear_terms must add up to exactly what transform gives."
        )
        require(
            len(y) == node.n_samples,
            f"Node {node.node_id} had {node.n_samples} rows in fit and has {len(y)} in predict. "
            + advice,
        )
        if trial.task == MODEL_TYPE_CLF:
            classes = map(np.unique, trial.targets.T)
            value = np.hstack([y[:, [j]] == each for j, each in enumerate(classes)]).mean(axis=0)
            impurity = 1 - value @ value / y.shape[1]
        else:
            value, impurity = y.mean(axis=0), y.var(axis=0).mean()
        require(
            np.allclose([*node.value, node.impurity], [*value, impurity]),
            f"Node {node.node_id} has the statistics of other rows than reach it. {advice}",
        )


def check_tiny_and_constant_nodes(trial: Trial) -> None:
    """Check nodes of two, three and a few rows, and one whose rows are all alike."""
    other = int(np.argmax((trial.targets != trial.targets[0]).any(axis=1)))
    samples = {
        "two rows": ([0, other], [0, other]),
        "three rows, two of them equal": ([0, other, other], [0, other, other]),
        "a few rows": (range(7), range(7)),
        "rows that are all alike": ([0] * 6, [0, other] * 3),
    }
    for description, (rows, targets) in samples.items():
        X = trial.inputs(list(rows))
        try:
            trial.tree(max_depth=None).fit(X, trial.y[list(targets)]).predict(X)
        except Exception as error:
            raise CheckFailedError(
                f"A node of {description} raises {type(error).__name__}: {error}. Raise "
                "NoSplitFoundWarning when a node is too small or too uniform to split."
            ) from error


def check_weights(trial: Trial) -> None:
    """Check that sample weights act as repeated rows, or are refused."""
    advice = "Use sample_weight, or raise a ValueError that mentions weights if it is not None."
    everyone, rng = np.arange(len(trial.y)), np.random.default_rng(0)
    weightings = [np.where(rng.random(len(everyone)) < 0.2, 5, 1) for _ in range(3)]
    try:
        trees = [trial.fit(weight=weight, max_depth=1) for weight in weightings]
    except (ValueError, NotImplementedError) as error:
        if "weight" in str(error).partition(" (while fitting")[0]:
            return
        raise
    if trial.is_random:
        # Its draws may differ between weighted and repeated rows, but weights must matter.
        X, plain = trial.inputs(), trial.fit(max_depth=1)
        heavy = (np.where(rng.random(len(everyone)) < 0.15, 1000, 1) for _ in range(8))
        require(
            any((trial.fit(weight=w, max_depth=1).apply(X) != plain.apply(X)).any() for w in heavy),
            f"No sample weights, however uneven, change the split. {advice}",
        )
        return
    for tree, weight in zip(trees, weightings, strict=True):
        require(
            np.isclose(_loss(tree), _loss(trial.fit(everyone.repeat(weight), max_depth=1))),
            f"Weighted rows give another split than the same rows repeated. {advice}",
        )


def check_chosen_feature(trial: Trial) -> None:
    """Check that ``select`` keeps the chosen feature, and that a named column is that column."""
    if not isinstance(trial.stump, Stump):
        return
    transformer, X, _ = trial.fit_alone(trial.stump._make_transformer())
    features = np.asarray(transformer.transform(X))
    for feature in np.unique(np.linspace(0, features.shape[1] - 1, 4, dtype=int)).tolist():
        column = transformer.input_column(feature)
        if column is not None and trial.data_type == DATA_TYPE_TABULAR:
            require(
                column in range(X.shape[1]) and _alike(features[:, feature], X[:, column]),
                f"input_column({feature}) is {column}, but the feature is not that column, so the "
                "rule would mislead. Return None for a feature that is computed.",
            )
        if not transformer.refit_after_select:
            narrowed = deepcopy(transformer)
            position = narrowed.select(feature)
            kept = np.asarray(narrowed.transform(X))
            require(
                position in range(kept.shape[1])
                and _alike(kept[:, position], features[:, feature]),
                f"After select({feature}), column {position} of transform is not the chosen "
                "feature. Return its new position, or set refit_after_select = True.",
            )


def _alike(first: np.ndarray, second: np.ndarray) -> bool:
    if first.dtype.kind == second.dtype.kind == "f":
        return np.allclose(first, second, rtol=1e-6, equal_nan=True)
    return np.array_equal(first, second)


def _loss(tree: Any) -> float:
    """Return the impurity left in the leaves, which splits that tie have in common."""
    nodes = tree.tree_
    return float(nodes.impurity[nodes.is_leaf] @ nodes.weight[nodes.is_leaf])


CHECKS = (
    check_splits,
    check_arguments_unchanged,
    check_row_order,
    check_routing_and_statistics,
    check_tiny_and_constant_nodes,
    check_weights,
    check_chosen_feature,
)
