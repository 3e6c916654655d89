"""A model's answers as a table."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier, is_clusterer

from stumpworks import Rule
from stumpworks.toolkit import format_levels, format_premise
from stumpworks_workbench.modelling.parts import estimator_of, is_calibrated, is_tree


class Predictor:
    """Gives ``prediction``, then ``lower`` and ``upper`` or ``set``, and for a tree ``rule``."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.rules: list[Rule] = model.list_rules() if is_tree(model) else []
        self.premises = pl.Series("rule", [format_premise(rule) for rule in self.rules], pl.String)
        self.answers = answers_by_rule(model, self.rules)

    def __call__(self, X: Any) -> pl.DataFrame:
        """Answer each row. If a rule's rows all get one answer, a row is only routed once."""
        if not self.rules:
            return self._ask_model(X)
        leaves = [rule.leaf for rule in self.rules]
        position = np.zeros(max(leaves) + 1, np.uint32)
        position[leaves] = np.arange(len(leaves))
        rules = position[estimator_of(self.model).apply(X)]
        answers = self._ask_model(X) if self.answers is None else pl.DataFrame(self.answers)[rules]
        return answers.with_columns(self.premises.gather(rules))

    def _ask_model(self, X: Any) -> pl.DataFrame:
        columns = _by_target("prediction", self.model.predict(X))
        if is_calibrated(self.model) and is_classifier(self.model):
            sets, which = np.unique(self.model.predict_set(X), axis=0, return_inverse=True)
            texts = [format_levels(self.model.classes_[members].tolist()) for members in sets]
            columns["set"] = pl.Series(texts).gather(which.ravel())
        elif is_calibrated(self.model):
            intervals = self.model.predict_interval(X)
            columns |= _by_target("lower", intervals[..., 0]) | _by_target(
                "upper", intervals[..., 1]
            )
        return pl.DataFrame(columns)


def answers_by_rule(model: Any, rules: list[Rule]) -> dict[str, list[Any]] | None:
    """Return each output column's value in each rule, or None if one varies within a rule."""
    if not rules:
        return None
    predictions, calibrated = [rule.prediction for rule in rules], is_calibrated(model)
    if is_clusterer(model):
        return {"prediction": list(map(int, predictions))}
    if isinstance(predictions[0], tuple):
        by_target = enumerate(zip(*predictions, strict=True), 1)
        return None if calibrated else {f"prediction_{k}": list(each) for k, each in by_target}
    answers = {"prediction": predictions}
    if not calibrated:
        return answers
    key = "set" if "set" in rules[0].annotations else "interval"
    values = [rule.annotations[key] for rule in rules]
    if any(value is None for value in values):
        return None
    if key == "set":
        return answers | {"set": [format_levels(labels) for labels in values]}
    return answers | {"lower": [v[0] for v in values], "upper": [v[1] for v in values]}


def _by_target(name: str, values: np.ndarray) -> dict[str, Any]:
    if values.ndim == 1:
        return {name: values.tolist() if values.dtype == object else values}
    return {f"{name}_{k}": column.tolist() for k, column in enumerate(values.T, 1)}
