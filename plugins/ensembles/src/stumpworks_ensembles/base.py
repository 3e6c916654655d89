"""What every ensemble is: a sum of trees, and a link from that sum to the prediction."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from stumpworks.toolkit import (
    Data,
    Schema,
    SchemaModel,
    Training,
    Tree,
    TreeSum,
    count_rows,
    count_threads,
    take_rows,
)


class TreeEnsemble(SchemaModel):
    """A model whose scores are ``base_score_`` plus a leaf of each tree, added in order.

    Attributes
    ----------
    trees_ : tuple of Tree
        The trees, as read-only flat arrays.
    base_score_ : ndarray of shape (scores,)
        The scores before the first tree.
    tree_slots_ : ndarray of shape (trees,)
        The first score to which each tree adds.
    link_ : {"identity", "mean", "logistic", "softmax"}
        How scores become predictions.
    schema_ : Schema
        The columns and shapes of the training input.
    """

    predicts_leaf_values = True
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
        return self._fit_inputs(X, y, sample_weight, {"X_ts": X_ts, "X_img": X_img, "X_txt": X_txt})

    def _fit_inputs(
        self, X: Any, y: Any, sample_weight: Any, others: dict[str, Any], **by_row: Any
    ) -> Self:
        """Read the inputs, and pass the used rows' values in ``by_row`` on to `_fit`."""
        with self.atomic_update() as model:
            stumps, schema, data, target = model.read_arguments(X, y, sample_weight, others)
            is_used = np.ones(len(target.y), bool) if target.weight is None else target.weight > 0
            training = model.make_training(stumps, schema, data, target)
            model.schema_ = training.schema
            given = {name: values for name, values in by_row.items() if values is not None}
            if any(count_rows(values) != len(is_used) for values in given.values()):
                raise ValueError(
                    f"cv_groups and time need a value for each of {len(is_used)} rows."
                )
            rows = np.flatnonzero(is_used)
            model._fit(training, is_used, **{k: take_rows(v, rows) for k, v in given.items()})
        return self

    @property
    def trees_(self) -> tuple[Tree, ...]:
        """The trees, as read-only flat arrays."""
        return tuple(self._sum.trees)

    @property
    def base_score_(self) -> np.ndarray:
        """The scores before the first tree."""
        return self._sum.base

    @property
    def tree_slots_(self) -> np.ndarray:
        """The first score to which each tree adds."""
        return self._sum.slots

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each flat column's share of the fall in impurity, averaged over the trees."""
        total = np.zeros(len(self.get_credited_names()))
        for tree in self.trees_:
            gains = tree.gains()
            total += gains / (gains.sum() or 1.0) @ tree.split_shares(self.schema_)
        return total / (total.sum() or 1.0)

    def get_state(self) -> dict[str, Any]:
        """Return the schema."""
        return {"schema": self.schema_.get_state()}

    def get_saved_state(self) -> dict[str, Any]:
        """Return the state, with its ``trees``, without the category levels that none reads."""
        if "trees" not in (state := self.get_state()):
            return state
        schema, trees = self.saved_parts(self.trees_)
        return state | {"schema": schema, "trees": trees}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        count_threads(self.n_jobs)
        self.schema_ = Schema.from_state(state["schema"])
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "_sum":
            self.freeze()

    def freeze(self) -> None:
        """Make the fitted arrays read-only."""
        for tree in self._sum.trees:
            tree.freeze()
        for array in self._sum.base, self._sum.slots:
            array.setflags(write=False)

    def split_columns(self) -> list[int] | None:
        """Return the flat columns that the splits read; None if a stump may read any."""
        return self._sum.used_columns

    @abstractmethod
    def _fit(self, training: Training, is_used: np.ndarray) -> None:
        """Learn from the rows of positive weight, which ``is_used`` marks among those given."""

    def _scores(self, X: Any, others: dict[str, Any]) -> np.ndarray:
        data = self.encode(X, **others)
        return self._sum.scores(data, self.schema_, count_threads(self.n_jobs))


def take_data(data: Data, rows: np.ndarray) -> Data:
    """Return some rows of every encoded input."""
    return {name: array[rows] for name, array in data.items()}
