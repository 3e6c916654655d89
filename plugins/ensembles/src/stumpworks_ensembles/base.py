"""What every ensemble is: a sum of trees, and a link from that sum to the prediction."""

from abc import ABC, abstractmethod
from types import SimpleNamespace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from stumpworks import RuleTreeRegressor
from stumpworks.engine import TreeSum
from stumpworks.toolkit import (
    Data,
    SaveableModel,
    Schema,
    Target,
    Training,
    Tree,
    count_threads,
    feature_importances,
    gather_inputs,
    guess_data_type,
    make_training,
    read_weights,
    supported_types,
)

# For the parameters of a single tree that an ensemble does not have.
_TREE_DEFAULTS = RuleTreeRegressor().get_params()


class TreeEnsemble(SaveableModel, ABC):
    """A model whose scores are ``base_score_`` plus a leaf of each tree, added in order.

    Attributes
    ----------
    trees_ : list of Tree
        The trees, as flat arrays.
    base_score_ : ndarray of shape (scores,)
        The scores before the first tree.
    tree_slots_ : ndarray of shape (trees,)
        The first score to which each tree adds.
    link_ : {"identity", "mean", "logistic", "softmax"}
        How scores become predictions.
    schema_ : Schema
        The columns and shapes of the training input.
    """

    task: ClassVar[str]
    base_stumps: Any = None
    categorical_features: Any
    n_jobs: int | None
    random_state: Any
    schema_: Schema
    _sum: TreeSum

    def fit(
        self,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
        *,
        X_ts: Any = None,
        X_img: Any = None,
        X_txt: Any = None,
    ) -> Self:
        """Grow the trees. The arguments are those of a single tree's ``fit``."""
        others = {"X_ts": X_ts, "X_img": X_img, "X_txt": X_txt}
        with self._on_a_copy() as model:
            training, is_used = model._read_training(X, y, sample_weight, others)
            model.schema_ = training.schema
            model._fit(training, is_used)
        return self

    def encode(self, X: Any = None, **others: Any) -> Data:
        """Check inputs against the schema, and return the arrays that the trees route."""
        if not hasattr(self, "schema_"):
            check_is_fitted(self)
        schema, used = self.schema_, self._sum.used_columns
        needed = None if used is None else (j for j in used if j < len(schema.columns))
        inputs = gather_inputs(X, others, schema.bare_type)
        return schema.encode(inputs, type(self).__name__, needed)

    @property
    def trees_(self) -> list[Tree]:
        """The trees, as flat arrays."""
        return self._sum.trees

    @property
    def base_score_(self) -> np.ndarray:
        """The scores before the first tree."""
        return self._sum.base

    @property
    def tree_slots_(self) -> np.ndarray:
        """The first score to which each tree adds."""
        return self._sum.slots

    @property
    def n_features_in_(self) -> int:
        """The width of the table or, without one, the size of the input's second axis."""
        sizes = [shape[0] for shape in self.schema_.shapes.values() if shape]
        return sizes[0] if sizes else 1

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the table's columns, if it had any."""
        if self.schema_.named:
            return np.array(self.schema_.names, dtype=object)
        raise AttributeError("The model was fitted without column names.")

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each flat column's share of the fall in impurity, averaged over the trees."""
        check_is_fitted(self)
        total = np.zeros(self.schema_.n_flat_columns)
        for tree in self.trees_:
            total += feature_importances(tree, self.schema_)
        return total / (total.sum() or 1.0)

    def get_state(self) -> dict[str, Any]:
        """Return the schema."""
        return {"schema": self.schema_.get_state()}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        count_threads(self.n_jobs)
        self.schema_ = Schema.from_state(state["schema"])
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    @abstractmethod
    def _read_target(self, y: Any, n_rows: int, weight: np.ndarray | None) -> Target:
        """Encode the targets, and keep what predictions need of them."""

    @abstractmethod
    def _read_stumps(self) -> Any:
        """Resolve ``base_stumps`` for the task and criterion of the trees."""

    @abstractmethod
    def _fit(self, training: Training, is_used: np.ndarray) -> None:
        """Learn from the rows of positive weight, which ``is_used`` marks among those given."""

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any, others: dict[str, Any]
    ) -> tuple[Training, np.ndarray]:
        stumps = self._read_stumps()
        bare_type = guess_data_type(X, [supported_types(stump) for _, stump in stumps])
        schema, data = Schema.learn(gather_inputs(X, others, bare_type), self.categorical_features)
        size = len(next(iter(data.values())))
        target = self._read_target(y, size, read_weights(sample_weight, size))
        is_used = np.ones(size, bool) if target.weight is None else target.weight > 0
        params = SimpleNamespace(**_TREE_DEFAULTS | self.get_params(deep=False))
        return make_training(params, stumps, schema, data, target), is_used

    def _scores(self, X: Any, others: dict[str, Any]) -> np.ndarray:
        data = self.encode(X, **others)
        return self._sum.scores(data, self.schema_, count_threads(self.n_jobs))


def take_data(data: Data, rows: np.ndarray) -> Data:
    """Return some rows of every encoded input."""
    return {name: array[rows] for name, array in data.items()}
