"""Finding a column that identifies entities of several rows each, such as customers."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from stumpworks.toolkit import SamplingUnits
from stumpworks_workbench.files.values import column_named, count_levels

_NOUNS = (
    "account", "animal", "applicant", "borrower", "client", "cust", "customer", "device",
    "employee", "entity", "household", "individual", "member", "participant", "patient", "person",
    "recording", "respondent", "session", "student", "subject", "user",
)  # fmt: skip
IDENTIFIERS = ["id", *_NOUNS, *(f"{noun}_id" for noun in _NOUNS)]
_NOUN = re.compile(rf"(?i)({'|'.join(_NOUNS)})[\W_]?(id|no|nr|num|number|code|key|name)?")
_EQUIPMENT = re.compile(r"(?i)(machine|motor|engine|pump|bearing|sensor|unit|serial)[\W_]?(no|nr)?")
_ID = re.compile(r"(?i:(.*[\W_])?(id|uuid|guid|identifier))|.*[a-z]I[dD]")
_CALENDAR = re.compile(r"(?i)(.*[\W_])?(year|month|week|day|hour|yr|mnth|hr)([\W_].*)?")
_LEAST_REPEATED_SHARE = 0.05
# The fewest values of an identifier: by its name, in runs of rows, and by its rows' likeness.
_FEWEST_NAMED, _FEWEST_IN_RUNS, _FEWEST_ALIKE, _MANY = 5, 8, 30, 100
_USUAL_COUNTS = 10  # In multiples of the median code's rows.
_MOST_ROWS, _MOST_COLUMNS = 100_000, 50


def refuse_entities(
    columns: pl.DataFrame, target: pl.Series | None = None, of_recordings: bool = False
) -> None:
    """Raise if a column is named like an identifier and repeats or, given a target, acts like one.

    The rows of one entity are not independent, so a guarantee that counted them would be false.
    Rows ``of_recordings`` are few, so their entities need less evidence.
    """
    for column in columns:
        reason = _by_name(column) or (target is not None and _acts(column, columns, target))
        if reason := reason or (
            of_recordings and target is not None and _is_source(column, target)
        ):
            raise ValueError(
                f"The column {column.name!r} {reason}, and has {count_levels(column):,} "
                f"values in {len(column):,} rows. Pass --entity {column.name!r} to keep each "
                "one's rows together, so that the guarantee holds for a new one. If the rows are "
                "independent, pass --no-entity."
            )


def refuse_repeated_identifiers(columns: pl.DataFrame, X: Any, y: Any) -> None:
    """Raise if any of these `IDENTIFIERS` repeats, other than in copies of a row."""
    if any(column.n_unique() < len(column) for column in columns):
        refuse_entities(columns[different_rows(X, y)])


def different_rows(X: Any, y: Any) -> np.ndarray:
    """Return one of each row's copies, which would make any column seem to repeat."""
    return SamplingUnits.read(X, y).one_row_each(np.arange(len(y)), seed=0)


def entities_in(copied: pl.DataFrame, name: str, path: Path) -> pl.Series:
    """Return a copied column, in which a blank cell is no entity's."""
    cells = column_named(copied, name, path).cast(pl.String).str.strip_chars()
    return cells.replace("", None)


def _by_name(column: pl.Series) -> str | None:
    fewest = _FEWEST_NAMED if _NOUN.fullmatch(column.name) else 2 * _FEWEST_NAMED
    if not (_NOUN.fullmatch(column.name) or _ID.fullmatch(column.name)):
        return None
    count = count_levels(column)
    repeats = column.count() - count > _LEAST_REPEATED_SHARE * len(column)
    return "is named like an identifier" if repeats and count >= fewest else None


