"""The column that puts a table's rows in order of time."""

from contextlib import suppress

import polars as pl

_FEWEST_TIMES = 5
_DATES = (pl.Date, pl.Datetime)


def find_sorted_dates(columns: pl.DataFrame) -> pl.Series | None:
    """Return the first column of dates by which the rows are sorted, either way round.

    A missing date is taken from the row before.
    """
    for column in columns:
        if column.dtype in _DATES and column.count() > len(column) / 2:
            dates = column.fill_null(strategy="forward").fill_null(strategy="backward")
            if _is_monotonic(dates) and dates.n_unique() >= _FEWEST_TIMES:
                return dates
    return None


def with_dates(dropped: pl.DataFrame) -> pl.DataFrame:
    """Type the columns of text that hold dates. The reader leaves dropped columns as text."""
    for column in dropped:
        if column.dtype == pl.String:
            with suppress(pl.exceptions.PolarsError):
                column.drop_nulls().head(1).str.to_datetime()  # Other text fails slowly.
                dropped = dropped.with_columns(column.str.to_datetime())
    return dropped


def _is_monotonic(values: pl.Series) -> bool:
    values = values.drop_nulls()
    return values.is_sorted() or values.is_sorted(descending=True)
