"""A whole model as a description: its trees, their sums and links, and its calibration."""

import math
from collections.abc import Sequence
from itertools import chain, takewhile
from typing import Any

from sklearn.utils.validation import check_is_fitted

from stumpworks import DATA_TYPE_TABULAR, DATA_TYPE_TS, MODEL_TYPE_REG
from stumpworks.toolkit import BaseRuleTree, Formula, Node, format_levels
from stumpworks_workbench.description.inputs import series_of
from stumpworks_workbench.description.records import Description, Lookup, Variable, call, walk
from stumpworks_workbench.description.trees import (
    describe_tree,
    linear_predictor,
    premise,
    step_function,
)
from stumpworks_workbench.modelling.parts import answers_by_rule, is_calibrated, probability_columns

# Beyond it, exp leaves the range of doubles, which some databases take for an error.
_LARGEST_EXPONENT = 700.0


def describe_model(
    model: Any, form: str = "exportable", *, rule: bool = False, series: bool = False
) -> Description:
    """Describe a model as expressions of a table's columns, for an exporter to write.

    Parameters
    ----------
    model : fitted tree or ensemble, calibrated or not
        It must have been fitted on a table, on series, or on both.
    form : str
        The name of the format, for error messages. Only "SQL" gets the operation ``sql``.
    rule : bool
        Whether a single tree also gives the text of each row's rule.
    series : bool
        Whether the format can measure series. If not, a model of series is refused.

    Returns
    -------
    Description

    Raises
    ------
    ValueError
        If a stump, a leaf or the calibration cannot be described. The message names it.

    Examples
    --------
    >>> from stumpworks import RuleTreeRegressor
    >>> tree = RuleTreeRegressor().fit([[0], [2]], [5, 7])
    >>> describe_model(tree).outputs["prediction"].values
    {1: 5.0, 2: 7.0}
    """
    check_is_fitted(model)
    estimator = model.estimator_ if is_calibrated(model) else model
    if not hasattr(estimator, "follows_rules"):
        raise ValueError(
            f"{type(estimator).__name__} has no {form} form: it is no stumpworks model."
        )
    estimator.check_follows_rules()
    _refuse_other_data(estimator, form, series)
    program = _Program(model, estimator, form)
    is_tree = isinstance(estimator, BaseRuleTree)
    outputs = program.of_tree(rule) if is_tree else program.of_ensemble()
    schema, steps = estimator.schema_, _needed(program.steps, outputs)
    if_too_short = _without_answer(model, outputs) if schema.series.least_values else {}
    return Description(schema.columns, steps, outputs, series_of(schema), if_too_short)


