"""The checks that need no labels: the rules' shares, and the columns that the model reads."""

from typing import Any

import numpy as np

from stumpworks import Rule
from stumpworks.toolkit import Column, SchemaModel, format_value
from stumpworks_conformal.drift.checks import Check, around, name_rules
from stumpworks_conformal.drift.profile import TRIMMED, Summary, read_watched, watched_columns
from stumpworks_conformal.trees.structure import final_step

# A column's cells, in the order of its values. A new level counts as below the range.
_BELOW, _LOWER, _UPPER, _ABOVE, _MISSING = _CELLS = range(5)
# The splits were chosen on the training rows, so their counts are trusted as half as many.
_TRAINING_DISCOUNT = 0.5


class InputChecks:
    """The checks of a model's inputs, and the cells into which rows fall for them.

    Attributes
    ----------
    checks : list of Check
    n_cells : int
        The first cells are the rules, or a single one without rules.
    not_watched : list of str
    """

    def __init__(self, model: Any, rules: list[Rule]) -> None:
        self.estimator = getattr(model, "estimator_", model)
        self.by_time = hasattr(model, "_sampling") and model._sampling.by_time
        self.has_rules, self.n_cells = bool(rules), len(rules) or 1
        self.checks: list[Check] = []
        self.not_watched: list[str] = []
        self.columns: list[Column] = []
        self.summaries: list[Summary | None] = []
        if rules:
            self._watch_shares(model, rules)
        if isinstance(self.estimator, SchemaModel):
            trees = getattr(self.estimator, "trees_", ())
            n_training = trees[0].n_samples[0] if trees else sum(r.n_samples for r in rules)
            self._watch_columns(getattr(model, "profile_", None), int(n_training))
        else:
            name = type(final_step(self.estimator)).__name__
            self.not_watched.append(f"The columns: the {name} is not a stumpworks model alone.")

    def cells(self, X: Any, rule: np.ndarray) -> np.ndarray:
        """Return the (rows, any) cells, given the position of each row's rule."""
        cells = np.empty((1 + len(self.columns), len(rule)), np.int32)
        cells[0], first = rule, self.n_cells - len(_CELLS) * len(self.columns)
        found = read_watched(self.estimator, self.columns, X) if self.columns else []
        for j, (column, summary, values) in enumerate(
            zip(self.columns, self.summaries, found, strict=True)
        ):
            cell = cells[j + 1]
            cell[:] = _LOWER
            if column.kind == "category":
                cell[values == 1] = _BELOW
            elif summary and summary.median is not None:
                cell[values > summary.median] = _UPPER
                cell[values < summary.low], cell[values > summary.high] = _BELOW, _ABOVE
            cell[np.isnan(values)] = _MISSING
            cell += first + len(_CELLS) * j
        return cells.T

    def _watch_shares(self, model: Any, rules: list[Rule]) -> None:
        counts: Any = [rule.annotations.get("n_calibration") for rule in rules]
        if None in counts:  # It has no calibration rows of its own.
            counts = np.array([rule.n_samples for rule in rules], float)
            n_units = min(counts.sum(), getattr(model, "n_calibration_", np.inf))
            counts *= _TRAINING_DISCOUNT * n_units / counts.sum()
        total, every = sum(counts), range(len(rules))
        for at, rule in enumerate(rules):
            fields: dict[str, Any] = around(counts[at], total) | {"rules": (rule.leaf,)}
            self.checks.append(
                Check("shares", "share", name_rules([rule.leaf]), [at], every, **fields)
            )

    def _watch_columns(self, profile: Any, n_training: int) -> None:
        self.columns = watched_columns(self.estimator)
        self.summaries = [profile and profile.columns.get(c.name) for c in self.columns]
        blind: dict[str, list[str]] = {}
        for column, summary in zip(self.columns, self.summaries, strict=True):
            if summary:
                found = self._by_profile(column, summary, profile.n_rows)
            else:
                found = self._by_schema(column, n_training)
            if column.unread_types and not column.unread_checksums:
                found.pop("new levels", None)
            for kind in "missing", "new levels" if column.kind == "category" else "outside range":
                if kind not in found:
                    blind.setdefault(kind, []).append(repr(column.name))
            if self.by_time and column.has_dates:  # Later rows have later dates.
                found = {"missing": found["missing"]} if "missing" in found else {}
            for kind, (detail, *cells, fields) in found.items():
                events, trials = (np.add(each, self.n_cells) for each in cells)
                subject = f"column {column.name!r}{detail}"
                check = Check(
                    "columns", kind, subject, events, trials, **fields, column=column.name
                )
                self.checks.append(check)
            self.n_cells += len(_CELLS)
        causes = {
            "missing": "Missing values in {}: the model does not record their rate.",
            "outside range": "The range of {}: the model does not record it.",
            "new levels": "New levels in {}: the model does not record all levels of training.",
        }
        advice = " Calibrating it on recent rows records that." if profile is None else ""
        for kind, names in blind.items():
            listed = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if names[8:] else "")
            self.not_watched.append(causes[kind].format(listed) + advice * (kind != "new levels"))

    def _by_profile(self, column: Column, summary: Summary, n_rows: int) -> dict[str, Any]:
        present, n_present = _CELLS[:_MISSING], n_rows - summary.missing
        found = {"missing": ("", [_MISSING], _CELLS, around(summary.missing, n_rows))}
        if summary.new is not None:
            found["new levels"] = "", [_BELOW], present, around(summary.new, n_present, False)
        elif summary.median is not None:
            low, high, median = (_written(column, x) for x in summary[2:5])
            # The mass beyond two order statistics has the law of this count's bound.
            fields = around(2 * TRIMMED + 1, n_present, False) | {"expected": None}
            found["outside range"] = f" ({low} to {high})", [_BELOW, _ABOVE], present, fields
            if not self.has_rules:  # Otherwise the shares show the shifts that matter.
                fields = around(summary.above_median or 0, n_present)
                found["above median"] = f" ({median})", [_UPPER, _ABOVE], present, fields
        return found

    def _by_schema(self, column: Column, n_training: int) -> dict[str, Any]:
        """Use what every model knows: whether training had missing values, and its levels."""
        found: dict[str, Any] = {}
        if n_training and not column.has_missing and column in self.estimator.schema_.columns:
            found["missing"] = "", [_MISSING], _CELLS, around(0, n_training, False)
        n_levels = len(column.levels) + len(column.unread_checksums)
        if 0 < n_levels < n_training:  # At worst, each level was seen once (Good-Turing).
            fields = around(n_levels, n_training, False) | {"expected": None}
            found["new levels"] = "", [_BELOW], _CELLS, fields
        return found


def _written(column: Column, number: Any) -> str:
    is_day = column.has_dates
    return str(column.decode(number))[:10] if is_day else format_value(column.decode(number))
