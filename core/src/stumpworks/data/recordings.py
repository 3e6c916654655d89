"""Series that know their channels' names, their sampling interval and where they come from."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from stumpworks.data.arrays import stack_series
from stumpworks.data.rows import as_narwhals, is_frame

# Clocks differ by less than this, and patterns do not notice it.
_SAME_RATE = 0.02
_TIME = re.compile(r"(?i)(t|ts|time|timestamp|seconds?|secs?|ms)([\W_].*)?")
_READER = "stumpworks_workbench.read_recordings"
_UNITS = (("d", 86400), ("h", 3600), ("min", 60))


class Recordings:
    """Series with named channels, a sampling interval and an id each. It is indexed by row.

    A model keeps the names and the interval. It then finds channels by name, and refuses
    recordings at another rate.

    Parameters
    ----------
    values : array of shape (rows, channels, length), or list
        The series. A list holds arrays of the shape (channels, length), or frames with a row for
        each time step and a column for each channel.
    channels : sequence of str, optional
        The channels' names. By default those of the frames.
    interval : float, optional
        The seconds from one step to the next. By default that of the frames' index of times.
    ids : sequence, optional
        For each row, the recording that it is, or is cut from.
    starts : sequence of float, optional
        Where each row begins in its recording: in seconds, or in steps if there is no interval.
    """

    def __init__(
        self,
        values: Any,
        channels: Sequence[str] = (),
        interval: float | None = None,
        ids: Any = None,
        starts: Any = None,
    ) -> None:
        if is_list_of_frames(values):
            interval = interval or _interval_of(values)
            channels = channels or _channel_names(values[0])
            values = [_channels_of(frame, channels) for frame in values]
        self.channels = tuple(map(str, channels))
        self.values = stack_series(values, len(self.channels) or 1)
        self.interval = None if interval is None else float(interval)
        self.ids = None if ids is None else np.array(list(map(str, ids)), object)
        self.starts = np.zeros(len(self)) if starts is None else np.asarray(starts, np.float64)
        SeriesFormat(self.channels, self.interval).check(self.shape[1])
        if any(each.shape != (len(self),) for each in (self.ids, self.starts) if each is not None):
            raise ValueError(f"Each of the {len(self)} series needs one id and one start.")

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of rows, channels and time steps."""
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, tuple):  # scikit-learn indexes as [rows, ...].
            rows, *others = rows
            if others != [...]:
                raise IndexError("Recordings are indexed by row only. Their array is `values`.")
        rows = np.atleast_1d(np.arange(len(self))[rows])
        ids = None if self.ids is None else self.ids[rows]
        return type(self)(self.values[rows], self.channels, self.interval, ids, self.starts[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    def __repr__(self) -> str:
        return f"Recordings(shape={self.shape}, channels={self.channels}, interval={self.interval})"


class Origin(NamedTuple):
    """The id of a series' recording, and its start in it: in seconds, or else in steps."""

    id: str
    start: float


@dataclass(frozen=True)
class SeriesFormat:
    """What a model knows of its series, besides their shape.

    Attributes
    ----------
    channels : tuple of str
        The channels' names; empty if they had none.
    interval : float or None
        The seconds from one step to the next, if that is known.
    least_values : tuple of int
        For each channel, the fewest values that a series needs for an answer: half as many as
        nearly every training series had. It is empty unless the model was fitted on `Recordings`.
    """

    channels: tuple[str, ...] = ()
    interval: float | None = None
    least_values: tuple[int, ...] = ()
    # Keyed by content, since weights, folds and bootstraps all number the rows anew.
    _origins: dict[int, Origin] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def learn(cls, series: Any) -> Self:
        """Describe the training series."""
        if not isinstance(series, Recordings):
            return cls()
        ids = () if series.ids is None else series.ids
        origins = map(Origin, ids, series.starts.tolist())
        by_content = dict(zip(_digests(series.values[: len(ids)]), origins, strict=True))
        counts = _count_values(series.values)
        low, usual = np.quantile(counts, [0.05, 0.5], axis=0, method="lower")
        least = np.ceil(np.maximum(low, (low > 0) * usual / 5) / 2).astype(int)
        return cls(series.channels, series.interval, tuple(least.tolist()), by_content)

    def is_too_short(self, values: np.ndarray) -> np.ndarray:
        """Mark the encoded series that are empty, or lack `least_values` in some channel."""
        counts = _count_values(values)
        is_short = (counts < (self.least_values or 0)).any(axis=1)
        return np.logical_or(is_short, ~counts.any(axis=1))

    def origin(self, series: np.ndarray) -> Origin | None:
        """Tell where one training row, of the shape (channels, length), comes from.

        It is None if the rows had no ids, and once the model has been saved or pickled.
        """
        return self._origins.get(_digests(series[None])[0])

    def channel_name(self, channel: int) -> str:
        """Name a channel, by its position if it has no name."""
        return self.channels[channel] if self.channels else f"channel {channel}"

    @property
    def time_unit(self) -> tuple[str, float]:
        """The unit in which times are written, and the length of a step in it."""
        if not self.interval:
            return "steps", 1.0
        name, size = next((unit for unit in _UNITS if self.interval >= unit[1]), ("s", 1))
        return name, self.interval / size

    def format_time(self, *steps: int, start: float = 0.0) -> str:
        """Write the time of a step, or of a first and a last, after an `Origin`'s ``start``.

        There are always enough decimals to tell one step from the next.
        """
        if not self.interval:
            return "t=" + "..".join(str(round(start) + each) for each in steps)
        unit, step = self.time_unit
        decimals = max(math.ceil(-math.log10(step) + 1e-6), 1)
        decimals += math.isclose(round(step, decimals + 1), step)  # Exact, where that is short.
        times = [(start / self.interval + each) * step for each in steps]
        texts = (np.format_float_positional(round(t, decimals) + 0.0, trim="0") for t in times)
        return f"{(' to ' if times[0] < 0 else '-').join(texts)} {unit}"

    def conform(self, series: Any) -> Any:
        """Put later recordings' channels in the order of training, and check their rate."""
        if not isinstance(series, Recordings):
            return series
        ours, theirs = self.interval, series.interval
        if ours and theirs and not math.isclose(ours, theirs, rel_tol=_SAME_RATE):
            raise ValueError(
                f"The model was fitted on series at {1 / ours:.4g} Hz, but these are at "
                f"{1 / theirs:.4g} Hz. Resample them."
            )
        if not self.channels or series.channels in ((), self.channels):
            return series
        if absent := [name for name in self.channels if name not in series.channels]:
            raise ValueError(f"The series lack the channel {absent[0]!r}: {series.channels}.")
        return series.values[:, list(map(series.channels.index, self.channels))]

    def check(self, n_channels: int) -> Self:
        """Raise unless each of so many channels has a name of its own, and the interval is one."""
        if self.channels and not len(set(self.channels)) == len(self.channels) == n_channels:
            raise ValueError(
                f"The series have {n_channels} channel(s), which need as many different names; "
                f"got {self.channels[:10]}. The axis order is (rows, channels, length)."
            )
        if len(self.least_values) not in (0, n_channels):
            raise ValueError("Each channel needs its least number of values.")
        if self.interval is not None and not 0 < self.interval < math.inf:
            raise ValueError(f"The interval must be a positive number; got {self.interval}.")
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # A model needs no list of its training rows.
        return type(self), (self.channels, self.interval, self.least_values)


def is_list_of_frames(source: Any) -> bool:
    """Tell whether this is a list with a frame for each recording."""
    return isinstance(source, list | tuple) and bool(source) and is_frame(source[0])


def with_names(source: Any) -> Any:
    """Turn a list of frames into `Recordings`, and leave any other input as it is."""
    return Recordings(source) if is_list_of_frames(source) else source


def refuse_mixed_columns(series: Any) -> None:
    """Raise if a frame is to be a row of series, but its columns are not named as its steps."""
    names = list(map(str, as_narwhals(series).columns)) if is_frame(series) else []
    kinds = list({re.sub(r"[\W\d_]", "", name): name for name in reversed(names)}.values())
    if len(kinds) > 1:
        raise ValueError(
            f"The columns {kinds[-1]!r} and {kinds[0]!r} do not look like steps of one series. "
            f"{_READER} reads tables with channels, times or static columns. If each column is a "
            "step, pass X.to_numpy()."
        )


def _channel_names(frame: Any) -> list[str]:
    names = as_narwhals(frame).columns
    for name in filter(lambda name: _TIME.fullmatch(str(name)), names):
        if (np.diff(_channels_of(frame, [name])) >= 0).all():
            raise ValueError(
                f"The frames' column {name!r} seems to be the time, not a channel. Use {_READER}, "
                "or name the channels: Recordings(frames, channels)."
            )
    return names


def _channels_of(frame: Any, channels: Sequence[str]) -> np.ndarray:
    table = as_narwhals(frame)
    types = table.schema
    for name in channels:
        if name not in types or not (types[name].is_numeric() or types[name].is_boolean()):
            raise ValueError(
                f"Each frame needs a column of numbers for the channel {name!r}. For frames that "
                f"also hold times, ids or labels, use {_READER}."
            )
    return np.array([table.get_column(name).to_numpy() for name in channels], np.float64)


def _interval_of(frames: Sequence[Any]) -> float | None:
    indexes: list[Any] = [getattr(frame, "index", None) for frame in frames]
    if not all(
        getattr(getattr(index, "dtype", None), "kind", "") in ("m", "M") for index in indexes
    ):
        return None
    steps = np.concatenate([(index[1:] - index[:-1]).total_seconds() for index in indexes])
    if not steps.size:
        return None
    if not np.ptp(steps) < steps.mean() / 2:
        raise ValueError(
            "The frames' times are not evenly spaced and rising. stumpworks_workbench."
            "read_recordings sorts and resamples them."
        )
    return float(f"{steps.mean():.6g}")


def _count_values(series: np.ndarray) -> np.ndarray:
    return series.shape[2] - np.count_nonzero(np.isnan(series), axis=2)


def _digests(series: np.ndarray) -> list[int]:
    """Hash each row, by a multilinear hash of its 32-bit words."""
    size = math.prod(series.shape[1:])
    words = np.ascontiguousarray(series, np.float64).reshape(len(series), size).view(np.uint32)
    keys = np.random.default_rng(0).integers(2**64, size=2 * size, dtype=np.uint64)
    return np.einsum("ij,j->i", words, keys).tolist()
