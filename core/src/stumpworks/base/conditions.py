"""What a component says of its split, as plain data."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self


@dataclass(frozen=True)
class Condition:
    """A test on one feature. A value passes if it meets every field that is set.

    Attributes
    ----------
    feature : str
        The column's name, or the name that a stump gives to the feature that it computes.
    above, at_most : float, Decimal, date, datetime, timedelta or None
        The value must be ``> above`` and ``<= at_most``. Both are exact, in the column's terms.
    one_of : tuple or None
        The value must be one of these levels. If empty, only a missing value can pass.
    none_of : tuple
        The value must be none of these levels. A level unseen in training passes.
    missing : bool
        Whether a missing value passes.
    mentions_missing : bool
        Whether the text says so, which it does when training had missing values.
    node : int or None
        The node whose stump computes the feature; None for a column of the input.
    statement : str or None
        The whole text, for a stump that words its own rule.
    shared : bool
        Whether every stump that names this feature computes the same one, so that they merge.
    order : tuple
        All the levels of an ordered category, from the lowest. The text then gives a range.
    """

    feature: str
    above: Any = None
    at_most: Any = None
    one_of: tuple[Any, ...] | None = None
    none_of: tuple[Any, ...] = ()
    missing: bool = False
    mentions_missing: bool = False
    node: int | None = None
    statement: str | None = None
    shared: bool = False
    order: tuple[Any, ...] = ()

    @property
    def key(self) -> tuple[str, Any]:
        """What is equal for conditions that test the same feature."""
        return self.feature, "shared" if self.shared else self.node

    def intersect(self, other: "Condition") -> Self:
        """Return the condition that passes what both pass. They must test the same feature."""
        none_of = tuple(dict.fromkeys(self.none_of + other.none_of))
        one_of = other.one_of if self.one_of is None else self.one_of
        if one_of is not None:
            allowed = set(one_of if other.one_of is None else other.one_of).difference(none_of)
            one_of, none_of = tuple(level for level in one_of if level in allowed), ()
        return replace(
            self,
            above=_tightest(max, self.above, other.above),
            at_most=_tightest(min, self.at_most, other.at_most),
            one_of=one_of,
            none_of=none_of,
            missing=self.missing and other.missing,
        )


def _tightest(choose: Callable[..., Any], *bounds: Any) -> Any:
    return choose((bound for bound in bounds if bound is not None), key=_comparable, default=None)


def _comparable(bound: Any) -> Any:
    """Turn a day into its midnight, since Python does not order days among moments."""
    is_day = type(bound) is datetime.date
    return datetime.datetime.combine(bound, datetime.time()) if is_day else bound


@dataclass(frozen=True, eq=False)
class Pattern:
    """What a stump looks for in a series or an image, as data for a picture.

    Attributes
    ----------
    name : str
        Its name in the rule.
    values : ndarray
        Of the shape (length,) for a series, or (channels, height, width) for an image.
    channel : int
        The channel of the series.
    dilation : int
        The number of time steps from one value to the next.
    normalised : bool
        Whether windows are compared after z-normalisation.
    """

    name: str
    values: Any
    channel: int = 0
    dilation: int = 1
    normalised: bool = False
