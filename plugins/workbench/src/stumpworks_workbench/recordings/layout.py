"""How a table holds its recordings. A saved model remembers it."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

from stumpworks.toolkit import check_number

MAX_STEPS = 2**22


@dataclass(frozen=True)
class Layout:
    """The roles of a table's columns, the sampling interval, and the windows.

    Attributes
    ----------
    series, time : str or None
        The columns of the recordings' ids and of the time stamps.
    window, step : int or None
        The time steps in a window, and from one window's start to the next.
    channels, static : tuple of str
        The names of the channels, and the columns that describe a whole recording.
    interval : float or None
        The time from one step to the next: in seconds, or as the stamps count if they have no unit.
    unit : float or None
        The seconds that the stamps count as 1, if that is known.
    columns : tuple of tuple
        In a wide table, each channel's columns in order of time; None where one lacks a step.
    within : str or None
        The column of entities, if the recordings' ids start again for each.
    """

    series: str | None = None
    time: str | None = None
    window: int | None = None
    step: int | None = None
    channels: tuple[str, ...] = ()
    static: tuple[str, ...] = ()
    interval: float | None = None
    unit: float | None = None
    columns: tuple[tuple[str | None, ...], ...] = ()
    within: str | None = None

    def __post_init__(self) -> None:
        if self.window is not None:
            check_number("window", self.window, 2, MAX_STEPS, whole=True)
        if self.step is not None:
            check_number("step", self.step, 1, whole=True)
            if self.window is None:
                raise ValueError("--step moves a window, so it needs --window.")
        if self.series is not None and self.series == self.time:
            raise ValueError(f"{self.series!r} cannot be both the recording's id and the time.")

    @property
    def seconds(self) -> float | None:
        """The sampling interval, if it is known in seconds."""
        return self.interval if self.unit else None

    @property
    def ids(self) -> list[str]:
        """The columns that tell the recordings apart."""
        return [name for name in (self.series, self.within) if name is not None]

    @property
    def unit_of_windows(self) -> str | None:
        """The column by which windows stay together, if there are any."""
        return (self.within or self.series) if self.window else None

    @property
    def measured(self) -> list[str]:
        """The columns that hold the series' values."""
        wide = [name for names in self.columns for name in names if name is not None]
        return wide or list(self.channels)

    def as_long(self) -> Self:
        """Return the layout of the same recordings with a row for each time step."""
        names = self.channels or tuple(f"channel {k}" for k in range(len(self.columns)))
        return replace(self, channels=names, columns=())

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild a layout from its fields as JSON has them, and raise if they are unsound."""
        lists: dict[str, Any] = {name: tuple(state[name]) for name in ("channels", "static")}
        lists["columns"] = tuple(map(tuple, state["columns"]))
        layout = cls(**state | lists)
        names = [*layout.measured, *layout.channels, *layout.static]
        numbers = [each for each in (layout.interval, layout.unit) if each is not None]
        if (
            not layout.measured
            or not all(isinstance(name, str) for name in names)
            or not all(isinstance(name, str | None) for name in (*layout.ids, layout.time))
            or not all(0 < number < math.inf for number in numbers)
            or len(set(map(len, layout.columns))) > 1
        ):
            raise ValueError("the layout of its recordings is unsound")
        return layout
