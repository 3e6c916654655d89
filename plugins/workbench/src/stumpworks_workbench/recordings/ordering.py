"""The rows of a long table, in order of recording and time."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from stumpworks_workbench.files.values import as_text, is_text, plainly
from stumpworks_workbench.recordings.layout import Layout
from stumpworks_workbench.recordings.stamps import as_ticks

# Working columns, with names that no table has.
ID, TICK, RECORDING = "\0id", "\0tick", "\0recording"
_SECONDS_A_DAY = 86400
_MOST_CLASHES, _FEW_CLASHES = 0.1, 2


def with_keys(table: pl.DataFrame, layout: Layout) -> tuple[pl.DataFrame, float]:
    """Add each row's id and exact stamp. Return also the time that those stamps count as 1."""
    table = table.with_columns(recording_ids(table, layout))
    if layout.time is None:
        return table.with_columns(
            pl.int_range(pl.len()).over(ID).alias(TICK)
        ), layout.interval or 1.0
    ticks, scale = as_ticks(table[layout.time], layout.unit)
    table = table.with_columns(ticks.alias(TICK))
    if table[layout.time].dtype in (pl.Time, pl.Duration):
        table = table.with_columns(_past_midnight(round(_SECONDS_A_DAY / scale)))
    return table, scale


def recording_ids(table: pl.DataFrame, layout: Layout) -> pl.Series:
    """Return each row's recording as text, and refuse a row that has none."""
    if layout.series is None:
        return pl.repeat("1", len(table), eager=True).alias(ID)
    ids = _read_ids(table[layout.series])
    return (_read_ids(table[layout.within]) + "/" + ids if layout.within else ids).alias(ID)


def _past_midnight(day: int) -> pl.Expr:
    """Add a day at each midnight, if nothing else makes a recording's clock go back."""
    change = pl.col(TICK).forward_fill().diff().fill_null(0)
    is_midnight = change < -day // 2
    is_clock = ((change >= 0) | is_midnight).all() & (pl.col(TICK).max() < day)
    return pl.col(TICK) + (is_midnight.cum_sum().cast(pl.Int64) * day * is_clock).over(ID)


def _read_ids(column: pl.Series) -> pl.Series:
    ids = as_text(column)
    if is_text(column) and not (distinct := ids.unique()).equals(plain := plainly(distinct)):
        ids = ids.replace_strict(distinct, plain)
    if n_blank := ids.null_count() + (ids == "").sum():
        raise ValueError(
            f"{n_blank:,} row(s) have no {column.name!r}, so they are in no recording. Fill the "
            "column in every row."
        )
    return ids


def in_order(table: pl.DataFrame) -> pl.DataFrame:
    """Sort keyed rows, and number their recordings as they first appear."""
    lengths, ids = table[ID].rle().struct.unnest()
    codes = ids.cast(pl.Enum(ids.unique(maintain_order=True))).to_physical().cast(pl.Int32)
    table = table.with_columns(pl.Series(RECORDING, np.repeat(codes, lengths)))
    goes_back = (pl.col(TICK) < pl.col(TICK).shift()) & (pl.col(RECORDING).diff() == 0)
    if (
        codes.is_sorted()
        and not table[TICK].has_nulls()
        and not table.select(goes_back.any()).item()
    ):
        return table
    return table.sort(RECORDING, TICK, nulls_last=True, maintain_order=True)


def order_of_ids(ids: np.ndarray) -> np.ndarray:
    """Return the stable order that sorts ids: by their values, if all are numbers."""
    texts = pl.Series(ids.tolist(), dtype=pl.String)
    numbers = texts.cast(pl.Float64, strict=False)
    return np.lexsort([texts.rank("dense"), *([] if numbers.has_nulls() else [numbers])])


def merge_repeats(
    ticks: np.ndarray, values: np.ndarray, name: str, time: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each stamp of a recording, and the (channels, stamps) means.

    Many stamps with different values are no accident, and are refused.
    """
    firsts = np.flatnonzero(np.append(True, ticks[1:] != ticks[:-1]))
    if len(firsts) == len(ticks):
        return firsts, values
    low, high = (end.reduceat(values, firsts, axis=1) for end in (np.fmin, np.fmax))
    n_clashes = (np.diff(firsts, append=len(ticks)) - 1) @ (low < high).any(axis=0)
    if n_clashes > _FEW_CLASHES + _MOST_CLASHES * len(ticks):
        raise ValueError(
            f"In recording {name!r}, {n_clashes:,} of {len(ticks):,} rows repeat a {time!r} "
            "with other readings. If several recordings share that id, name a column that tells "
            "them apart with --series. If each row holds one sensor, give each sensor a column. "
            "If the clock is coarser than the sampling, take the file's order with --no-time."
        )
    counts = np.add.reduceat(~np.isnan(values), firsts, axis=1, dtype=np.intp)
    means = np.add.reduceat(np.nan_to_num(values), firsts, axis=1) / np.maximum(counts, 1)
    return firsts, np.where(low < high, means, low)


def spread_values(
    table: pl.DataFrame, static: Sequence[str], others: Sequence[str]
) -> pl.DataFrame:
    """Fill each recording's static columns, and the others if it has them in one row only."""
    for name in dict.fromkeys([*static, *others]):
        if not table[name].has_nulls():
            continue
        if name in static or table[RECORDING].filter(table[name].is_not_null()).is_unique().all():
            column = pl.nth(table.get_column_index(name))
            table = table.with_columns(column.forward_fill().backward_fill().over(RECORDING))
    return table


def varying_columns(table: pl.DataFrame, names: Sequence[str]) -> list[str]:
    """Return those columns of ordered rows that have two values within some recording."""

    def varies(rows: pl.DataFrame, name: str) -> bool:
        rows = pl.DataFrame([rows[RECORDING], rows[name]]).drop_nulls()
        changes = rows[name].ne(rows[name].shift()) & rows[RECORDING].eq(rows[RECORDING].shift())
        return bool(changes.any())

    return [name for name in names if varies(table.head(100), name) or varies(table, name)]


def commonest(
    column: pl.Series, starts: np.ndarray, stops: np.ndarray, skip_nulls: bool
) -> pl.Series:
    """Return the commonest value of each stretch of rows; of equals, that nearest to its middle."""
    low, high = int(starts.min()), int(stops.max())
    column, starts, stops = column[low:high], starts - low, stops - low
    runs, rows = column.rle_id().to_numpy(), starts.copy()
    if (mixed := np.flatnonzero(runs[starts] != runs[stops - 1])).size:
        codes = as_text(column).rank("dense").fill_null(0).to_numpy()
    for k in mixed.tolist():
        part = codes[starts[k] : stops[k]]
        _, kinds, counts = np.unique(part, return_inverse=True, return_counts=True)
        votes = counts[kinds] * (part > 0 if skip_nulls else 1)
        best = np.flatnonzero(votes == votes.max())
        rows[k] += best[np.abs(best - len(part) // 2).argmin()]
    return column.gather(rows)
