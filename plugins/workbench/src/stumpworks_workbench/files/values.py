"""Small questions about the values of a column, and their text."""

from collections.abc import Sequence

import polars as pl

from stumpworks.toolkit import Threads
from stumpworks_workbench.files.names import find_columns

MARKERS = ("", "?", "NA", "N/A", "n/a", "<NA>", "#N/A", "NaN", "nan", "NULL", "null", r"\N")
# These may be real levels of a text column, but they are never numbers or dates.
NUMERIC_MARKERS = (*MARKERS, "na", "NAN", "-nan", "NaT", "None", "none", "Null", "missing", ".")
SHEET_ERRORS = ("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
_ROWS_WORTH_THREADS = 10_000


def threads_for(n_rows: int) -> Threads:
    """Return a pool for work on columns: of one thread, if they are short."""
    return Threads(pl.thread_pool_size() if n_rows >= _ROWS_WORTH_THREADS else 1)


def column_named(table: pl.DataFrame, name: str, file: object) -> pl.Series:
    """Return a column however its name is padded or cased, or raise with the file's name."""
    return table[:, find_columns(table.columns, [name], file)[0]]


def as_text(values: pl.Series) -> pl.Series:
    """Write any column as text, with no ".0" after a whole number."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.dt.to_string("iso") if values.dtype == pl.Duration else values.cast(pl.String)


def are_whole(numbers: pl.Series) -> bool:
    """Tell whether every number is an integer that 64 bits can hold."""
    floats = numbers.cast(pl.Float64)
    return bool(((floats == floats.floor()) & (floats.abs() < 2.0**63)).all())


def count_levels(values: pl.Series) -> int:
    """Count the different values that are not missing."""
    return values.n_unique() - values.has_nulls()


def are_abbreviations(levels: pl.Series) -> bool:
    """Tell whether levels are codes such as EU and APAC, among which NA is one more."""
    is_code = levels.str.contains(r"^[A-Z][A-Z\d&/_-]+$")
    return 2 * is_code.sum() >= len(levels) > 0 and "YES" not in levels


def plainly(levels: pl.Series) -> pl.Series:
    """Undo what programs do to a level: padding, typographic characters, and 10 as 10.0."""
    text = levels.str.strip_chars().str.normalize("NFC").str.replace(r"^(-?\d+)[.,]00?$", "${1}")
    return text.str.replace_many([*"\xa0\u202f\u2018\u2019\u201c\u201d"], [*"  ''\"\""])


def is_text(values: pl.Series) -> bool:
    """Tell whether a column has no type but text."""
    return isinstance(values.dtype, (pl.String, pl.Categorical, pl.Enum, pl.Time, pl.Null))


def is_opaque(values: pl.Series) -> bool:
    """Tell whether a column holds lists, records, bytes or objects, which no rule can test."""
    return isinstance(values.dtype, (pl.List, pl.Array, pl.Struct, pl.Binary, pl.Object))


def numbers_among(texts: Sequence[str]) -> list[float]:
    """Return those of some texts that are numbers."""
    return pl.Series(texts, dtype=pl.String).cast(pl.Float64, strict=False).drop_nulls().to_list()
