"""The text of a model's guarantee."""

import math
from fractions import Fraction

import numpy as np

from stumpworks import MODEL_TYPE_REG
from stumpworks.toolkit import format_levels
from stumpworks_conformal.calibration.ranks import rows_needed
from stumpworks_conformal.calibration.strata import Strata
from stumpworks_conformal.models.calibrated import CROSS, OUT_OF_BAG, SPLIT, Calibrated


def describe_guarantee(
    model: Calibrated, alpha: Fraction, promised: float, confidence: Fraction | None
) -> str:
    """Write what a model guarantees and assumes. ``confidence`` is that of any rates' bounds."""
    sentences = [_claim(model, promised), _scope(model._strata)]
    if model.scheme_ == CROSS:
        sentences.append(_stronger_claim(model, alpha))
    if model.task != MODEL_TYPE_REG:
        sentences.append(_unknown_classes(model, alpha, promised))
    if confidence is not None:
        units = "entities" if model._sampling.by_entity else "rows"
        sentences.append(
            f"With {_percent(confidence)} confidence, the bounds on the rates of all rules hold at "
            f"once, if the {units} are independent; a group of rules counts as one."
        )
    if model._held.uniforms is not None:
        sentences.append("The sets are randomised: the uniforms must be independent of the data.")
    return " ".join([*sentences, _assumptions(model)])


def _claim(model: Calibrated, promised: float) -> str:
    if model.task != MODEL_TYPE_REG:
        event = "its true class is in its set"
    elif model.n_outputs_ > 1:
        event = "all its targets are in their intervals"
    else:
        event = "its target is in its interval"
    row = "a random row of a new entity" if model._sampling.by_entity else "a new row"
    aim = f"For {row}, the aim is a probability of {_percent(promised)} that {event}."
    if model._sampling.by_time:
        return (
            f"{aim} The rows came in order of time, so this cannot be promised for later ones: "
            "evaluate the model as their outcomes arrive."
        )
    if model.scheme_ == SPLIT:
        return f"For {row}, the probability is at least {_percent(promised)} that {event}."
    if model.scheme_ == CROSS:
        return f"{aim} {_cross_claim(model, promised)}"
    if model.scheme_ == OUT_OF_BAG:
        return (
            f"{aim} Out-of-bag scores give no finite-sample guarantee: each comes from a part of "
            "the ensemble, which usually errs more than the whole, so coverage tends to lie above "
            "the aim."
        )
    least = _percent(max(2 * promised - 1, 0))
    if len(model.folds_) == len(model._held):
        return f"{aim} Jackknife+ guarantees {least}."
    own = " (for a group or class, its own n)" if _strata_names(model._strata) else ""
    return (
        f"{aim} CV+ guarantees {least}, less at most sqrt(2/n) for n scored rows{own}, if its "
        f"{len(model.folds_)} folds divide the rows equally and at random."
    )


def _cross_claim(model: Calibrated, promised: float) -> str:
    units = "entities" if model._sampling.by_entity else "rows"
    n, k = len(model._held), model._n_folds
    # Barber, Candès, Ramdas and Tibshirani, "Predictive inference with the jackknife+", theorem 4.
    slack = min(2 * (1 - 1 / k) / (n / k + 1), max(1 - k / n, 0) / (k + 1))
    least = max(math.floor(100 * (2 * promised - 1 - slack) + 1e-9), 0)
    return (
        f"The calibration is cross-conformal: each of the {n:,} {units} was scored by a model "
        f"fitted without it. That guarantees {least}%, provided that the {k} folds are equal and "
        "random, and that this model, fitted on all of them, errs no more than any fold's."
    )


def _stronger_claim(model: Calibrated, alpha: Fraction) -> str:
    units = "entities" if model._sampling.by_entity else "labelled rows"
    needed = rows_needed(model._threshold_alpha(alpha, model.scorer_))
    each = "" if model.task == MODEL_TYPE_REG else f" ({needed:,} of each class, to cover each)"
    return (
        f"To guarantee {_percent(1 - alpha)} outright, calibrate it on at least "
        f"{needed:,} more {units}{each}."
    )


def _strata_names(strata: Strata) -> list[str]:
    kinds = {"rule": strata.pooling, "group": strata.levels, "true class": strata.classes}
    return [name for name, present in kinds.items() if present]


def _scope(strata: Strata) -> str:
    if not (names := _strata_names(strata)):
        return (
            "That is an average over all rows and calibration sets: a single rule, group or class "
            "may be covered less often."
        )
    within = names[0] if len(names) == 1 else f"combination of {' and '.join(names)}"
    pools = "; pooled rules count as one" if strata.pooling else ""
    if strata.classes and (sizes := np.bincount(strata.class_pools)).max() > 1:
        rare = [strata.classes[k] for k in np.flatnonzero(strata.class_pools == sizes.argmax())]
        named = format_levels(rare) if len(rare) <= 5 else len(rare)
        pools += f"; the rare classes ({named}) are pooled, and count as one"
    return f"That holds within each {within}, on average over calibration sets{pools}."


def _unknown_classes(model: Calibrated, alpha: Fraction, promised: float) -> str:
    count = int(np.count_nonzero(model._held.y == len(model.classes_)))
    rows = f"{count or 'none'} of the {_count(len(model._held), 'calibration row')} had one"
    if promised < float(1 - alpha):
        rows += f", so the stated coverage is lowered from {_percent(1 - alpha)}"
    elif count:
        rows += ", and the overall coverage allows for that"
    return f"A class that training lacked is always missed: {rows}."


def _assumptions(model: Calibrated) -> str:
    rows = "calibration" if model.scheme_ == SPLIT else "training"
    if model._held.weight is not None:
        alike = (
            "that the rows are independent, that the likelihood ratios are right, that the "
            "outcome depends on X as it did in calibration"
        )
    elif model._sampling.by_entity:
        alike = f"that new entities and the {rows} entities are exchangeable (no drift)"
    else:
        alike = f"that new rows and the {rows} rows are exchangeable (no drift)"
    if not model._sampling.by_entity:
        alike += ", that there is one row an entity (such as a customer)"
    is_weighted = getattr(model, "probability_method_", None)
    weights = "count only in the probabilities" if is_weighted else "are ignored in calibration"
    return (
        f"This assumes {alike}, and that the scored rows were unseen in training and in choosing "
        f"the settings. Sample weights {weights}."
    )


def _count(n: int, noun: str) -> str:
    return f"{n} {noun}{'' if n == 1 else 's'}"


def _percent(share: Fraction | float) -> str:
    return f"{float(100 * share):.10g}%"
