"""The checks that need labels: coverage, the rules' rates, and a certified decision."""

from typing import Any

import numpy as np

from stumpworks import MODEL_TYPE_REG, Rule
from stumpworks.toolkit import format_value
from stumpworks_conformal.decisions.decision import ERROR, PRECISION, RECALL
from stumpworks_conformal.drift.checks import Check, around, name_rules
from stumpworks_conformal.models.base import BaseConformal


class OutcomeChecks:
    """The checks of a model's promises, and the cells into which labelled rows fall for them.

    A cell is a rule's, a class's or the decision's, and two marks: for a rule, whether the row is
    covered and whether it is of the rate's class; for a class, whether it is covered; and for the
    decision, whether the row reaches the cut-off and whether that is right.
    """

    def __init__(self, model: Any, rules: list[Rule]) -> None:
        self.model, self.rules = model, rules
        self.checks: list[Check] = []
        self.not_watched: list[str] = []
        self.classes: Any = getattr(model, "classes_", ())
        n_rules, n_classes = len(rules) or 1, len(self.classes) + 1
        self.n_cells = 4 * (n_rules + n_classes + 1)
        layout = np.arange(self.n_cells).reshape(-1, 2, 2)
        self.by_rule, self.by_class, self.decided = layout[:n_rules], layout[n_rules:-1], layout[-1]
        self.rate_of = np.full(n_rules, -1)
        self.decision = None
        if not isinstance(model, BaseConformal):
            self.not_watched.append("Coverage and rates: the model is not calibrated.")
            return
        self.level = model.target_coverage()
        self._promise("coverage", "all rows", self.by_rule, model.n_calibration_)
        if rules and rules[0].annotations["n_calibration"] is not None:
            self._watch_rules()
        elif rules:
            self.not_watched.append(
                "Coverage and rates by rule: no rows were held out of the tree."
            )
        if model.task != MODEL_TYPE_REG:
            self._watch_base_rates()
            self._watch_classes()
            self._watch_decision()
        if model._strata.levels:
            self.not_watched.append("The coverage of each of the model's own groups.")

    def cells(self, X: Any, y: Any, rule: np.ndarray) -> np.ndarray:
        """Return the (rows, any) cells of labelled rows, given the position of each one's rule."""
        model, is_covered = self.model, self.model.covers(X, y)[0].astype(np.intp)
        if model.task == MODEL_TYPE_REG:
            return self.by_rule[rule, 0, is_covered][:, None]
        codes = model._read_outcomes(y, len(rule))
        is_of_rate = (codes == self.rate_of[rule]).astype(np.intp)
        cells = [self.by_rule[rule, is_of_rate, is_covered], self.by_class[codes, 0, is_covered]]
        if self.decision:
            policy, given = model._policy, model._read_probabilities(X)
            wanted = policy.predict(*given) if self.decision.kind == ERROR else policy.positive
            cells.append(self.decided[1 * policy.reaches_cutoff(*given), 1 * (codes == wanted)])
        return np.column_stack(cells)

    def _promise(self, family: str, subject: str, cells: Any, n_rows: int, **named: Any) -> None:
        fields = {"low": self.level, "n_calibration": max(n_rows, 1), **named}
        covered, rows = cells[..., 1].ravel(), cells.ravel()
        self.checks.append(Check(family, "coverage", subject, covered, rows, self.level, **fields))

    def _watch_rules(self) -> None:
        position = {rule.leaf: at for at, rule in enumerate(self.rules)}
        is_promised = self.rules[0].annotations["pooled_with"] is not None
        n_covered = None if is_promised else self._count_covered()
        for at, rule in enumerate(self.rules):
            found, cells = rule.annotations, self.by_rule[at]
            if is_promised and rule.leaf == (pool := found["pooled_with"] or (rule.leaf,))[0]:
                pooled = self.by_rule[[position[leaf] for leaf in pool]]
                self._promise("strata", name_rules(pool), pooled, found["n_pool"], rules=pool)
            elif n_covered is not None:  # It is held to its own record, or the promise if lower.
                fields = around(n_covered[at], found["n_calibration"])
                fields |= {"low": self.level, "high": None, "rules": (rule.leaf,)}
                name = name_rules([rule.leaf])
                self.checks.append(
                    Check("rates", "coverage", name, cells[:, 1], cells.ravel(), **fields)
                )
            if found.get("rate_bounds") is None:
                continue
            self.rate_of[at] = self.classes.tolist().index(found["rate_of"])
            if rule.leaf == (pool := found["rate_pooled_with"] or (rule.leaf,))[0]:
                pooled = self.by_rule[[position[leaf] for leaf in pool]]
                fields = around(round((found["rate"] or 0) * found["n_rate"]), found["n_rate"])
                fields |= dict(zip(("low", "high"), found["rate_bounds"], strict=True), rules=pool)
                kind, events = f"rate of {format_value(found['rate_of'])}", pooled[:, 1].ravel()
                self.checks.append(
                    Check("rates", kind, name_rules(pool), events, pooled.ravel(), **fields)
                )

    def _count_covered(self) -> np.ndarray | None:
        """Count each rule's calibration rows that their own interval or set holds."""
        model, leaves = self.model, [rule.leaf for rule in self.rules]
        held, level = model._held, model._threshold_alpha(model.alpha, model.scorer_)
        if model.task == MODEL_TYPE_REG:
            sides = [side for target in model._intervals for side in target.sides]
            covered = np.all([side.scores <= side.thresholds(held, level) for side in sides], 0)
            return np.bincount(held.leaf, covered, max(leaves) + 1)[leaves]
        if not model._is_by_rule:
            self.not_watched.append("Coverage by rule: the sets vary within a rule.")
            return None
        counts = model._node_counts(held)[leaves, :-1]
        return (counts * model._answers_by_leaf(np.array(leaves), None)).sum(axis=1)

    def _watch_base_rates(self) -> None:
        """Watch the positive class, or else every class: a small rise in all rules adds up."""
        held, positive = self.model._held, self.model.positive_
        rows = np.arange(len(held)) if held.row is None else np.unique(held.row, True)[1]
        counts = np.bincount(held.y[rows], minlength=len(self.classes))
        for at, label in enumerate(self.classes.tolist()):
            if positive is None or label == positive:
                cells = self.by_class[at].ravel(), self.by_class.ravel()
                kind, fields = f"rate of {format_value(label)}", around(counts[at], len(rows))
                self.checks.append(Check("classes", kind, "all rows", *cells, **fields))

    def _watch_classes(self) -> None:
        model = self.model
        if not model._strata.classes:
            return
        pools = model._strata.class_pools[:-1]
        for pool in np.unique(pools):
            members = np.flatnonzero(pools == pool)
            names = ", ".join(map(format_value, self.classes[members].tolist()))
            n_rows = int(np.isin(model._held.y, members).sum())
            subject = f"class{'es' * (len(members) > 1)} {names}"
            self._promise("strata", subject, self.by_class[members], n_rows)

    def _watch_decision(self) -> None:
        decision, cells = self.model.decision_, self.decided
        if decision is None or decision.confidence is None:
            return
        self.decision = decision
        kind, subject, event, trials, side = {
            RECALL: ("recall", "the decision", cells[1, 1], cells[:, 1], "low"),
            PRECISION: ("precision", "the decision", cells[1, 1], cells[1], "low"),
            ERROR: ("error", "the automatic rows", cells[1, 0], cells[1], "high"),
        }[decision.kind]
        limit: Any = {side: decision.level}
        self.checks.append(
            Check("decision", kind, subject, [event], trials, decision.level, **limit)
        )
