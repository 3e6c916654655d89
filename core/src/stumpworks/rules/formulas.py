"""A leaf's linear model as plain data, from which its text and its exports are written."""

from dataclasses import dataclass
from typing import Any

from stumpworks.base.conditions import Condition
from stumpworks.rules.wording import format_condition, format_name, format_value

_INVERSE_LINKS = {"identity": "{}", "log": "exp({})", "logit": "logistic({})"}


@dataclass(frozen=True)
class Term:
    """A coefficient times a clipped number, or times an indicator of some levels.

    Attributes
    ----------
    feature : str
        The column's name.
    column : int
        Its position in ``Schema.flatten``.
    coefficient : float
        The factor, in the column's own units.
    low, high : float or None
        The range to which a number is clipped. None for an indicator.
    missing : float
        What the coefficient multiplies if the value is missing. It is not clipped.
    levels : tuple or None
        The levels for which an indicator is 1; None for a number. If empty, the indicator marks
        only missing values, in a column of any kind.
    mentions_missing : bool
        Whether the text gives `missing`, which it does when training had missing values there.
    """

    feature: str
    column: int
    coefficient: float
    low: float | None = None
    high: float | None = None
    missing: float = 0.0
    levels: tuple[Any, ...] | None = None
    mentions_missing: bool = False

    @property
    def factor(self) -> str:
        """The text of what the coefficient multiplies."""
        if self.levels is not None:
            test = Condition(
                self.feature,
                one_of=self.levels,
                missing=bool(self.missing),
                mentions_missing=self.mentions_missing,
            )
            return f"[{format_condition(test)}]"
        parts = [format_name(self.feature), format_value(self.low), format_value(self.high)]
        parts += [f"missing={format_value(self.missing)}"] if self.mentions_missing else []
        return f"clip({', '.join(parts)})"


@dataclass(frozen=True)
class Formula:
    """A generalised linear model: the inverse link of a clipped sum. Its ``str`` is exact.

    Attributes
    ----------
    intercept : float
        The start of the sum.
    terms : tuple of Term
        They are added from left to right.
    link : {"identity", "log", "logit"}
        With "logit", the result is the probability of the second class.
    low, high : float or None
        The range to which the sum is clipped: both, or neither if it cannot leave that range.
    label : object
        With "logit", the second class, if it is known.
    """

    intercept: float
    terms: tuple[Term, ...] = ()
    link: str = "identity"
    low: float | None = None
    high: float | None = None
    label: Any = None

    def __str__(self) -> str:
        text = format_value(self.intercept)
        for term in self.terms:
            sign = "-" if term.coefficient < 0 else "+"
            text += f" {sign} {format_value(abs(term.coefficient))} * {term.factor}"
        if self.low is not None:
            text = f"clip({text}, {format_value(self.low)}, {format_value(self.high)})"
        text = _INVERSE_LINKS[self.link].format(text)
        return text if self.label is None else f"P({format_value(self.label)}) = {text}"
