"""From an estimator's own values to the columns of ``predict``: intervals, sets and decisions."""

import math
from collections.abc import Sequence
from itertools import chain
from typing import Any

from stumpworks.toolkit import BaseRuleTree, format_levels
from stumpworks_workbench.description.records import call
from stumpworks_workbench.description.steps import Steps
from stumpworks_workbench.description.trees import step_function
from stumpworks_workbench.modelling.parts import is_calibrated, probability_columns


class Outputs:
    """Applies a model's calibration, if it has one, and adds the steps that this takes."""

    def __init__(self, model: Any, estimator: Any, form: str, steps: Steps) -> None:
        self.model, self.estimator, self.form, self.steps = model, estimator, form, steps

    def regression(self, values: list[Any], offsets: Sequence[Any] = ()) -> dict[str, Any]:
        """Return the outputs, given each target's value and any offsets that a leaf sets."""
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

    def classification(self, own: list[Any], best: Any, routing: Any = None) -> dict[str, Any]:
        """Return the outputs, given the estimator's probabilities and the position of its class."""
        model, classes = self.model, self.model.classes_.tolist()
        if len(classes) != len(own):
            raise ValueError(f"Classes that the estimator lacks have no {self.form} form.")
        *shares, likeliest = self.steps.let(
            **{f"share_{k}": x for k, x in enumerate(own)}, best=best
        )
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
            probabilities = self.steps.normalised("calibrated", fits)
            if decision is None:
                [chosen] = self.steps.let(choice=self.steps.argmax("calibrated", probabilities)[0])
        if decision is None:
            return probabilities, chosen, {}
        if decision.kind == "max_error":
            reaches = call(">=", call("greatest", *own), float(decision.cutoff))
        else:
            positive = model.classes_.tolist().index(model.positive_)
            read = probabilities if decision.kind == "cost" else own
            reaches = call(">=", read[positive], float(decision.cutoff))
            others = [-1.0 if k == positive else x for k, x in enumerate(probabilities)]
            other = 1 - positive if len(own) == 2 else self.steps.argmax("other", others)[0]
            [chosen] = self.steps.let(choice=call("case", reaches, positive, other))
        return probabilities, chosen, {"decision": call("case", reaches, *decision.actions[::-1])}

    def _prediction_set(self, shares: list[Any], likeliest: Any) -> Any:
        thresholds = self.model.marginal_thresholds().tolist()
        tests = [call("<=", call("-", 1.0, p), q) for p, q in zip(shares, thresholds, strict=True)]
        is_default = self.model.never_empty is None
        if isinstance(self.estimator, BaseRuleTree) if is_default else self.model.never_empty:
            [size] = self.steps.let(size=call("+", *(call("case", test, 1, 0) for test in tests)))
            tests = [
                call("or", test, call("and", call("==", size, 0), call("==", likeliest, k)))
                for k, test in enumerate(tests)
            ]
        names = [format_levels([label])[1:-1] for label in self.model.classes_.tolist()]
        return call("set", *chain(*zip(tests, names, strict=True)))


def without_answer(model: Any, outputs: dict[str, Any]) -> dict[str, Any]:
    """Return the outputs that rule nothing out."""
    low, high = getattr(model, "bounds", None) or (None, None)
    widest = {
        "lower": -math.inf if low is None else float(low),
        "upper": math.inf if high is None else float(high),
        "set": format_levels(model.classes_.tolist()) if "set" in outputs else None,
        "decision": "refer",
    }
    return {name: widest.get(name) for name in outputs}
