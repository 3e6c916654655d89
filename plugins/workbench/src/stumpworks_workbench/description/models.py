"""A whole model as a description: its trees, and their sums and links."""

from itertools import takewhile
from typing import Any

from sklearn.utils.validation import check_is_fitted

from stumpworks import DATA_TYPE_TABULAR, DATA_TYPE_TS, MODEL_TYPE_REG
from stumpworks.toolkit import BaseRuleTree, Formula, Node
from stumpworks_workbench.description.inputs import series_of
from stumpworks_workbench.description.outputs import Outputs, without_answer
from stumpworks_workbench.description.records import Description, Lookup, call
from stumpworks_workbench.description.steps import Steps
from stumpworks_workbench.description.trees import describe_tree, linear_predictor, premise
from stumpworks_workbench.modelling.parts import answers_by_rule, is_calibrated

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
    schema, steps = estimator.schema_, program.steps.needed_by(outputs)
    if_too_short = without_answer(model, outputs) if schema.series.least_values else {}
    return Description(schema.columns, steps, outputs, series_of(schema), if_too_short)


class _Program:
    """Describes a tree or an ensemble, up to the values that `Outputs` calibrates."""

    def __init__(self, model: Any, estimator: Any, form: str) -> None:
        self.model, self.estimator, self.form = model, estimator, form
        self.steps = Steps()
        self.outputs = Outputs(model, estimator, form, self.steps)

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
        scores = self.steps.let_each("score", [call("+", *each) for each in terms])
        values: list[Any] = list(scores)
        if ensemble.link_ == "mean":
            values = [call("/", score, float(len(ensemble.trees_))) for score in scores]
        if not hasattr(ensemble, "classes_"):
            return self.outputs.regression(values)
        if ensemble.link_ == "logistic":
            values = [_logistic(call("negate", scores[0])), _logistic(scores[0])]
            return self.outputs.classification(
                values, call("case", call(">", scores[0], 0.0), 1, 0)
            )
        best, top = self.steps.argmax("score", scores)
        if ensemble.link_ == "softmax":
            gaps = [call("greatest", call("-", x, top), -_LARGEST_EXPONENT) for x in scores]
            values = self.steps.normalised("softmax", [call("exp", gap) for gap in gaps])
        return self.outputs.classification(values, best)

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
        leaf, score, *ends = self.steps.let(**first)
        routing["leaf"] = call("integer", leaf)
        if link != "logit":
            return self.outputs.regression([score], ends) | routing
        [share] = self.steps.let(share=_logistic(score))
        best = call("case", call(">", share, 0.5), 1, 0)
        return self.outputs.classification([call("-", 1.0, share), share], best, routing)

    def _varies(self) -> ValueError:
        return ValueError(
            f"This calibration has no {self.form} form, because its interval or set varies within "
            "a rule, or it has several targets. Calibrate by leaf, or export model.estimator_ "
            "(--prediction-only)."
        )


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
