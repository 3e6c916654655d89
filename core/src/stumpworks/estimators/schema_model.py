"""The base class of trees and ensembles, which reads their inputs and parameters."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from stumpworks.base.target import Target
from stumpworks.constants import DATA_TYPE_TS
from stumpworks.data.inputs import gather_inputs, guess_data_type
from stumpworks.data.rows import count_rows
from stumpworks.data.schema import Data, Schema
from stumpworks.data.targets import read_weights
from stumpworks.engine.threads import count_threads
from stumpworks.estimators.base_stumps import (
    Weighted,
    make_candidates,
    read_stumps,
    supported_types,
)
from stumpworks.estimators.fitting import read_leaf_model
from stumpworks.estimators.parameters import check_number, read_limits, read_seed
from stumpworks.estimators.unread_levels import without_unread_levels
from stumpworks.io.model import SaveableModel
from stumpworks.rules.attribution import feature_names
from stumpworks.sampling.hashing import counts_rows_of, fingerprint, hash_rows, is_same_sample
from stumpworks.tree.identifiers import mark_identifiers
from stumpworks.tree.state import tree_state
from stumpworks.tree.training import Training
from stumpworks.tree.tree import Tree

_PREDICTING = frozenset({"predict", "predict_proba", "decision_function"})


class SchemaModel(SaveableModel, ABC):
    """A model of stumps that learns the schema of its inputs, and checks later inputs against it.

    Attributes
    ----------
    schema_ : Schema
        The columns and shapes of the training input.
    """

    task: Any
    predicts_leaf_values: bool
    schema_: Schema
    # The values of the trees' parameters that a subclass does not offer.
    axis_features = base_stumps = categorical_features = leaf_quantile = monotonic_cst = None
    max_bins = max_depth = max_features = None
    max_leaf_nodes: int | None = None
    ccp_alpha = min_impurity_decrease = shrinkage = 0.0
    prune_useless_leaves = refine = False
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    leaf_model: Any = "constant"
    search: Any = "greedy"
    stump_selection = "best"
    n_jobs: int | None = None
    random_state: Any = None

    def encode(self, X: Any = None, **others: Any) -> Data:
        """Check inputs against the schema, and return the arrays that trees route."""
        if not hasattr(self, "schema_"):
            check_is_fitted(self)
        schema, used = self.schema_, self.used_columns()
        needed = None if used is None else (j for j in used if j < len(schema.columns))
        inputs = gather_inputs(X, others, schema.bare_type)
        return schema.encode(inputs, type(self).__name__, needed)

    def is_too_short(self, X: Any) -> np.ndarray:
        """Mark the series that are empty, or far shorter than the `Recordings` of training."""
        check_is_fitted(self)
        if not self.schema_.series.least_values:
            return np.zeros(count_rows(X), bool)
        return self.schema_.series.is_too_short(self.encode(X)[DATA_TYPE_TS])

    def was_fitted_on(self, X: Any, y: Any) -> bool:
        """Tell whether these are the very rows that ``fit`` was given, in any order."""
        check_is_fitted(self)
        schema = self.schema_
        if not counts_rows_of(schema.fingerprint, X):
            return False
        try:
            data = schema.encode_afresh(gather_inputs(X, {}, schema.bare_type), type(self).__name__)
            target = copy.copy(self).read_target(y, count_rows(X), None)
        except ValueError:  # What fit would have refused was not given to it.
            return False
        return is_same_sample(schema.fingerprint, hash_rows([*data.values(), target.y]))

    def get_credited_names(self) -> list[str]:
        """Name the entries of ``feature_importances_`` and the columns of contributions."""
        check_is_fitted(self)
        return feature_names(self.schema_)

    @property
    def follows_rules(self) -> bool:
        """Whether the model's rules give its predictions. It need not be fitted.

        It is false for a subclass that overrides ``predict``, ``predict_proba`` or
        ``decision_function``, unless that class sets ``predicts_leaf_values = True``.
        """
        for own in map(vars, type(self).__mro__):
            if "predicts_leaf_values" in own or _PREDICTING & own.keys():
                return "predicts_leaf_values" in own and bool(self.predicts_leaf_values)
        return False

    @property
    def has_constant_leaves(self) -> bool:
        """Whether the model `follows_rules`, and each of its leaves predicts a constant."""
        given = getattr(self, "leaf_model_", self.leaf_model)
        return self.follows_rules and read_leaf_model(given).is_constant

    def check_follows_rules(self) -> None:
        """Raise unless the model `follows_rules`."""
        if not self.follows_rules:
            raise ValueError(
                f"{type(self).__name__} makes its own predictions, so rules, pictures, SQL and the "
                "commands, which read the values in its leaves, would not describe it. If it does "
                "predict those values, set predicts_leaf_values = True on the class."
            )

    @property
    def n_features_in_(self) -> int:
        """The number of columns of the table; without one, the size of the input's second axis."""
        return next((shape[0] for shape in self.schema_.shapes.values() if shape), 1)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the table's columns, if it had any."""
        if not self.schema_.named:
            raise AttributeError("The model was fitted without column names.")
        return np.array(self.schema_.names, dtype=object)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "schema_" in state:  # Arrays come out of a pickle or a copy writeable.
            self.freeze()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def used_columns(self) -> list[int] | None:
        """Return the flat columns that the splits and leaves read; None if they may read any."""
        if (in_splits := self.split_columns()) is None or (
            in_leaves := self.leaf_columns()
        ) is None:
            return None
        return sorted({*in_splits, *in_leaves}) if in_leaves else in_splits

    def leaf_columns(self) -> list[int] | None:
        """Return the flat columns that the leaves read; None if they may read any."""
        return []

    @abstractmethod
    def split_columns(self) -> list[int] | None:
        """Return the flat columns that the splits read; None if a stump may read any."""

    @abstractmethod
    def stump_objective(self) -> tuple[str, str]:
        """Return the task and the criterion for which the stumps are fitted."""

    @abstractmethod
    def read_target(self, y: Any, n_rows: int, weight: np.ndarray | None) -> Target:
        """Encode the targets, and keep what predictions need of them."""

    def read_stumps(self) -> Weighted:
        """Resolve ``base_stumps`` for the `stump_objective`."""
        return read_stumps(self.base_stumps, *self.stump_objective())

    def saved_parts(self, trees: Sequence[Tree]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """Return the states of the schema and the trees, less the levels that nothing reads."""
        schema, trees = without_unread_levels(self.schema_, trees, self.leaf_columns())
        return schema.get_state(), list(map(tree_state, trees))

    def freeze(self) -> None:
        """Make the fitted arrays read-only, so that nothing made from them can go stale."""

    def read_arguments(
        self, X: Any, y: Any, sample_weight: Any, others: dict[str, Any], **side_data: Any
    ) -> tuple[Weighted, Schema, Data, Target]:
        """Turn the arguments of ``fit`` into those of `make_training`."""
        stumps = self.read_stumps()
        bare_type = guess_data_type(X, [supported_types(stump) for _, stump in stumps])
        schema, data = Schema.learn(gather_inputs(X, others, bare_type), self.categorical_features)
        n_rows = len(next(iter(data.values())))
        target = self.read_target(y, n_rows, read_weights(sample_weight, n_rows), **side_data)
        schema = replace(schema, fingerprint=fingerprint(hash_rows([*data.values(), target.y])))
        return stumps, schema, data, target

    def make_training(
        self, stumps: Weighted, schema: Schema, data: Data, target: Target
    ) -> Training:
        """Check the parameters against the data, and leave out rows without weight."""
        if (selection := self.stump_selection) not in ("best", "random"):
            raise ValueError(f"stump_selection is 'best' or 'random', not {selection!r}.")
        if selection == "best" and len({weight for weight, _ in stumps}) > 1:
            raise ValueError("Weights in base_stumps act only with stump_selection='random'.")
        for name in "refine", "prune_useless_leaves":
            if (value := getattr(self, name)) not in (True, False):
                raise ValueError(f"{name} must be True or False; got {value!r}.")
        check_number("shrinkage", self.shrinkage, 0)
        if target.weight is not None and not target.weight.all():
            kept = np.flatnonzero(target.weight)
            if not kept.size:
                raise ValueError("Every row has a weight of zero.")
            data, target = {name: array[kept] for name, array in data.items()}, target.take(kept)
        limits, candidates = read_limits(self, schema, target), make_candidates(stumps, data)
        if limits.monotonic_cst is not None and any(s for _, s in stumps):
            raise ValueError("monotonic_cst holds only with the axis stump alone.")
        drawn, seed = selection == "random", read_seed(self.random_state)
        threads = count_threads(self.n_jobs)
        training = Training(data, schema, target, limits, candidates, drawn, seed, threads)
        training.check_size()
        return mark_identifiers(training)
