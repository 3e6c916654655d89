"""Running a feature's SQL in SQLite, which comes with Python."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any

import numpy as np
import sqlglot
from sqlglot import exp

from stumpworks.data.column import Column
from stumpworks.testing.check import CheckFailedError, require

_DATE_PARTS: dict[str, Any] = {
    "HOUR": attrgetter("hour"),
    "ISODOW": datetime.isoweekday,
    "DAY": attrgetter("day"),
    "MONTH": attrgetter("month"),
}


def evaluate_sql(formula: str, X: np.ndarray, columns: tuple[Column, ...]) -> np.ndarray:
    """Return a formula's value for each row of an encoded table. Column j is called ``xj``."""
    has_dates = {f"x{j}": column.has_dates for j, column in enumerate(columns)}

    def without_extract(part: Any) -> Any:
        if not isinstance(part, exp.Extract):
            return part
        field, source = part.name.upper(), part.expression
        require(
            field in _DATE_PARTS and isinstance(source, exp.Column),
            f"EXTRACT takes one of {', '.join(_DATE_PARTS)} from a column; got {formula}.",
        )
        per_second = 1e6 if has_dates.get(source.name) else 1
        arguments = [exp.convert(field), source.copy(), exp.convert(per_second)]
        return exp.Anonymous(this="part_of_date", expressions=arguments)

    with closing(sqlite3.connect(":memory:")) as database:
        database.create_function("part_of_date", 3, _part_of_date)
        try:
            parsed = exp.paren(sqlglot.parse_one(formula)).transform(without_extract)
            used = sorted({column.name for column in parsed.find_all(exp.Column)} & set(has_dates))
            row = ", ".join(["1", *(f"? AS {name}" for name in used)])
            text = parsed.sql("sqlite", unsupported_level=sqlglot.ErrorLevel.RAISE)
            query = f"SELECT {text} FROM (SELECT {row})"
            table = X[:, [int(name[1:]) for name in used]].tolist()  # SQLite takes NaN as NULL.
            return np.array([database.execute(query, each).fetchone()[0] for each in table], float)
        except (sqlglot.errors.SqlglotError, sqlite3.Error, ValueError) as error:
            raise CheckFailedError(
                f"The SQL {formula} does not run: {str(error).splitlines()[0]}. Write one numeric "
                "expression in standard SQL, or return None."
            ) from error


def _part_of_date(field: str, value: float | None, per_second: float) -> int | None:
    if value is None:
        return None
    return _DATE_PARTS[field](datetime(1970, 1, 1) + timedelta(seconds=value // per_second))
