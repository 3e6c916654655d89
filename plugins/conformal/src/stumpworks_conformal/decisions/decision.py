"""A cut-off on the probability, and what it was chosen for."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from stumpworks.toolkit import check_number, format_value
from stumpworks_conformal.decisions.learn_then_test import Leaves, PrecisionTest, recall_cutoff

COST, RECALL, PRECISION, ERROR = KINDS = "cost", "min_recall", "min_precision", "max_error"


@dataclass(frozen=True)
class Decision:
    """How a `ConformalClassifier` acts on its probabilities.

    Attributes
    ----------
    kind : {"cost", "min_recall", "min_precision", "max_error"}
        The parameter that asked for it.
    level : float
        That parameter's value.
    cutoff : float
        A row is flagged if its probability of the positive class is at least this. Under
        "max_error" it is referred if the probability of its likeliest class is below this. Only
        "cost" reads the calibrated probability; the others read the estimator's own.
    confidence : float or None
        The probability that the certified level holds. A cost certifies nothing.
    share : float or None
        The share of the calibration rows that are flagged, or referred. None for a cost.
    """

    kind: str
    level: float
    cutoff: float
    confidence: float | None = None
    share: float | None = None

    def __post_init__(self) -> None:
        check_level(self.kind, self.level)
        check_number("cutoff", self.cutoff, -1, 1)
        if self.kind != COST:
            check_level("confidence", self.confidence)
            check_number("share", self.share, 0, 1)
        elif self.confidence is not None or self.share is not None:
            raise ValueError("A cost certifies nothing, so its confidence and share must be None.")

    @property
    def actions(self) -> tuple[str, str]:
        """The names of what is done below the cut-off, and from it on."""
        return ("refer", "automatic") if self.kind == ERROR else ("clear", "flag")

    def describe(self, positive: Any, by_entity: bool = False, by_time: bool = False) -> str:
        """Say what is done and what is certified, given the positive class and the sampling."""
        label, level = format_value(positive), f"{100 * self.level:.10g}%"
        if self.confidence is None:
            return (
                f"A missed {label} costs as much as {self.level:g} false alarm(s), so a row is "
                f"flagged as {label} if its probability is at least {100 * self.cutoff:.3g}%."
            )
        done = "referred to a person" if self.kind == ERROR else f"flagged as {label}"
        claim = {
            RECALL: f"the flagged rows include at least {level} of all {label} rows (recall)",
            PRECISION: f"at least {level} of the flagged rows are {label} (precision)",
            ERROR: f"the error rate of the other rows is at most {level}",
        }[self.kind]
        rows = (
            "the calibration rows, one for each entity," if by_entity else "the calibration rows,"
        )
        new = "for a random row of each new entity" if by_entity else "among new rows"
        if by_time:
            new = "in the period of calibration; later rows may drift"
        return (
            f"Of {rows} {self.share:.1%} are {done}. With {100 * self.confidence:.10g}% "
            f"confidence, {claim}, {new}."
        )


def check_level(kind: str, level: Any) -> float:
    """Return a cost ratio, or a share strictly between 0 and 1."""
    if kind not in (*KINDS, "confidence"):
        raise ValueError(f"{kind!r} is no kind of decision.")
    high = math.inf if kind == COST else 1
    if check_number(kind, level, 0, high) in (0, high):
        bounds = "above 0" if kind == COST else "strictly between 0 and 1"
        raise ValueError(f"{kind} must be {bounds}; got {level!r}.")
    return float(level)


def decision_scores(kind: str, probabilities: np.ndarray, positive: int | None) -> np.ndarray:
    """Return what a decision compares with its cut-off."""
    return probabilities.max(axis=1) if kind == ERROR else probabilities[:, positive]


def certify(
    kind: str,
    level: float,
    confidence: float,
    scores: np.ndarray,
    hits: np.ndarray,
    leaves: Leaves | None,
) -> Decision:
    """Return a certified decision, or raise with the best level that could be certified.

    ``hits`` marks the held-out rows that are positive or, for an error rate, predicted rightly.
    """
    search: Callable[..., float | None] = (
        partial(recall_cutoff, scores.compress(hits))
        if kind == RECALL
        else PrecisionTest(scores, hits, leaves).cutoff
    )
    aim, risk = 1 - level if kind == ERROR else level, 1 - confidence
    if (cutoff := search(aim, risk)) is not None:
        share = np.count_nonzero(scores < cutoff if kind == ERROR else scores >= cutoff)
        return Decision(kind, level, cutoff, confidence, float(share / len(scores)))
    lower = (step / 1000 for step in range(math.ceil(1000 * aim) - 1, 0, -1))
    best = next((each for each in lower if search(each, risk) is not None), None)
    measure = {RECALL: "A recall", PRECISION: "A precision", ERROR: "An error rate"}[kind]
    offer = "No level is attainable"
    if best is not None:
        offer = f"The best attainable level is {1 - best if kind == ERROR else best:.3f}"
    positives = "" if kind == ERROR else f", {np.count_nonzero(hits):,} of them positive"
    raise ValueError(
        f"{measure} of {level:g} cannot be certified with {100 * confidence:.10g}% confidence on "
        f"{len(scores):,} calibration rows{positives}. {offer}; more rows would improve it."
    )
