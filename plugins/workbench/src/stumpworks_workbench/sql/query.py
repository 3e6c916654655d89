"""A whole model as one SELECT."""

import datetime
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from stumpworks import DATA_TYPE_TABULAR, BaseExporter
from stumpworks_workbench.modelling.parts import answers_by_rule, estimator_of, is_tree
from stumpworks_workbench.sql.columns import Columns
from stumpworks_workbench.sql.dialect import ALIAS, Dialect
from stumpworks_workbench.sql.ensembles import ensemble_answers, ensemble_scores
from stumpworks_workbench.sql.splits import Splits
from stumpworks_workbench.sql.trees import tree_case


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
        ``upper``, or ``set``; a single tree adds ``leaf``, as ``apply`` numbers it.

    Raises
    ------
    ValueError
        If a stump or the calibration has no SQL form. The message names it.
    """
    estimator, spelling = estimator_of(model), Dialect(dialect)
    if not is_tree(model) and not hasattr(estimator, "trees_"):
        raise ValueError(f"{type(estimator).__name__} has no SQL form: it is no stumpworks model.")
    _refuse_other_data(estimator)
    keep, na = [keep] if isinstance(keep, str) else keep, np.array(na, object, ndmin=1).tolist()
    columns = Columns([*estimator.schema_.names, *(keep or ())], spelling, na)
    splits = Splits(estimator.schema_, columns)
    if is_tree(model):
        steps = [_tree_answers(model, splits)]
    else:
        scores = ensemble_scores(estimator, splits)
        steps = [scores, *ensemble_answers(model, list(map(spelling.column, scores)), spelling)]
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
    columns = [f"{sql} AS {dialect.identifier(name)}" for name, sql in named.items()]
    return "SELECT\n  " + ",\n  ".join(columns + kept) + f"\nFROM {source}"


def _tree_answers(model: Any, splits: Splits) -> dict[str, str]:
    case, rules = tree_case(estimator_of(model).root, splits), model.list_rules()
    answers = answers_by_rule(model, rules)
    if answers is None:
        raise ValueError(
            "This calibration has no SQL form, because its interval or set varies within a rule, "
            "or it has several targets. Calibrate by leaf, or export model.estimator_ "
            "(--prediction-only)."
        )
    leaves = [rule.leaf for rule in rules]
    return {
        name: case.filled(dict(zip(leaves, map(splits.dialect.literal, values), strict=True)))
        for name, values in (answers | {"leaf": leaves}).items()
    }


def _refuse_other_data(estimator: Any) -> None:
    if others := sorted(set(estimator.schema_.shapes) - {DATA_TYPE_TABULAR}):
        trees = getattr(estimator, "trees_", None) or [estimator.tree_]
        stumps = [s for tree in trees for s, kind in tree.stumps.values() if kind in others]
        names = sorted({type(getattr(stump, "transformer_", stump)).__name__ for stump in stumps})
        raise ValueError(
            f"The stump {estimator.base_stumps or 'axis'!r}{''.join(f' ({n})' for n in names)} has "
            f"no SQL form on {' and '.join(others)} data: SQL needs a model fitted on a table."
        )
