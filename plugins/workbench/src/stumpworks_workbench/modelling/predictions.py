"""A model's answers as a table."""

from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier

from stumpworks import Rule
from stumpworks.toolkit import format_levels, format_premise, take_rows
from stumpworks_workbench.modelling.parts import (
    answers_by_rule,
    estimator_of,
    is_calibrated,
    is_tree,
    positive_of,
    probability_columns,
)


class Predictor:
    """Gives a model's output columns.

    They are ``prediction``; ``lower`` and ``upper``, or ``set``; for a tree, ``rule`` and ``leaf``;
    for classes, the probabilities; and any ``decision``.
    """

    def __init__(self, model: Any) -> None:
        self.model = model
        self.rules: list[Rule] = model.list_rules() if is_tree(model) else []
        self.premises = _premises(self.rules)
        self.answers = answers_by_rule(model, self.rules)

    @property
    def notes(self) -> list[str]:
        """What a reader of the columns must know: where the prediction is not the decision."""
        positive = positive_of(self.model)
        count = sum(
            rule.annotations.get("decision") == ("clear" if rule.prediction == positive else "flag")
            for rule in self.rules
        )
        note = (
            f"In {count} rule(s), 'prediction' is the class that was written, while 'decision' "
            "follows the risk and says otherwise. To make them agree, write their class as '?'."
        )
        return [note] if count else []

    def __call__(self, X: Any) -> pl.DataFrame:
        """Answer each row. A series that is too short gets only a set or an interval, of all."""
        table = self._answer(X)
        if not (is_short := estimator_of(self.model).is_too_short(X)).any():
            return table
        rows = np.flatnonzero(is_short)
        widest = self._ask_model(take_rows(X, rows))
        for name in table.columns:
            is_kept = name in ("set", "decision") or name.startswith(("lower", "upper"))
            table = table.with_columns(table[name].scatter(rows, widest[name] if is_kept else None))
        return table

    def _answer(self, X: Any) -> pl.DataFrame:
        """If a rule's rows all get one answer, a row is only routed once."""
        if not self.rules:
            return self._ask_model(X)
        rules, positions = estimator_of(self.model).match_rules(X, rules=self.rules)
        variants = rules[len(self.rules) :]  # For rows with missing values.
        premises = pl.concat([self.premises, _premises(variants)]).gather(positions)
        if self.answers is None:
            leaves = np.array([rule.leaf for rule in rules])[positions]
            table = self._ask_model(X, leaf=leaves)
        else:
            answers = answers_by_rule(self.model, rules) if variants else self.answers
            table = pl.DataFrame(answers)[positions]
        return table.insert_column(table.get_column_index("leaf"), premises)

    def _ask_model(self, X: Any, **routing: np.ndarray) -> pl.DataFrame:
        columns = _by_target("prediction", self.model.predict(X))
        if is_calibrated(self.model) and is_classifier(self.model):
            sets, which = np.unique(self.model.predict_set(X), axis=0, return_inverse=True)
            texts = [format_levels(self.model.classes_[members].tolist()) for members in sets]
            columns["set"] = pl.Series(texts).gather(which.ravel())
        elif is_calibrated(self.model):
            intervals = self.model.predict_interval(X)
            columns |= _by_target("lower", intervals[..., 0])
            columns |= _by_target("upper", intervals[..., 1])
        columns |= routing
        if named := probability_columns(self.model):
            probabilities = self.model.predict_proba(X)
            columns |= {name: probabilities[:, k] for name, k in named.items()}
        if getattr(self.model, "decision_", None):
            columns["decision"] = self.model.decide(X)
        return pl.DataFrame(columns)


def _premises(rules: list[Rule]) -> pl.Series:
    return pl.Series("rule", list(map(format_premise, rules)), pl.String)


def _by_target(name: str, values: np.ndarray) -> dict[str, Any]:
    if values.ndim == 1:
        return {name: values.tolist() if values.dtype == object else values}
    return {f"{name}_{k}": column.tolist() for k, column in enumerate(values.T, 1)}