class _Program:
    """Collects the steps. What several outputs need is a step, so that it is written once."""

    def __init__(self, model: Any, estimator: Any, form: str) -> None:
        self.model, self.estimator, self.form = model, estimator, form
        self.steps: list[dict[str, Any]] = []

    def let(self, **expressions: Any) -> list[Variable]:
        """Add a step, and return its variables."""
        self.steps.append({f"stumpworks_{name}": x for name, x in expressions.items()})
        return list(map(Variable, self.steps[-1]))

    def let_each(self, name: str, expressions: Sequence[Any]) -> list[Variable]:
        """Add a step of numbered variables."""
        return self.let(**{f"{name}_{k}": x for k, x in enumerate(expressions)})

    def of_tree(self, with_rule: bool) -> dict[str, Any]:
        """Return a single tree's outputs."""
        tree, rules = describe_tree(self.estimator.root, self.form), self.model.list_rules()
        leaves = [rule.leaf for rule in rules]

        def by_leaf(values: Any) -> Lookup:
            return Lookup(tree, dict(zip(leaves, values, strict=True)))

        routing = {"rule": by_leaf(premise(rule, tree) for rule in rules)} if with_rule else {}
        routing["leaf"] = by_leaf(leaves)
        if rules[0].formula is not None:
            return self._of_formulas(rules, by_leaf, routing)
        if (answers := answers_by_rule(self.model, rules)) is None:
            raise self._varies()
        outputs = {name: by_leaf(values) for name, values in answers.items()}
        before = takewhile(lambda name: name != "leaf", outputs)
        return dict.fromkeys(before) | routing | outputs  # In the order of predict's columns.

    def of_ensemble(self) -> dict[str, Any]:
        """Return an ensemble's outputs, adding its trees in the order of ``predict``."""
        ensemble = self.estimator
        if ensemble.link_ not in ("identity", "mean", "logistic", "softmax"):
            raise ValueError(f"The link {ensemble.link_!r} has no {self.form} form.")
        terms: list[list[Any]] = [[base] for base in ensemble.base_score_.tolist()]
        for number, tree in enumerate(ensemble.trees_):
            nodes = describe_tree(Node(tree, ensemble.schema_, MODEL_TYPE_REG, []), self.form)
            leaves = [index for index, node in enumerate(nodes) if node is None]
            by_slot = tree.value[leaves].T.tolist()
            if not ensemble.has_constant_leaves:
                by_slot = self._leaf_values(ensemble.estimators_[number], leaves)
            for slot, added in enumerate(by_slot, ensemble.tree_slots_[number]):
                terms[slot].append(Lookup(nodes, dict(zip(leaves, added, strict=True))))
        scores = self.let_each("score", [call("+", *each) for each in terms])
        values: list[Any] = list(scores)
        if ensemble.link_ == "mean":
            values = [call("/", score, float(len(ensemble.trees_))) for score in scores]
        if not hasattr(ensemble, "classes_"):
            return self._regression(values)
        if ensemble.link_ == "logistic":
            values = [_logistic(call("negate", scores[0])), _logistic(scores[0])]
            return self._classification(values, call("case", call(">", scores[0], 0.0), 1, 0))
        best, top = self._argmax("score", scores)
        if ensemble.link_ == "softmax":
            gaps = [call("greatest", call("-", x, top), -_LARGEST_EXPONENT) for x in scores]
            values = self._normalised("softmax", [call("exp", gap) for gap in gaps])
        return self._classification(values, best)

    def _leaf_scores(self, tree: Any, rules: list[Any]) -> tuple[str, list[Any]]:
        """Return the link of a tree's formulas, and each one's value or, for classes, log-odds."""
        if not all(isinstance(rule.formula, Formula) for rule in rules):
            name = type(tree.leaf_model_).__name__
            raise ValueError(f"{name} has no {self.form} form: its leaves give no toolkit.Formula.")
        link = rules[0].formula.link
        sums = [linear_predictor(rule.formula, tree.schema_) for rule in rules]
        return link, [call("exp", x) for x in sums] if link == "log" else sums

    def _leaf_values(self, member: Any, leaves: list[int]) -> list[list[Any]]:
        """Return, slot by slot, what these leaves of a forest's member add."""
        rules = {rule.leaf: rule for rule in member.list_rules()}
        link, scores = self._leaf_scores(member, [rules[leaf] for leaf in leaves])
        if link != "logit":
            return [scores]
        return [[call("-", 1.0, _logistic(x)) for x in scores], list(map(_logistic, scores))]

    def _of_formulas(
        self, rules: list[Any], by_leaf: Any, routing: dict[str, Any]
    ) -> dict[str, Any]:
        link, scores = self._leaf_scores(self.estimator, rules)
        value = by_leaf(scores)
        if link != "logit" and not is_calibrated(self.model):
            return {"prediction": value} | routing
        first = {"leaf": routing["leaf"], "score": value}
        if link != "logit":
            offsets = [rule.annotations.get("offsets") for rule in rules]
            if None in offsets:
                raise self._varies()
            first |= {"below": by_leaf(float(x[0]) for x in offsets)}
            first |= {"above": by_leaf(float(x[1]) for x in offsets)}
        leaf, score, *ends = self.let(**first)
        routing["leaf"] = call("integer", leaf)
        if link != "logit":
            return self._regression([score], ends) | routing
        [share] = self.let(share=_logistic(score))
        best = call("case", call(">", share, 0.5), 1, 0)
        return self._classification([call("-", 1.0, share), share], best, routing)

    def _regression(self, values: list[Any], offsets: Sequence[Any] = ()) -> dict[str, Any]:
        if len(values) > 1:
            if is_calibrated(self.model):
                raise ValueError(f"Intervals for several targets have no {self.form} form.")
            return {f"prediction_{k}": value for k, value in enumerate(values, 1)}
        outputs = {"prediction": values[0]}
        if is_calibrated(self.model):
            offsets = offsets or list(map(float, self.model.marginal_offsets()))
            for name, offset in zip(("lower", "upper"), offsets, strict=True):
                outputs[name] = call("+", values[0], offset)
                for end, bound in zip(("greatest", "least"), self.model.bounds or (), strict=False):
                    if bound is not None:
                        outputs[name] = call(end, outputs[name], float(bound))
        return outputs

    def _classification(self, own: list[Any], best: Any, routing: Any = None) -> dict[str, Any]:
        """Return the outputs, given the estimator's probabilities and the position of its class."""
        model, classes = self.model, self.model.classes_.tolist()
        if len(classes) != len(own):
            raise ValueError(f"Classes that the estimator lacks have no {self.form} form.")
        *shares, likeliest = self.let(**{f"share_{k}": x for k, x in enumerate(own)}, best=best)
        probabilities, chosen, decided = self._decide(shares, likeliest)
        choices = chain(*((call("==", chosen, k), label) for k, label in enumerate(classes[:-1])))
        label = call("case", *choices, classes[-1]) if len(classes) > 1 else classes[0]
        outputs = {"prediction": label}
        if is_calibrated(model):
            outputs["set"] = self._prediction_set(shares, likeliest)
        named = {name: probabilities[k] for name, k in probability_columns(model).items()}
        return outputs | (routing or {}) | named | decided

    def _decide(self, own: list[Any], likeliest: Any) -> tuple[list[Any], Any, dict[str, Any]]:
        """Return the final probabilities, the position of the class, and any decision's column."""
        model, probabilities, chosen = self.model, own, likeliest
        decision = getattr(model, "decision_", None)
        if getattr(model, "probability_method_", None):
            fits = [step_function(own[k], *steps) for k, *steps in model.probability_steps()]
            probabilities = self._normalised("calibrated", fits)
            if decision is None:
                [chosen] = self.let(choice=self._argmax("calibrated", probabilities)[0])
        if decision is None:
            return probabilities, chosen, {}
        if decision.kind == "max_error":
            reaches = call(">=", call("greatest", *own), float(decision.cutoff))
        else:
            positive = model.classes_.tolist().index(model.positive_)
            read = probabilities if decision.kind == "cost" else own
            reaches = call(">=", read[positive], float(decision.cutoff))
            others = [-1.0 if k == positive else x for k, x in enumerate(probabilities)]
            other = 1 - positive if len(own) == 2 else self._argmax("other", others)[0]
            [chosen] = self.let(choice=call("case", reaches, positive, other))
        return probabilities, chosen, {"decision": call("case", reaches, *decision.actions[::-1])}

    def _prediction_set(self, shares: list[Any], likeliest: Any) -> Any:
        thresholds = self.model.marginal_thresholds().tolist()
        tests = [call("<=", call("-", 1.0, p), q) for p, q in zip(shares, thresholds, strict=True)]
        is_default = self.model.never_empty is None
        if isinstance(self.estimator, BaseRuleTree) if is_default else self.model.never_empty:
            [size] = self.let(size=call("+", *(call("case", test, 1, 0) for test in tests)))
            tests = [
                call("or", test, call("and", call("==", size, 0), call("==", likeliest, k)))
                for k, test in enumerate(tests)
            ]
        names = [format_levels([label])[1:-1] for label in self.model.classes_.tolist()]
        return call("set", *chain(*zip(tests, names, strict=True)))

    def _argmax(self, name: str, values: Sequence[Any]) -> tuple[Any, Variable]:
        """Return the position of the first greatest value, and that value."""
        [top] = self.let(**{f"top_{name}": call("greatest", *values)})
        choices = chain(*((call("==", x, top), k) for k, x in enumerate(values)))
        return call("case", *choices, 0), top

    def _normalised(self, name: str, values: Sequence[Any]) -> list[Any]:
        parts = self.let_each(name, values)
        [total] = self.let(**{f"total_{name}": call("+", *parts)})
        return [call("/", part, total) for part in parts]

    def _varies(self) -> ValueError:
        return ValueError(
            f"This calibration has no {self.form} form, because its interval or set varies within "
            "a rule, or it has several targets. Calibrate by leaf, or export model.estimator_ "
            "(--prediction-only)."
        )


