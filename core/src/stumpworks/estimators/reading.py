"""How a tree or an ensemble reads its inputs: when it is fitted, and ever after."""

import copy
from abc import ABC, abstractmethod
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
from stumpworks.estimators.stumps import Weighted, supported_types
from stumpworks.io.model import SaveableModel
from stumpworks.sampling.hashing import counts_rows_of, fingerprint, hash_rows, is_same_sample


class SchemaModel(SaveableModel, ABC):
    """A model of stumps that learns the schema of its inputs, and checks later inputs against it.

    Attributes
    ----------
    schema_ : Schema
        The columns and shapes of the training input.
    """

    categorical_features: Any
    schema_: Schema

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

    @abstractmethod
    def used_columns(self) -> list[int] | None:
        """Return the flat columns that the fitted model reads; None if a stump may read any."""

    @abstractmethod
    def read_stumps(self) -> Weighted:
        """Resolve ``base_stumps`` for the task and criterion of the trees."""

    @abstractmethod
    def read_target(self, y: Any, n_rows: int, weight: np.ndarray | None) -> Target:
        """Encode the targets, and keep what predictions need of them."""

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
