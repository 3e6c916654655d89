"""A statistic of a fixed stretch of one channel."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from stumpworks import NoSplitFoundWarning
from stumpworks.toolkit import SeriesFeature, Statistic, Threads, column_gains
from stumpworks_ts.distances.series import extents, fit_length
from stumpworks_ts.kernels.intervals import interval_statistics
from stumpworks_ts.search.progress import Progress
from stumpworks_ts.search.sample import Sample
from stumpworks_ts.transformers.base import SearchingTransformer, saved_integer

STATISTICS = ("mean", "spread", "slope", "minimum", "maximum", "power")  # In the kernel's order.
_MAX_BAND = 8
_INTERVALS_A_TASK = 256
_CHANGES_SHARE = 0.33
_LEAST_LENGTH = 3
_ROWS_AT_ONCE = 512


class Interval(NamedTuple):
    """A statistic of the time steps from ``start`` up to but excluding ``stop``.

    The power is that of the waves with ``low`` to ``high`` cycles in the stretch. With
    ``of_changes``, each value is replaced by the change from it to the next.
    """

    statistic: str
    channel: int
    start: int
    stop: int
    low: int
    high: int
    of_changes: bool


class IntervalTransformer(SearchingTransformer):
    """A statistic of one channel over a stretch of time, such as its slope over t=40..75.

    Missing values are left out. Where too few remain, the feature is missing. A slope is per
    second if the sampling interval is known, and else per sample.

    Parameters
    ----------
    n_candidates : int
        How many combinations of statistic, channel and stretch each node draws and scores.
    statistics : sequence of str
        Any of "mean", "spread" (the standard deviation), "slope" (by least squares), "minimum",
        "maximum" and "power" (the part of the variance in a band of frequencies).
    changes : bool
        Whether some candidates describe the changes from each value to the next.
    whole : bool
        Whether every stretch is the whole series. That suits windows cut from a longer recording,
        in which no position means anything.
    max_rows, random_state
        See `ShapeletTransformer`.

    Attributes
    ----------
    interval_ : Interval
        The winner.

    References
    ----------
    Deng, Runger, Tuv and Martyanov, "A time series forest for classification and feature
    extraction", 2013.

    Examples
    --------
    >>> import numpy as np
    >>> from stumpworks import RuleTreeClassifier, Stump
    >>> X, y = np.random.default_rng(0).normal(size=(60, 1, 30)), np.arange(60) % 2
    >>> X[y == 1, :, 10:18] += [3, 6, 6, 3, -3, -6, -6, -3]
    >>> stump = Stump(IntervalTransformer(statistics=["slope"]))
    >>> tree = RuleTreeClassifier(base_stumps=stump, random_state=0).fit(X[:40], y[:40])
    >>> tree.score(X[40:], y[40:]) >= 0.9
    True
    """

    def __init__(
        self,
        n_candidates: int = 1000,
        *,
        statistics: Sequence[str] = STATISTICS,
        changes: bool = True,
        whole: bool = False,
        max_rows: int = 512,
        random_state: Any = None,
    ) -> None:
        self.n_candidates = n_candidates
        self.statistics = statistics
        self.changes = changes
        self.whole = whole
        self.max_rows = max_rows
        self.random_state = random_state

    def feature_id(self, feature: int) -> str:
        """Name the statistic, the channel and the stretch."""
        statistic, channel, start, stop, low, high, of_changes = self.interval_
        series = self.wording_.series
        subject = f"{'the changes in ' if of_changes else ''}{series.channel_name(channel)}"
        if statistic == "power":
            statistic += f" at {self.wording_.band(low, high, stop - start)}"
        if statistic == "slope" and series.interval:
            subject += f" per {series.time_unit[0]}"
        return f"{statistic} of {subject} over {series.format_time(start, stop - 1 + of_changes)}"

    def series_feature(self, feature: int) -> SeriesFeature:
        """Describe the statistic."""
        return SeriesFeature(((self._weight(), Statistic(*self.interval_)),))

    def source_columns(self, feature: int) -> dict[int, float]:
        """Credit the time points of the stretch alike."""
        interval, first = self.interval_, self.interval_.channel * self.shape_[1]
        columns = range(first + interval.start, first + interval.stop + interval.of_changes)
        return dict.fromkeys(columns, 1 / len(columns))

    def get_state(self) -> dict[str, Any]:
        """Return the winner."""
        return self._input_state() | {"interval": self.interval_._asdict()}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self._restore_input(state)
        self.interval_ = interval = Interval(**state["interval"])
        if interval.statistic not in STATISTICS or not isinstance(interval.of_changes, bool):
            raise ValueError("the interval has no known statistic")
        saved_integer("The channel", interval.channel, 0, self.shape_[0] - 1)
        saved_integer("The stop", interval.stop, 1, self.shape_[1] - interval.of_changes)
        saved_integer("The start", interval.start, 0, interval.stop - 1)
        saved_integer("The band", interval.low, 1, interval.stop - interval.start)
        saved_integer("The band", interval.high, interval.low, interval.low + _MAX_BAND - 1)
        return self

    def _check_parameters(self) -> None:
        if not len(self.statistics) or any(name not in STATISTICS for name in self.statistics):
            raise ValueError(f"statistics must list some of {STATISTICS}; got {self.statistics!r}.")

    def _search(
        self, sample: Sample, rng: np.random.Generator, threads: Threads, progress: Progress
    ) -> None:
        series, length = _by_time(sample.X), int(extents(sample.X)[1].max())
        intervals = (self._list_whole if self.whole else self._draw)(length, rng)

        def gains_of(task: np.ndarray) -> np.ndarray:
            progress.tick()
            features = _measure(series, task)
            if self.whole:  # Powers are so skewed that a blurred threshold would miss them.
                return column_gains(features.T, sample.target, sample.limits)
            return sample.soft_gain.gains(features)

        tasks = np.array_split(intervals, -(-len(intervals) // _INTERVALS_A_TASK))
        gains = np.concatenate(threads.map(gains_of, tasks))
        if not gains.max() > 0:
            raise NoSplitFoundWarning("No interval tells the rows apart.")
        statistic, line, start, stop, low, high = intervals[gains.argmax()].tolist()
        channel, of_changes = line // 2, line % 2 == 1
        self.interval_ = Interval(
            STATISTICS[statistic], channel, start, stop, low, high, of_changes
        )
        winner = _measure(series, intervals[[gains.argmax()]])
        self.trust_ = sample.trust(sample.soft_gain.gains(winner)[0], len(gains))

    def _draw(self, length: int, rng: np.random.Generator) -> np.ndarray:
        """Draw intervals, in the form that the kernel takes."""
        count = self.n_candidates
        statistics = rng.choice([STATISTICS.index(name) for name in self.statistics], count)
        of_changes = rng.random(count) < _CHANGES_SHARE * (bool(self.changes) and length > 1)
        room = max(length, 1) - of_changes
        least = np.minimum(_LEAST_LENGTH, room)
        sizes = (least * ((room + 1) / least) ** rng.random(count)).astype(np.intp)
        starts, fastest = rng.integers(room - sizes + 1), np.maximum(sizes // 2, 1)
        low = ((fastest + 1) ** rng.random(count)).astype(np.intp)
        high = np.minimum(low + rng.integers(np.minimum(low + 1, _MAX_BAND)), fastest)
        low, high = np.where(statistics == STATISTICS.index("power"), [low, high], 1)
        lines = 2 * rng.integers(self.shape_[0], size=count) + of_changes
        return np.column_stack([statistics, lines, starts, starts + sizes, low, high])

    def _list_whole(self, length: int, rng: np.random.Generator) -> np.ndarray:
        """List the statistics of the whole series, with power in bands that overlap by half."""
        listed, fastest = [], max(length // 2, 1)
        octaves = [(low, 2 * low - 1) for low in (1, 2, 3, 4, 6)]
        bands = octaves + [(low, low + _MAX_BAND - 1) for low in range(8, fastest, _MAX_BAND // 2)]
        for name, channel in product(self.statistics, range(self.shape_[0])):
            statistic, line = STATISTICS.index(name), 2 * channel
            if name == "power":
                fitting = ((low, min(high, fastest)) for low, high in bands if low <= fastest)
                listed += [(statistic, line, 0, max(length, 1), *band) for band in fitting]
                continue
            listed.append((statistic, line, 0, max(length, 1), 1, 1))
            if self.changes and length > 1:
                listed.append((statistic, line + 1, 0, length - 1, 1, 1))
        # Beyond the budget, the other statistics go first, and slow waves before quick ones.
        order = np.argsort([each[4] * (0.5 + rng.random()) for each in listed])
        return np.array(listed, np.intp)[np.sort(order[: self.n_candidates])]

    def _feature(self, X: np.ndarray) -> np.ndarray:
        statistic, channel, start, stop, low, high, of_changes = self.interval_
        interval = STATISTICS.index(statistic), of_changes, 0, stop - start, low, high

        def measure(block: np.ndarray) -> np.ndarray:
            stretch = fit_length(block[:, channel : channel + 1, start:], stop - start + of_changes)
            return _measure(_by_time(stretch), np.array([interval], np.intp))[0]

        # The rows are transposed, which takes twice their room, and is slow outside the cache.
        blocks = np.array_split(X, len(X) // _ROWS_AT_ONCE + 1)
        return self._weight() * np.concatenate(list(map(measure, blocks)))

    def _weight(self) -> float:
        """Return what turns a slope per sample into one per unit of time."""
        return 1 / self.wording_.series.time_unit[1] if self.interval_.statistic == "slope" else 1.0


def _by_time(X: np.ndarray) -> np.ndarray:
    """Return (lines, time, rows): for each channel, a line of its values and one of its changes."""
    lines = np.full((2 * X.shape[1], X.shape[2], len(X)), np.nan)
    lines[::2] = X.transpose(1, 2, 0)
    np.subtract(lines[::2, 1:], lines[::2, :-1], out=lines[1::2, :-1])
    return lines


def _measure(series: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    _, length, n_rows = series.shape
    features = np.empty((len(intervals), n_rows))
    interval_statistics(series, intervals, np.empty((6, n_rows)), np.empty((2, length)), features)
    return features