def _needed(steps: list[dict[str, Any]], outputs: dict[str, Any]) -> tuple[dict[str, Any], ...]:
    """Leave out the variables that no output depends on."""
    kept, read = [outputs], set()
    for step in reversed(steps):
        read |= {part.name for part in walk(kept[0].values()) if isinstance(part, Variable)}
        if needed := {name: x for name, x in step.items() if name in read}:
            kept.insert(0, needed)
    return tuple(kept[:-1])


def _without_answer(model: Any, outputs: dict[str, Any]) -> dict[str, Any]:
    """Return the outputs that rule nothing out."""
    low, high = getattr(model, "bounds", None) or (None, None)
    widest = {
        "lower": -math.inf if low is None else float(low),
        "upper": math.inf if high is None else float(high),
        "set": format_levels(model.classes_.tolist()) if "set" in outputs else None,
        "decision": "refer",
    }
    return {name: widest.get(name) for name in outputs}


def _logistic(score: Any) -> Any:
    exponent = call("least", call("negate", score), _LARGEST_EXPONENT)
    power = call("exp", call("greatest", exponent, -_LARGEST_EXPONENT))
    return call("/", 1.0, call("+", power, 1.0))


def _refuse_other_data(estimator: Any, form: str, series: bool) -> None:
    known = {DATA_TYPE_TABULAR, DATA_TYPE_TS} if series else {DATA_TYPE_TABULAR}
    if others := sorted(set(estimator.schema_.shapes) - known):
        trees = getattr(estimator, "trees_", None) or [estimator.tree_]
        stumps = [s for tree in trees for s, kind in tree.stumps.values() if kind in others]
        names = sorted({type(getattr(stump, "transformer_", stump)).__name__ for stump in stumps})
        raise ValueError(
            f"The stump {estimator.base_stumps or 'axis'!r}{''.join(f' ({n})' for n in names)} has "
            f"no {form} form on {' and '.join(others)} data: that needs a model fitted on a table"
            + (" or on series." if series else ". Series can be exported to Python and C.")
        )
