"""What the user says about a file, where the file cannot say it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """The commands' options of the same names. None leaves a choice to the file."""

    na: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    encoding: str = "utf-8"
    reader: str | None = None
    sheet: str | None = None
    header: bool | None = None
    last_year: int | None = None
    allow_empty: tuple[str, ...] = ()


@dataclass(frozen=True)
class SeriesOptions:
    """The options of the same names, on how a table holds recordings."""

    series: str | None = None
    time: str | None = None
    no_time: bool = False
    window: int | None = None
    step: int | None = None
