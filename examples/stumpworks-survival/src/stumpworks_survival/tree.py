"""The survival tree."""

from typing import Any

import numpy as np

from stumpworks import RuleTree


class SurvivalTree(RuleTree):
    """A `RuleTree` of the survival task, with survival curves and concordance.

    ``y`` has two columns, time and event. ``predict`` gives a risk score from 0 to 1.
    The parameters are those of `RuleTree`.
    """

    def __init__(
        self,
        task: Any = "survival",
        *,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: int | float = 20,
        significance: float | None = 0.05,
        categorical_features: Any = None,
    ) -> None:
        super().__init__(
            task,
            max_depth=max_depth,
            max_leaf_nodes=max_leaf_nodes,
            min_samples_leaf=min_samples_leaf,
            significance=significance,
            categorical_features=categorical_features,
        )

    def predict_survival(self, X: Any, times: Any) -> np.ndarray:
        """Return each row's probability of surviving beyond each of the times, as (rows, times)."""
        leaves = self.apply(X)
        if np.isnan(times).any():
            raise ValueError("The times must not be missing.")
        steps = np.searchsorted(self.task_.times_, times, side="right")
        return np.insert(self.tree_.value, 0, 1, axis=1)[:, steps][leaves]

    def score(self, X: Any, y: Any) -> float:
        """Return Harrell's concordance: the share of comparable pairs that are ranked rightly."""
        risk, (time, event) = self.predict(X), self.task_.read(y).T
        signs = pairs = 0
        for i in np.flatnonzero(event):
            outlived = (time > time[i]) | ((time == time[i]) & (event == 0))
            signs += np.sign(risk[i] - risk[outlived]).sum()
            pairs += outlived.sum()
        if not pairs:
            raise ValueError("Concordance needs an event that another row outlives.")
        return float(0.5 + signs / pairs / 2)
