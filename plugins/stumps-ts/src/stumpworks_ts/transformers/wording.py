"""The user's terms for a feature: channels' names, times, frequencies and recordings."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from stumpworks.toolkit import SeriesFormat, check_number

_MOST_LISTED = 3


@dataclass(frozen=True)
class Wording:
    """What a rule says of its series. Whatever is unknown is counted from 0 instead.

    Attributes
    ----------
    series : SeriesFormat
        The channels' names and the sampling interval.
    origins : dict
        For each training row that the rule cites, its recording's id and its start in it.
    """

    series: SeriesFormat = field(default_factory=SeriesFormat)
    origins: dict[int, tuple[str, float]] = field(default_factory=dict)

    @classmethod
    def learn(cls, series: SeriesFormat, X: np.ndarray, cited: Iterable[int]) -> Self:
        """Keep the format, and the origins of only the cited rows."""
        origins = {row: (at.id, at.start) for row in cited if (at := series.origin(X[row]))}
        return cls(SeriesFormat(series.channels, series.interval), origins)

    def get_state(self) -> dict[str, Any]:
        """Return what is known."""
        state = {
            "channels": list(self.series.channels),
            "sampling_interval": self.series.interval,
            "recordings": [[row, *origin] for row, origin in self.origins.items()],
        }
        return {name: value for name, value in state.items() if value}

    @classmethod
    def from_state(cls, state: dict[str, Any], n_channels: int) -> Self:
        """Check and restore what `get_state` returned."""
        channels = tuple(map(str, state.get("channels", ())))
        origins = {
            row: (str(name), float(check_number("A start", start, -1e300, 1e300)))
            for row, name, start in state.get("recordings", ())
        }
        series = SeriesFormat(channels, state.get("sampling_interval"))
        return cls(series.check(n_channels), origins)

    def channels(self, count: int) -> str:
        """Name all the channels."""
        if names := self.series.channels:
            return " & ".join(names) if count <= _MOST_LISTED else f"all {count} channels"
        return "channel 0" if count == 1 else f"channels 0..{count - 1}"

    def size(self, n_values: int, dilation: int = 1) -> str:
        """Word the length of a pattern."""
        if self.series.interval:
            return f"{n_values} values over {self.series.format_time((n_values - 1) * dilation)}"
        return f"length {n_values}" + (f", dilation {dilation}" if dilation > 1 else "")

    def band(self, low: int, high: int, n_samples: int) -> str:
        """Word the waves that repeat ``low`` to ``high`` times in so many samples."""
        if not self.series.interval:
            return f"{low} cycle(s)" if low == high else f"{low}..{high} cycles"
        unit, step = self.series.time_unit
        digits = max(3, len(str(high)) + 1)  # Enough to tell neighbours apart.
        ends = (float(f"{k / (n_samples * step):.{digits}g}") for k in sorted({low, high}))
        listed = "-".join(np.format_float_positional(end, trim="0") for end in ends)
        return f"{listed} {'Hz' if unit == 's' else f'cycles per {unit}'}"

    def place(self, row: int, first: int, last: int) -> str:
        """Cite a stretch of a training row."""
        name, start = self.origins.get(row, (None, 0.0))
        source = f"row {row}" if name is None else f"recording {name}"
        return f"{source} at {self.series.format_time(first, last, start=start)}"

    def source(self, row: int) -> str:
        """Cite a whole training row."""
        if row not in self.origins:
            return f"row {row}"
        name, start = self.origins[row]
        since = f" from {self.series.format_time(0, start=start)}" if start else ""
        return f"recording {name}{since}"