def _is_source(column: pl.Series, target: pl.Series) -> str | None:
    """Look for the machines that recordings come from: codes, or names that fix the target."""
    count = count_levels(column)
    if not _FEWEST_NAMED <= count < column.count():
        return None
    if _EQUIPMENT.fullmatch(column.name):
        return "is named like an identifier"
    if column.dtype not in (pl.String, pl.Categorical):
        return None
    n_pairs = pl.DataFrame({"value": column, "target": target}).drop_nulls().n_unique()
    is_code = column.cast(pl.String).str.contains(r"\d").all()
    return "acts like an identifier" if is_code or target.n_unique() < count == n_pairs else None


def _acts(column: pl.Series, columns: pl.DataFrame, target: pl.Series) -> str | None:
    """Look for codes whose rows have alike targets, and which no order of the codes explains."""
    column, is_text = column[:_MOST_ROWS], not column.dtype.is_numeric()
    count = count_levels(column) if _may_be_codes(column) else 0
    if not _FEWEST_IN_RUNS <= count <= column.count() / 1.5 or _CALENDAR.fullmatch(column.name):
        return None
    codes = column.rank("dense").fill_null(0).to_numpy().astype(np.intp)
    if not _is_clustered(target, codes):
        return None
    others = [other for other in columns[:, :_MOST_COLUMNS] if other.name != column.name]
    has_traits = any(_is_clustered(other, codes) for other in others)
    is_in_runs = np.count_nonzero(np.diff(codes)) < 1.1 * count
    is_even = np.ptp(np.bincount(codes)[1:]) == 0
    is_word = is_text and not column.cast(pl.String).str.contains(r"\d").all()
    if count >= _FEWEST_ALIKE and not is_word:
        is_entity = has_traits or is_in_runs or is_even or count >= _MANY
    else:  # Towns and kinds of product have effects of their own too.
        is_entity = has_traits and (count >= _MANY or (is_in_runs and not is_word))
    return "acts like an identifier, since its rows are alike" if is_entity else None


def _may_be_codes(column: pl.Series) -> bool:
    if column.dtype.is_float():
        return bool((column == column.floor()).all())
    return column.dtype.is_integer() or column.dtype in (pl.String, pl.Categorical)


def _is_clustered(values: pl.Series, codes: np.ndarray) -> bool:
    """Tell whether rows of one code are far more alike than rows of neighbouring codes.

    Those, in turn, must be no more alike than any two rows, or else the code is a quantity.
    """
    is_ordered = values.dtype.is_numeric() or values.dtype.is_temporal()
    ranks = values[:_MOST_ROWS].rank("average" if is_ordered else "dense").to_numpy()
    rows = np.flatnonzero((codes > 0) & ~np.isnan(ranks))
    rng = np.random.default_rng(0)
    rows = rng.permutation(rows)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    rows = rows[_is_within_usual_count(codes[rows])]
    ranks, codes = ranks[rows].astype(float), codes[rows]
    sizes = np.bincount(codes)
    starts, has_next = np.cumsum(sizes) - sizes, np.append(sizes[1:], 0)[codes] > 0
    following = codes[has_next] + 1
    is_pair = np.flatnonzero(np.diff(codes) == 0)
    if len(is_pair) < _FEWEST_ALIKE or not len(following):
        return False

    def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first - second) ** 2 if is_ordered else 1.0 * (first != second)

    within = distances(ranks[is_pair], ranks[is_pair + 1])
    beside = distances(ranks[has_next], ranks[starts[following] + rng.integers(sizes[following])])
    anywhere = distances(ranks, rng.permutation(ranks))
    noise = anywhere.std() * np.sqrt(2 / len(within))
    is_alike = within.mean() < min(0.85 * beside.mean(), anywhere.mean() - 4 * noise)
    # The mean over few codes is noisy.
    return bool(is_alike and beside.mean() > (0.95 - 2 / np.sqrt(len(sizes))) * anywhere.mean())


def _is_within_usual_count(codes: np.ndarray) -> np.ndarray:
    """Mark the first rows of each sorted code, so that a common one, such as 0, cannot decide."""
    sizes = np.unique(codes, return_counts=True)[1]
    places = np.arange(len(codes)) - codes.searchsorted(codes)
    return places < _USUAL_COUNTS * np.median(sizes if len(sizes) else 0)
