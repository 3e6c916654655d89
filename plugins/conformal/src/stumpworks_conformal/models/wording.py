"""The text of a rule's certificate, and of a model's guarantee."""

import math
from fractions import Fraction
from typing import Any

from stumpworks import MODEL_TYPE_REG
from stumpworks.toolkit import format_estimate, format_levels
from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.calibration.strata import Strata
from stumpworks_conformal.models.calibrated import OUT_OF_BAG, SPLIT, Calibrated


def describe_rule(found: dict[str, Any]) -> str:
    """Write a rule's annotations as its note."""
    if "set" in found:
        parts = [
            "set varies by row" if found["set"] is None else f"set {format_levels(found['set'])}"
        ]
    elif (interval := found["interval"]) is None:
        parts = ["interval varies by row"]
    else:
        targets = interval if isinstance(interval[0], tuple) else [interval]
        parts = ["interval " + " x ".join(_interval(*ends) for ends in targets)]
    if (bound := found.get("precision_bound")) is not None:
        parts.append(f"precision >= {math.floor(bound * 1000) / 1000:.1%}")
    if (count := found["n_calibration"]) is not None:
        parts.append(_count(count, "calibration row"))
    if pool := found["pooled_with"]:
        rules = _count(len(pool) - 1, "other rule")
        parts.append(f"pooled with {rules} ({_count(found['n_pool'], 'row')} in all)")
    return ", ".join(parts)


def describe_guarantee(
    model: Calibrated, held: Rows, strata: Strata, alpha: Fraction, confidence: Fraction | None
) -> str:
    """Write what a model guarantees and assumes. ``confidence`` is that of any precision bounds."""
    if model.task != MODEL_TYPE_REG:
        event = "its true class is in its set"
    elif model.n_outputs_ > 1:
        event = "all its targets are in their intervals"
    else:
        event = "its target is in its interval"
    sentences = [_claim(model, held, alpha, event), _scope(strata)]
    if confidence is not None:
        sentences.append(
            f"With {_percent(confidence)} confidence, the precision bounds of all rules hold at "
            "once, if the rows are independent."
        )
    if held.uniforms is not None:
        sentences.append("The sets are randomised: the uniforms must be independent of the data.")
    if held.weight is not None:
        sentences.append(
            "This assumes that the rows are independent, that the likelihood ratios are right, "
            "that the outcome depends on X as it did in calibration,"
        )
    else:
        rows = "calibration" if model.scheme_ == SPLIT else "training"
        sentences.append(
            f"This assumes that new rows and the {rows} rows are exchangeable (no drift)"
        )
    sentences.append("and that no scored row helped to choose the model's settings.")
    return " ".join(sentences)


def _claim(model: Calibrated, held: Rows, alpha: Fraction, event: str) -> str:
    if model.scheme_ == SPLIT:
        return f"For a new row, the probability is at least {_percent(1 - alpha)} that {event}."
    aim = f"For a new row, the aim is a probability of {_percent(1 - alpha)} that {event}."
    if model.scheme_ == OUT_OF_BAG:
        return (
            f"{aim} Out-of-bag scores give no finite-sample guarantee: each comes from a part of "
            "the ensemble, which usually errs more than the whole, so coverage tends to lie above "
            "the aim."
        )
    least = _percent(max(1 - 2 * alpha, Fraction(0)))
    if len(model.folds_) == len(held):
        return f"{aim} Jackknife+ guarantees {least}."
    return (
        f"{aim} CV+ guarantees {least}, less at most sqrt(2/n) for n scored rows, if its "
        f"{len(model.folds_)} folds divide the rows equally and at random."
    )


def _scope(strata: Strata) -> str:
    kinds = {"rule": strata.pooling, "group": strata.levels, "true class": strata.classes}
    if not (names := [name for name, present in kinds.items() if present]):
        return (
            "That is an average over all rows and calibration sets: a single rule, group or class "
            "may be covered less often."
        )
    within = names[0] if len(names) == 1 else f"combination of {' and '.join(names)}"
    pools = "; pooled rules count as one" if strata.pooling else ""
    return f"That holds within each {within}, on average over calibration sets{pools}."


def _interval(low: float, high: float) -> str:
    return f"[{format_estimate(low, high - low)}, {format_estimate(high, high - low)}]"


def _count(n: int, noun: str) -> str:
    return f"{n} {noun}{'' if n == 1 else 's'}"


def _percent(share: Fraction) -> str:
    return f"{float(100 * share):.10g}%"
