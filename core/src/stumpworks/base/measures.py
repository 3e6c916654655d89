"""A feature of series as plain data, from which exporters and pictures work."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Statistic:
    """A statistic of the samples from ``start`` up to but excluding ``stop``, less missing ones.

    Attributes
    ----------
    name : {"mean", "spread", "slope", "minimum", "maximum", "power"}
        The spread is the standard deviation, and the slope is per sample, by least squares.
    channel, start, stop : int
        The stretch.
    low, high : int
        The power is the variance of the waves with ``low`` to ``high`` cycles in the stretch.
    of_changes : bool
        Whether each sample is first replaced by the change from it to the next.
    """

    name: str
    channel: int
    start: int
    stop: int
    low: int = 1
    high: int = 1
    of_changes: bool = False


@dataclass(frozen=True)
class Distance:
    """The least distance from a pattern to any window of a channel that has no missing sample.

    First a line bridges each run of up to 4 missing samples, and a series that is shorter than
    one window holds its last value.

    Attributes
    ----------
    values : tuple of float
        The pattern.
    channel, dilation : int
        The channel, and the number of samples from one value to the next.
    normalised : bool
        Whether each window is z-normalised first. A constant one becomes zeros.
    metric : {"euclidean", "manhattan"}
        The distance between a window and the pattern.
    of_changes : bool
        Whether a window holds the changes over ``dilation`` samples, instead of the values.
    """

    values: tuple[float, ...]
    channel: int = 0
    dilation: int = 1
    normalised: bool = True
    metric: str = "euclidean"
    of_changes: bool = False


@dataclass(frozen=True)
class SeriesFeature:
    """A weighted sum of measures of one series. It is missing if any of them is.

    Attributes
    ----------
    terms : tuple of (float, Statistic or Distance)
        Each weight with its measure. They are added from left to right.
    is_step : bool
        Whether the feature is instead 1 where the sum is positive, and else 0.
    """

    terms: tuple[tuple[float, Statistic | Distance], ...]
    is_step: bool = False
