"""A calibrated tree's rules, each with its interval or set, and what export needs."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from stumpworks import MODEL_TYPE_REG, Rule
from stumpworks.toolkit import BaseRuleTree, format_list, format_tree
from stumpworks_conformal.calibration.ranks import read_alpha
from stumpworks_conformal.models.answering import Answering
from stumpworks_conformal.models.calibrated import SPLIT
from stumpworks_conformal.models.notes import Notes
from stumpworks_conformal.models.wording import describe_guarantee
from stumpworks_conformal.trees.structure import final_input, final_step


class CertifiedRules(Answering):
    """The methods that show what calibration found for each rule."""

    def target_coverage(self, alpha: float | None = None) -> float:
        """Return the coverage that the model aims at: 1 - alpha.

        `guarantee` says whether that is promised, as it is with held-out rows.
        """
        self._check_calibrated()
        return float(1 - self._read_alpha(alpha))

    def guarantee(self, alpha: float | None = None, *, confidence: float = 0.95) -> str:
        """Return a paragraph on what this model guarantees, and what that assumes."""
        self._check_calibrated()
        level = self._read_alpha(alpha)
        last = final_step(self.estimator_)
        has_bounds = isinstance(last, BaseRuleTree) and last.follows_rules and self._bounds_rates
        sure = read_alpha(confidence, name="confidence") if has_bounds else None
        return describe_guarantee(self, level, self.target_coverage(alpha), sure)

    def list_rules(self, alpha: float | None = None, *, confidence: float = 0.95) -> list[Rule]:
        """Return one `Rule` for each leaf of a stumpworks tree, with a note and annotations.

        The annotations are ``n_calibration``, the leaf's calibration rows; ``pooled_with``, all
        the leaves of its pool, () if it is alone, or None if thresholds are not by leaf;
        ``n_pool``, the rows behind its threshold; and ``interval`` or ``set``, which is None if it
        differs among the leaf's rows. Under ``cv`` the tree has no calibration rows of its own,
        and its counts are None. A regressor's rule with a formula adds ``offsets``: (a, b) such
        that each of its intervals is the prediction plus them, cut to ``bounds``; or else None.

        Classes add ``probability``, one for each class; ``decision``; ``n_correct`` and
        ``precision_bound``; and ``rate``, the held-out share of the class ``rate_of``, with its
        ``rate_bounds``, among the ``n_rate`` rows of the rule and those in ``rate_pooled_with``.

        Parameters
        ----------
        alpha : float, optional
            Miscoverage rate; by default the model's own.
        confidence : float
            The probability that all bounds on rates hold at once; likewise those on precision.
        """
        rules, level = self._tree.list_rules(), self._read_alpha(alpha)
        risk = float(1 - read_alpha(confidence, name="confidence"))
        leaves = np.array([rule.leaf for rule in rules])
        columns = self._counts(leaves, level)
        columns["interval" if self.task == MODEL_TYPE_REG else "set"] = self._by_rule(leaves, alpha)
        columns |= self._class_columns(rules, risk)
        if self.task == MODEL_TYPE_REG and rules[0].formula is not None:
            columns["offsets"] = self._offsets(leaves, level)
        if predictions := columns.pop("prediction", None):
            rules = [replace(r, prediction=p) for r, p in zip(rules, predictions, strict=True)]
        annotations = [
            {name: None if column is None else column[at] for name, column in columns.items()}
            for at in range(len(rules))
        ]
        notes = Notes(annotations)
        return [
            replace(rule, note=self._describe_rule(rule, found, notes), annotations=found)
            for rule, found in zip(rules, annotations, strict=True)
        ]

    def explain(
        self, X: Any, alpha: float | None = None, *, confidence: float = 0.95
    ) -> list[Rule]:
        """Return the rule of `list_rules` that each row follows."""
        rules = self.list_rules(alpha, confidence=confidence)
        rules, positions = self._tree.match_rules(final_input(self.estimator_, X), rules=rules)
        return [rules[position] for position in positions.tolist()]

    def format_rules(
        self,
        alpha: float | None = None,
        *,
        style: str = "tree",
        confidence: float = 0.95,
        guarantee: bool = True,
    ) -> str:
        """Return the rules of `list_rules` as text with a key, and the `guarantee` unless False.

        ``style`` is "tree" for an indented tree, or "list" for one if/then line a leaf.
        """
        if style not in ("tree", "list"):
            raise ValueError(f"style must be 'tree' or 'list'; got {style!r}.")
        rules = self.list_rules(alpha, confidence=confidence)
        if self._changes_predictions:  # The shares of training would be those of another class.
            rules = [replace(rule, value=(), adjustment="", observed=None) for rule in rules]
        text = format_list(rules) if style == "list" else _as_tree(self._tree.get_rules(), rules)
        key = Notes([rule.annotations for rule in rules]).key(getattr(self, "bounds", None))
        promise = [self.guarantee(alpha, confidence=confidence)] if guarantee else []
        comment = "# " if style == "list" else ""  # So that the whole text is a rules file.
        after = ["\n".join(comment + line for line in lines) for lines in (key, promise) if lines]
        return "\n\n".join([text, *after])

    def print_rules(self, alpha: float | None = None, **options: Any) -> None:
        """Print the text of `format_rules`."""
        print(self.format_rules(alpha, **options))

    @property
    def _tree(self) -> BaseRuleTree:
        self._check_calibrated()
        if not isinstance(tree := final_step(self.estimator_), BaseRuleTree):
            raise ValueError(f"Rules need a stumpworks tree, not {type(tree).__name__}.")
        return tree

    @property
    def _bounds_rates(self) -> bool:
        return self.task != MODEL_TYPE_REG and self.scheme_ == SPLIT and self._held.weight is None

    def _check_marginal(self, scorers: tuple[type, ...]) -> None:
        self._check_calibrated()
        cause = self._row_dependence()
        if type(self.scorer_) not in scorers:
            cause = type(self.scorer_).__name__
        if self._grouping.leaf or self.n_outputs_ > 1:
            cause = "per-leaf calibration" if self._grouping.leaf else "several targets"
        if cause:
            raise ValueError(f"With {cause}, one fixed threshold does not describe the model.")

    def _counts(self, leaves: np.ndarray, alpha: Fraction) -> dict[str, Any]:
        columns: dict[str, Any] = dict.fromkeys(("n_calibration", "pooled_with"))
        columns["n_pool"] = [len(self._held)] * len(leaves)
        if self._held.leaf is not None:
            counts = np.bincount(self._held.leaf, minlength=leaves.max() + 1)
            columns["n_calibration"] = counts[leaves].tolist()
        if pooling := self._strata.pooling:
            step, _ = pooling.steps(self._threshold_alpha(alpha, self.scorer_))[-1]
            pools, members = pooling.pools(step), pooling.members(step)
            totals = np.bincount(pools[self._held.leaf], minlength=len(members))
            columns["n_pool"] = totals[pools[leaves]].tolist()
            shared = [tuple(pool) if len(pool) > 1 else () for pool in members]
            columns["pooled_with"] = [shared[pool] for pool in pools[leaves]]
        return columns

    def _by_rule(self, leaves: np.ndarray, alpha: float | None) -> list[Any] | None:
        """Return each rule's interval or set: the very one that its rows get."""
        if not self._is_by_rule:
            return None
        answers = self._answers_by_leaf(leaves, alpha)
        if self.task != MODEL_TYPE_REG:
            return [tuple(self.classes_[members].tolist()) for members in answers]
        return [
            tuple(map(tuple, ends) if self.n_outputs_ > 1 else ends) for ends in answers.tolist()
        ]

    @property
    def _changes_predictions(self) -> bool:
        return False

    def _class_columns(self, rules: list[Rule], risk: float) -> dict[str, Any]:
        return {}

    def _offsets(self, leaves: np.ndarray, alpha: Fraction) -> list[tuple[float, float]] | None:
        return None

    def _describe_rule(self, rule: Rule, found: dict[str, Any], notes: Notes) -> str:
        return notes.interval(found)


def _as_tree(nested: dict[str, Any], rules: list[Rule]) -> str:
    """Write the result of ``get_rules`` with the outcomes and notes of these rules."""
    by_leaf, nodes = {rule.leaf: rule for rule in rules}, [nested]
    for node in nodes:
        if not node["is_leaf"]:
            nodes += node["left_node"], node["right_node"]
            continue
        rule = by_leaf[node["node"]]
        node |= {name: getattr(rule, name) for name in ("prediction", "value", "adjustment")}
    return format_tree(nested, {rule.leaf: rule.note for rule in rules})
