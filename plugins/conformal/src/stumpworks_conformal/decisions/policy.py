"""What a classifier does with its estimator's probabilities."""

from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np

from stumpworks.toolkit import check_number
from stumpworks_conformal.decisions.decision import COST, ERROR, Decision, decision_scores
from stumpworks_conformal.decisions.leaf_probabilities import LeafProbabilities
from stumpworks_conformal.decisions.venn_abers import VennAbers

CALIBRATORS: dict[str, Any] = {each.method: each for each in (LeafProbabilities, VennAbers)}


@dataclass(frozen=True)
class Policy:
    """The position of the positive class, a calibrator of probabilities, and a decision.

    Each is None unless it was asked for. ``fixed`` is a tree's ``fixed_classes_``, if it has any:
    for each node, the position of the class that it must predict, or -1. The methods take the
    estimator's own probabilities and, if that or the calibrator is by leaf, the rows' leaves.
    """

    positive: int | None = None
    calibrator: LeafProbabilities | VennAbers | None = None
    decision: Decision | None = None
    fixed: np.ndarray | None = None

    @property
    def changes_predictions(self) -> bool:
        """Whether the model may predict another class than its estimator."""
        return self.calibrator is not None or self.decision is not None

    def probabilities(self, own: np.ndarray, leaves: Any) -> np.ndarray:
        """Return the calibrated probabilities."""
        return own if self.calibrator is None else self.calibrator.predict(own, leaves)

    def reaches_cutoff(self, own: np.ndarray, leaves: Any) -> np.ndarray:
        """Mark the rows that are flagged, or decided automatically.

        A certified cut-off reads the estimator's own probability, which no held-out row shaped.
        """
        assert self.decision is not None
        kind = self.decision.kind
        probabilities = self.probabilities(own, leaves) if kind == COST else own
        return self.scores(kind, probabilities, leaves) >= self.decision.cutoff

    def scores(self, kind: str, probabilities: np.ndarray, leaves: Any) -> np.ndarray:
        """Return what a decision compares with its cut-off: for errors, the predicted class's."""
        if kind == ERROR and self.fixed is not None:
            predicted = self.keep_fixed(probabilities.argmax(axis=1), leaves)
            return probabilities[np.arange(len(predicted)), predicted]
        return decision_scores(kind, probabilities, self.positive)

    def keep_fixed(self, classes: np.ndarray, leaves: Any) -> np.ndarray:
        """Replace the classes of the rows whose leaf fixes one."""
        if self.fixed is None:
            return classes
        return np.where((fixed := self.fixed.take(leaves)) < 0, classes, fixed)

    def actions(self, own: np.ndarray, leaves: Any) -> np.ndarray:
        """Name what is done with each row."""
        assert self.decision is not None
        return np.array(self.decision.actions).take(self.reaches_cutoff(own, leaves))

    def predict(self, own: np.ndarray, leaves: Any) -> np.ndarray:
        """Return the position of each row's class."""
        return self.keep_fixed(self._choose(own, leaves), leaves)

    def _choose(self, own: np.ndarray, leaves: Any) -> np.ndarray:
        if self.decision is None:
            return self.probabilities(own, leaves).argmax(axis=1)
        if self.decision.kind == ERROR:
            return own.argmax(axis=1)
        assert self.positive is not None
        flagged = self.reaches_cutoff(own, leaves)
        if own.shape[1] == 2:
            return (flagged == bool(self.positive)).view(np.uint8)
        others = np.where(
            np.arange(own.shape[1]) == self.positive, -1, self.probabilities(own, leaves)
        )
        return np.where(flagged, self.positive, others.argmax(axis=1))

    def get_state(self) -> dict[str, Any]:
        """Return the parts that are present, as plain data."""
        state: dict[str, Any] = {} if self.positive is None else {"positive": self.positive}
        if (calibrator := self.calibrator) is not None:
            saved = {field.name: getattr(calibrator, field.name) for field in fields(calibrator)}
            state["probabilities"] = {"method": calibrator.method, "state": saved}
        return state | ({"decision": asdict(self.decision)} if self.decision else {})

    @classmethod
    def from_state(cls, state: dict[str, Any], n_nodes: int, n_classes: int) -> Self:
        """Check and rebuild what `get_state` returned."""
        positive, calibrator = state.get("positive"), None
        decision = Decision(**state["decision"]) if "decision" in state else None
        if positive is not None or (decision and decision.kind != ERROR):
            check_number("its positive class", positive, 0, n_classes - 1, whole=True)
        if saved := state.get("probabilities"):
            calibrator = CALIBRATORS[saved["method"]](**saved["state"])
            calibrator.check(n_nodes, n_classes)
        return cls(positive, calibrator, decision)
