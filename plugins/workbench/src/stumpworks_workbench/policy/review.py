"""What the data says of written rules: which never fire, and which it contradicts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr, stdtr

from stumpworks.toolkit import Formula, format_estimate, format_value
from stumpworks_workbench.modelling.evaluation import Evaluation
from stumpworks_workbench.policy.reading import WrittenRule
from stumpworks_workbench.recipe.sample import Sample

# The chance that any rule of a sound policy is called contradicted.
_RISK = 0.05
# A number is contradicted only if its bias is at least this share of its rows' spread.
_MATERIAL_BIAS = 0.5
_MEASURES = "AUC", "Accuracy", "R²", "Mean absolute error"
_FRESH_ROWS = (
    "The guarantee and the test hold only for rules that were written without seeing these rows. "
    "An edit made after seeing the calibration figures needs new rows for its guarantee: pass "
    "them to `stumpworks calibrate`."
)
_PRINTED = (
    "Some rules were printed from a fitted model. If it was fitted on these rows, the test "
    "flatters them, and so do the bounds unless the seed and the options that deal rows are the "
    "same."
)


class Finding(NamedTuple):
    """A rule that needs a second look.

    Attributes
    ----------
    line : int
        The rule's line; 0 for the rows that no rule matches.
    kind : {"never fires", "contradicted", "doubtful", "unmatched"}
        A doubtful rule's rows speak against it, but could do so by chance.
    text : str
        A sentence with the evidence.
    """

    line: int
    kind: str
    text: str


@dataclass(frozen=True)
class Review:
    """Written rules beside the data, and beside a learned tree of their size.

    Attributes
    ----------
    findings : list of Finding
        In the order of the lines.
    rows : dict
        By line, how many of all the rows the rule decides.
    learned : AutoTreeClassifier or AutoTreeRegressor
        The usual recipe, fitted on the same rows for as many rules.
    cautions : list of str
        What the guarantee assumes of the rules' author.
    """

    findings: list[Finding]
    rows: dict[int, int]
    learned: Any
    cautions: list[str]

    def compare(self, own: Evaluation, learned: Evaluation) -> str:
        """Word the scores of the rules and of the learned tree on the same test rows."""
        ours, theirs = own.worded_scores(), learned.worded_scores()
        # The learned tree makes no decision, and a decision trades accuracy for its own aim.
        names = [k for k in _MEASURES if k in ours and not (k == "Accuracy" and own.decision)]
        parts = [f"{k} {theirs[k]} (these rules: {ours[k]})" for k in names or ["Accuracy"]]
        size = self.learned.model_.estimator_.get_n_leaves()
        return f"A learned tree of {size} rule(s), on the same test: {'; '.join(parts)}."


def review_rules(
    model: Any, rules: Sequence[WrittenRule], sample: Sample, table: np.ndarray, learned: Any
) -> Review:
    """Check each rule against all the rows. ``table`` holds them as the rules were read."""
    tree = model.estimator_
    lines = tree.lines_[tree.apply(sample.X)]
    counts = Counter(lines.tolist())
    findings = [_why_unused(rule, table, lines) for rule in rules if not counts[rule.line]]
    judged = [rule for rule in rules if counts[rule.line] and rule.outcome is not None]
    # One row of each entity, since the tests need independent rows.
    rows = sample.units.one_row_each(np.arange(len(lines)), model.random_state)
    y, predicted, at = sample.y[rows], tree.predict(sample.X)[rows], lines[rows]
    unit = "entities" if sample.units.has_entities else "rows"
    # A certified recall or precision may rightly flag a rule whose rows are mostly negative.
    is_certified = np.zeros(len(rows), bool)
    if getattr(model, "min_recall", None) or getattr(model, "min_precision", None):
        is_certified = (model.decide(sample.X)[rows] == "flag") == (predicted == model.positive_)
    for rule in judged:
        own, risk = at == rule.line, _RISK / len(judged)
        if not hasattr(tree, "classes_"):
            found = _against_number(y[own], predicted[own], risk, unit)
        elif isinstance(rule.outcome, Formula) or is_certified[own].all():
            continue
        else:
            found = _against_class(model, y[own], predicted[own], risk, unit)
        for is_sure, why in found:
            kind = "contradicted" if is_sure else "doubtful"
            why += "" if is_sure else "; that could be chance"
            findings.append(Finding(rule.line, kind, f"{_name(rule)} is {kind}: {why}."))
    findings.sort()
    if counts[0]:
        text = f"No rule matches {counts[0]:,} of the rows, so an open 'else' was added for them."
        findings.append(Finding(0, "unmatched", text))
    cautions = [_FRESH_ROWS, *[_PRINTED] * any(rule.is_printed for rule in rules)]
    return Review(findings, {rule.line: counts[rule.line] for rule in rules}, learned, cautions)


def _name(rule: WrittenRule) -> str:
    text = "else" if rule.clause is None else format_value(rule.clause.text)
    return f"Line {rule.line} ({text if len(text) <= 60 else text[:57] + '...'})"


def _why_unused(rule: WrittenRule, table: np.ndarray, lines: np.ndarray) -> Finding:
    taken = lines if rule.clause is None else lines[rule.clause.premise.holds(table)]
    why = "no row meets its conditions"
    if len(taken):
        earlier = ", ".join(map(str, np.unique(taken)[:10]))
        why = f"its {len(taken):,} rows all match an earlier rule first (line {earlier})"
    return Finding(rule.line, "never fires", f"{_name(rule)} never fires: {why}.")


def _against_class(
    model: Any, y: np.ndarray, predicted: np.ndarray, risk: float, unit: str
) -> Iterator[tuple[bool, str]]:
    """Test whether another class would err less, or under ``cost`` be cheaper (exact binomial)."""
    counts, classes = Counter(y.tolist()), model.classes_.tolist()
    for outcome in predicted[:1].tolist():
        hits, worth = counts.pop(outcome, 0), {model.positive_: model.cost or 1}
        if not counts:
            return
        rival = max(counts, key=lambda label: counts[label] * worth.get(label, 1))
        even = worth.get(rival, 1) / (worth.get(rival, 1) + worth.get(outcome, 1))
        if hits < even * (total := hits + counts[rival]):
            is_sure = bdtr(hits, total, even) <= risk / max(len(classes) - 1, 1)
            costs = f", and a missed positive costs {model.cost:g}" if model.cost else ""
            yield (
                is_sure,
                f"it says {format_value(outcome)}, but {counts[rival]:,} of its {len(y):,} {unit} "
                f"({counts[rival] / len(y):.0%}) are {format_value(rival)}{costs}",
            )


def _against_number(
    y: np.ndarray, predicted: np.ndarray, risk: float, unit: str
) -> Iterator[tuple[bool, str]]:
    """Test whether the errors have a material bias (Student's t)."""
    errors = y - predicted
    if len(y) < 2 or np.isclose(y.mean(), predicted.mean(), rtol=1e-5, atol=0):
        return
    bias, spread = abs(errors.mean()), errors.std(ddof=1)
    if bias > _MATERIAL_BIAS * spread:
        is_sure = not spread or 2 * stdtr(len(y) - 1, -bias / spread * len(y) ** 0.5) <= risk
        yield (
            is_sure,
            f"it says {format_estimate(predicted.mean())}, but the mean of its {len(y):,} {unit} "
            f"is {format_estimate(y.mean())}",
        )
