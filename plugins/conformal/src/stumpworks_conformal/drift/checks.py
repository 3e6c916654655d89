"""A check: a rate among some rows, and the limits that it keeps if there is no drift."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stumpworks_conformal.diagnostics import binomial_lower_bound

# How the risk of a false alarm is divided among the families, and equally within each.
_WEIGHTS = {
    "coverage": 16,
    "classes": 3,
    "strata": 2,
    "decision": 2,
    "rates": 2,
    "shares": 1.5,
    "columns": 1.5,
}


@dataclass(frozen=True)
class Check:
    """What is measured, and what it is held to.

    Each row falls into some numbered cells, and the rate is the count of the cells in ``events``
    over that of those in ``trials``.

    Attributes
    ----------
    family, kind, subject : str
        Whose share of the risk it uses, the measure, and the rows or the column.
    expected : float or None
        The promised level, or the rate in calibration.
    low, high : float or None
        The limits, or None for a side that is not tested. With a ``reference`` they are the
        least that is tolerated, until `share_risk` widens them.
    reference : (int, int), optional
        The events and trials of calibration, whose confidence bounds become the limits.
    n_calibration : int
        For a conformal promise, the rows behind it.
    risk : float
        That of a false alarm on one side.
    """

    family: str
    kind: str
    subject: str
    events: Sequence[int] | np.ndarray
    trials: Sequence[int] | np.ndarray
    expected: float | None
    low: float | None = None
    high: float | None = None
    reference: tuple[float, float] | None = None
    n_calibration: int = 0
    rules: tuple[int, ...] = ()
    column: str | None = None
    risk: float = 0.0


def around(events: float, trials: float, low: bool = True) -> dict[str, Any]:
    """Return the fields of a check that holds a rate to a sample's: on both sides, or above."""
    return {
        "expected": float(events / trials) if trials else None,
        "low": 1.0 if low else None,
        "high": 0.0,
        "reference": (events, trials),
    }


def share_risk(groups: list[list[Check]], risk: float) -> list[list[Check]]:
    """Divide the risk among all sides of all checks (Bonferroni), and set their limits."""
    sides: Counter[str] = Counter()
    for check in (check for group in groups for check in group):
        sides[check.family] += (check.low is not None) + (check.high is not None)
    unit = risk / max(sum(_WEIGHTS[family] for family in sides), 1)
    return [[_at(c, unit * _WEIGHTS[c.family] / sides[c.family]) for c in g] for g in groups]


def _at(check: Check, risk: float) -> Check:
    if check.reference is None:
        return replace(check, risk=risk)
    events, trials = check.reference  # Half of the risk is that their bound is wrong.
    low, short = binomial_lower_bound(
        np.array([events, trials - events]), trials, risk / 2
    ).tolist()
    return replace(
        check,
        low=None if check.low is None else min(check.low, low),
        high=None if check.high is None else max(check.high, 1 - short),
        risk=risk / 2,
    )


def name_rules(leaves: Sequence[int]) -> str:
    """Name a rule, or a pool of them, by the leaves that `predict` writes."""
    return f"rule{'s' * (len(leaves) > 1)} {', '.join(map(str, leaves))}"
