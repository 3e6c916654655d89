"""The honest uplift tree."""

from typing import Any, Self

import numpy as np
from sklearn.utils import check_consistent_length

from stumpworks import RuleTree


class UpliftTree(RuleTree):
    """A `RuleTree` of the uplift task: half of the rows choose the splits, and half the effects.

    ``predict`` gives the effect, and ``predict_value`` the effect and its standard error. The
    parameters are those of `RuleTree`, and ``random_state`` draws the halves.

    References
    ----------
    Athey and Imbens (2016). Recursive partitioning for heterogeneous causal effects.
    """

    def __init__(
        self,
        task: Any = "uplift",
        *,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        significance: float | None = 0.05,
        categorical_features: Any = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            task,
            max_depth=max_depth,
            max_leaf_nodes=max_leaf_nodes,
            significance=significance,
            categorical_features=categorical_features,
            random_state=random_state,
        )

    def fit(self, X: Any, y: Any, *, treatment: Any) -> Self:  # type: ignore[override]
        """Fit on outcomes ``y``, with a ``treatment`` of 1 for treated rows and 0 for controls."""
        check_consistent_length(X, y, treatment)
        held_out = np.random.default_rng(self.random_state).permutation(len(y)) % 2
        with self.atomic_update() as model:
            # A weight of zero leaves a row out, whatever kind of table X is.
            RuleTree.fit(model, X, y, 1 - held_out, treatment=treatment)
            model.update_statistics(X, y, held_out, treatment=treatment)
            if not model.tree_.n_samples.all():
                raise ValueError("No held-out row reaches one of the leaves. Raise min_arm_size.")
        return self
