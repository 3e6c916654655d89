"""A whole model as one SELECT."""

import datetime
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from stumpworks import BaseExporter
from stumpworks_workbench.description.models import describe_model
from stumpworks_workbench.sql.columns import Columns
from stumpworks_workbench.sql.dialect import ALIAS, Dialect
from stumpworks_workbench.sql.expressions import SqlWriter


def to_sql(
    model: Any,
    table: str = "t",
    dialect: str = "duckdb",
    *,
    keep: Sequence[str] | None = None,
    na: Sequence[str | float | datetime.date] = (),
) -> str:
    """Write a model as a query that gives what ``predict`` gives, for every row of a table.

    Parameters
    ----------
    model : fitted tree or ensemble, calibrated or not
        It must have been fitted on a table.
    table : str
        The table or view that has the model's columns. It may be qualified: ``"sales.orders"``.
    dialect : {"duckdb", "sqlite", "postgres", "spark"}
        The database.
    keep : sequence of str, optional
        The table's columns to select after the answers. By default, all of them.
    na : sequence of str, numbers or dates
        Markers of a missing value, such as ``[-999, "unknown", "9999-12-31"]``. Each applies to
        every column that could hold it. ``stumpworks export`` passes those of ``fit --na``.

    Returns
    -------
    str
        A SELECT whose first column is ``prediction``. A calibrated model adds ``lower`` and
        ``upper``, or ``set``; a single tree adds ``leaf``, as ``apply`` numbers it. A
        classifier adds its probabilities, and any ``decision``.

    Raises
    ------
    ValueError
        If a stump or the calibration has no SQL form. The message names it.
    """
    spelling, description = Dialect(dialect), describe_model(model, "SQL")
    keep = [keep] if isinstance(keep, str) else keep
    names = [column.name for column in description.columns]
    columns = Columns([*names, *(keep or ())], spelling, na)
    writer = SqlWriter(description.columns, columns)
    steps = [
        {name: writer.write(expression) for name, expression in step.items()}
        for step in (*description.steps, description.outputs)
    ]
    source, everything = f"{spelling.table(table)} AS {ALIAS}{columns.join}", [f"{ALIAS}.*"]
    for step in steps[:-1]:
        source = f"(\n{_select(step, everything, source, spelling)}{spelling.fence}\n) AS {ALIAS}"
    kept = everything if keep is None else list(map(columns.reference, keep))
    return _select(steps[-1], kept, source, spelling)


@dataclass
class SqlExporter(BaseExporter):
    """Writes `to_sql`, whose parameters it takes."""

    table: str = "t"
    dialect: str = "duckdb"
    keep: Sequence[str] | None = None
    na: Sequence[str | float | datetime.date] = ()

    def export(self, model: Any) -> str:
        """Return the query."""
        return to_sql(model, self.table, self.dialect, keep=self.keep, na=self.na) + "\n"

    def run(self, content: str, table: Mapping[str, Sequence[Any]]) -> dict[str, Any] | None:
        """Run a query for SQLite in memory. Other dialects need their database."""
        dialect = Dialect(self.dialect)
        if dialect.name != "sqlite":
            return None
        name, columns = dialect.table(self.table), ", ".join(map(dialect.identifier, table))
        rows = [
            [str(x) if isinstance(x, datetime.date | datetime.timedelta) else x for x in row]
            for row in zip(*table.values(), strict=True)
        ]
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute(f"CREATE TABLE {name} ({columns})")
            database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(table))})", rows)
            cursor = database.execute(content)
            results = zip(cursor.description, zip(*cursor, strict=True), strict=True)
            return {heading[0]: values for heading, values in results}


def _select(named: dict[str, str], kept: list[str], source: str, dialect: Dialect) -> str:
    columns = [f"{sql} AS {dialect.alias(name)}" for name, sql in named.items()]
    return "SELECT\n  " + ",\n  ".join(columns + kept) + f"\nFROM {source}"
