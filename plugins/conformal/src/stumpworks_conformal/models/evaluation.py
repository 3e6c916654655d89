"""How a calibrated model does on rows whose outcome is known."""

from abc import abstractmethod
from typing import Any

import numpy as np

from stumpworks import MODEL_TYPE_REG
from stumpworks.toolkit import SamplingUnits
from stumpworks_conformal.diagnostics import Coverage, interval_score, tabulate_coverage, within
from stumpworks_conformal.models.answering import Answering
from stumpworks_conformal.trees.structure import apply_tree, is_tree

_WIDTH_BINS = 5


class Evaluation(Answering):
    """The diagnostics. Give them rows that neither training nor calibration used."""

    def evaluate(
        self, X: Any, y: Any, alpha: float | None = None, **per_row: Any
    ) -> dict[str, float]:
        """Return summary measures.

        They are ``coverage``; for intervals, the mean ``width`` and ``interval_score``; for sets,
        the mean ``set_size`` and the shares that are ``empty`` and ``singletons``.
        """
        alpha = self.alpha if alpha is None else alpha
        answers, y = self._answers_and_outcomes(X, y, alpha, per_row)
        sizes, measures = self._sizes(answers), {"coverage": self._covered(answers, y).mean()}
        if self.task == MODEL_TYPE_REG:
            measures["width"] = sizes.mean()
            measures["interval_score"] = interval_score(answers, y, alpha / self.n_outputs_)
        else:
            measures["set_size"] = sizes.mean()
            measures["empty"], measures["singletons"] = np.mean(sizes == 0), np.mean(sizes == 1)
        return {name: float(value) for name, value in measures.items()}

    def covers(
        self, X: Any, y: Any, alpha: float | None = None, **per_row: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each row's interval or set holds its outcome, and its width or size."""
        answers, y = self._answers_and_outcomes(X, y, alpha, per_row)
        return self._covered(answers, y), self._sizes(answers)

    def coverage_table(
        self,
        X: Any,
        y: Any,
        by: Any = None,
        alpha: float | None = None,
        *,
        confidence: float = 0.95,
        cv_groups: Any = None,
        **per_row: Any,
    ) -> list[Coverage]:
        """Return the coverage of each part of the rows, with its count and confidence bounds.

        Parameters
        ----------
        X, y
            The rows and their outcomes.
        by : None, "leaf", "class", "group", "size" or array-like
            What divides the rows; by default nothing. "size" is the size of the set, or the
            greatest width in each fifth of the intervals. An array gives each row's part.
        alpha : float, optional
            Miscoverage rate; by default the model's own.
        confidence : float
            That of each line's bounds.
        cv_groups : array-like, optional
            Each row's entity. An entity's rows, like copies of a row, count as one row in all.
        """
        units = SamplingUnits.read(X, y, cv_groups)
        covered, sizes = self.covers(X, y, alpha, **per_row)
        if by is None:
            by = np.full(len(sizes), "all")
        elif isinstance(by, str):
            by = self._parts(by, X, y, sizes, per_row.get("groups"))
        return tabulate_coverage(covered, sizes, by, weight=units.weights(), confidence=confidence)

    @abstractmethod
    def _read_outcomes(self, y: Any, n_rows: int) -> np.ndarray:
        """Return the targets as numbers."""

    def _answers_and_outcomes(
        self, X: Any, y: Any, alpha: Any, per_row: dict[str, Any]
    ) -> tuple[np.ndarray, np.ndarray]:
        self._read_alpha(alpha)  # One alpha, not several.
        answers = self._answers(X, alpha, per_row)
        return answers, self._read_outcomes(y, len(answers))

    def _covered(self, answers: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.task == MODEL_TYPE_REG:
            return within(answers, y)
        n_classes = answers.shape[1]  # The position of a class that the model lacks.
        return answers[np.arange(len(y)), y % n_classes] & (y < n_classes)

    def _sizes(self, answers: np.ndarray) -> np.ndarray:
        if self.task == MODEL_TYPE_REG:
            return np.diff(answers).reshape(len(answers), -1).mean(axis=1)
        return answers.sum(axis=1)

    def _parts(self, by: str, X: Any, y: Any, sizes: np.ndarray, groups: Any) -> Any:
        if by == "leaf" and is_tree(self.estimator_):
            return apply_tree(self.estimator_, X)
        if by == "class" and self.task != MODEL_TYPE_REG:
            return np.asarray(y, None if hasattr(y, "dtype") else object).ravel()
        if by == "group" and self._strata.levels:
            return self._grouping.values(X, groups)
        if by == "size" and self.task == MODEL_TYPE_REG:
            widths = sizes.astype(np.float32)  # Equal widths differ in their last bits.
            shares = np.arange(1, _WIDTH_BINS + 1) / _WIDTH_BINS
            tops = np.quantile(widths, shares, method="inverted_cdf")
            return tops[np.searchsorted(tops, widths)].astype(str).astype(float)
        if by == "size":
            return sizes
        raise ValueError(
            f"by={by!r} does not apply here. It takes 'leaf' for a tree, 'class' for a classifier, "
            "'group' for a model calibrated with groups, 'size', or one value for each row."
        )
