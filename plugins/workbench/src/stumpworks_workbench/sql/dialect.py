"""Names and values as each database needs them, so that none is rounded or run as code."""

import datetime
import math
from decimal import Decimal
from typing import Any

import sqlglot
from sqlglot import exp

from stumpworks_workbench.description.inputs import to_microseconds

DIALECTS = ("duckdb", "sqlite", "postgres", "spark")
ALIAS = "t"

# SQLite has dates as ISO text, and would round their fractions of a second.
_WITHOUT_FRACTION = "SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 20), '.0123456789')"
# Spark's TIMESTAMP has a zone. Its other types would get the session's if they were cast to it.
_SPARK_EPOCH = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
_SPARK_MICROSECONDS = (
    "CASE TYPEOF({0}) WHEN 'timestamp' THEN UNIX_MICROS(CAST({0} AS TIMESTAMP)) ELSE "
    f"CAST(CAST(CAST({{0}} AS TIMESTAMP_NTZ) - {_SPARK_EPOCH} AS DECIMAL(19, 6)) * 1000000 "
    "AS BIGINT) END"
)
# Microseconds since 1970, exactly, and in any session.
_MICROSECONDS = {
    "duckdb": "EPOCH_US({0})",
    "postgres": "(EXTRACT(EPOCH FROM {0}) * 1000000)",
    "spark": _SPARK_MICROSECONDS,
    "sqlite": f"(STRFTIME('%s', {_WITHOUT_FRACTION}) "
    "* 1000000 + CASE SUBSTR({0}, 20, 1) WHEN '.' "
    "THEN CAST(ROUND(CAST(SUBSTR({0}, 20) AS REAL) * 1000000) AS INTEGER) ELSE 0 END)",
}
# The time in UTC of a date, and of a count of seconds since 1970.
_MOMENTS = {
    "duckdb": (
        "MAKE_TIMESTAMP(EPOCH_US({0}))",
        "MAKE_TIMESTAMP(CAST(FLOOR({0}) AS BIGINT) * 1000000)",
    ),
    "postgres": (
        "TO_TIMESTAMP(FLOOR(EXTRACT(EPOCH FROM {0}))) AT TIME ZONE 'UTC'",
        "TO_TIMESTAMP(FLOOR({0})) AT TIME ZONE 'UTC'",
    ),
    "spark": (
        f"{_SPARK_EPOCH} + {_SPARK_MICROSECONDS} * INTERVAL '0.000001' SECOND",
        f"{_SPARK_EPOCH} + FLOOR({{0}}) * INTERVAL '1' SECOND",
    ),
    "sqlite": (_WITHOUT_FRACTION, "FLOOR({0}), 'unixepoch'"),
}
_SQLITE_FIELDS = {"HOUR": "%H", "ISODOW": "%w", "DAY": "%d", "MONTH": "%m"}
# PostgreSQL has no cast to a double that a boolean and a number both allow, except from text.
_POSTGRES_NUMBER = (
    "CASE CAST(PG_TYPEOF({0}) AS TEXT) WHEN 'boolean' THEN CAST({0} AS INTEGER) "
    "WHEN 'real' THEN CAST(CAST({0} AS TEXT) AS REAL) "
    "ELSE CAST(CAST({0} AS TEXT) AS DOUBLE PRECISION) END"
)
_POSTGRES_NAME_BYTES = 63
# Databases refuse an expression 1,000 deep, and Spark runs out of stack far sooner.
_LONGEST_SUM, _LONGEST_CHAIN = 600, 32


class Dialect:
    """The spelling of one database.

    Attributes
    ----------
    nan : str or None
        Its NaN, which is greater than any number; None if it has none.
    """

    def __init__(self, name: str) -> None:
        self.name = {"postgresql": "postgres"}.get(name.lower(), name.lower())
        if self.name not in DIALECTS:
            raise ValueError(f"The dialect must be one of {', '.join(DIALECTS)}; got {name!r}.")
        self._generator = sqlglot.Dialect.get_or_raise(self.name).generator(
            unsupported_level=sqlglot.ErrorLevel.RAISE
        )
        self._double_type = self.write(exp.DataType.build("DOUBLE"))
        self.nan = None if self.name == "sqlite" else self.as_double("'NaN'")

    def write(self, expression: Any) -> str:
        """Write a sqlglot expression."""
        return self._generator.generate(expression)

    def identifier(self, name: str) -> str:
        """Quote a name."""
        return self.write(exp.to_identifier(_without_nul(name), quoted=True))

    def alias(self, name: str) -> str:
        """Name a column of the result. Spark would replace ${name} there, and has no escape."""
        return self.identifier(name.replace("${", "$ {") if self.name == "spark" else name)

    def name_key(self, name: str) -> str:
        """Return as much of a column's name as the database goes by."""
        if self.name == "postgres":
            return name.encode()[:_POSTGRES_NAME_BYTES].decode(errors="ignore")
        return name.lower()

    def table(self, name: str) -> str:
        """Write ``orders`` or ``sales.orders`` as it is, and quote any other text as one name."""
        try:
            table = exp.to_table(name, dialect=self.name)
        except sqlglot.errors.SqlglotError:
            return self._qualified(self.identifier(name))
        is_name = all(isinstance(part, exp.Identifier) for part in table.parts)
        if not is_name or name != ".".join(map(self.write, table.parts)):
            return self._qualified(self.identifier(name))
        # Quoted, in case it is a keyword, and so in the case that the database would give it.
        parts = [
            p.name if p.args["quoted"] or self.name != "postgres" else p.name.lower()
            for p in table.parts
        ]
        return self._qualified(".".join(map(self.identifier, parts)))

    def column(self, name: str) -> str:
        """Refer to a column. Unqualified, SQLite would take an absent one for a string."""
        return self._qualified(f"{ALIAS}.{self.identifier(name)}")

    def literal(self, value: Any) -> str:
        """Write a label, a level or a number."""
        if isinstance(value, float):
            return self.double(value)
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, int):
            return str(value)
        text = self.write(exp.Literal.string(_without_nul(str(value))))
        # Spark replaces ${name} anywhere in a query, and afterwards joins adjacent strings.
        return text.replace("${", "$' '{") if self.name == "spark" else text

    def time(self, value: datetime.date | datetime.timedelta) -> str:
        """Write a date, a moment or a duration, to compare with `microseconds`."""
        return f"{to_microseconds(value)} /* {value} */"

    def double(self, value: float) -> str:
        """Write a float so that the database reads back the very same one."""
        if math.isinf(value):
            sign = "-" if value < 0 else ""
            return f"{sign}9e999" if self.name == "sqlite" else self.as_double(f"'{sign}Infinity'")
        text = repr(value).removesuffix(".0")
        # SQLite may round to the wrong float when the digits lie nearly halfway between two.
        if self.name == "sqlite" and abs(Decimal(text) - Decimal(value)) > 0.48 * math.ulp(value):
            text = f"{value:.18e}"
        if self.name == "postgres":
            return self.as_double(text)
        return text if "e" in text else f"{text}e0"  # Without an exponent it is a decimal.

    def as_double(self, sql: str) -> str:
        """Cast to a double."""
        return f"CAST({sql} AS {self._double_type})"

    def as_number(self, sql: str) -> str:
        """Turn a number or a boolean into a number."""
        if self.name == "sqlite":
            return sql
        return _POSTGRES_NUMBER.format(sql) if self.name == "postgres" else self.as_double(sql)

    def as_clock_time(self, sql: str) -> str:
        """Take a time as the session shows it, in case it was stored in a type that has a zone."""
        if self.name == "sqlite":
            return sql
        return f"CAST({sql} AS {'TIMESTAMP_NTZ' if self.name == 'spark' else 'TIMESTAMP'})"

    def as_text(self, sql: str) -> str:
        """Cast to text."""
        return f"CAST({sql} AS {'STRING' if self.name == 'spark' else 'TEXT'})"

    def microseconds(self, sql: str) -> str:
        """Turn a date, a moment or a duration into its microseconds."""
        return _MICROSECONDS[self.name].format(sql)

    def date_part(self, field: str, sql: str, is_seconds: bool) -> str:
        """Extract HOUR, ISODOW, DAY or MONTH from a date, or from seconds since 1970."""
        moment = _MOMENTS[self.name][is_seconds].format(sql)
        if self.name == "sqlite":
            number = f"CAST(STRFTIME('{_SQLITE_FIELDS[field]}', {moment}) AS INTEGER)"
            return f"(({number} + 6) % 7 + 1)" if field == "ISODOW" else number
        field = "DAYOFWEEK_ISO" if (self.name, field) == ("spark", "ISODOW") else field
        return f"EXTRACT({field} FROM {moment})"

    def comparable(self, sql: str, bound: Any) -> tuple[str, str]:
        """Return a column and a threshold in forms that compare exactly."""
        if isinstance(bound, Decimal):  # The column holds integers too large for a double.
            return sql, str(math.floor(bound))
        if isinstance(bound, datetime.date | datetime.timedelta):
            return self.microseconds(sql), self.time(bound)
        return sql, self.double(float(bound))

    def sum(self, terms: list[str]) -> str:
        """Add doubles from left to right."""
        if self.name == "spark" and len(terms) > _LONGEST_CHAIN:
            first, others = self.as_double(terms[0]), ", ".join(terms[1:])
            return f"AGGREGATE(ARRAY({others}), {first}, (total, term) -> total + term)"
        return " + ".join(f"({' + '.join(run)})" for run in _runs(terms, _LONGEST_SUM))

    def concatenate(self, texts: list[str]) -> str:
        """Join texts that are never NULL."""
        while len(texts) > _LONGEST_CHAIN:
            texts = [f"({self.concatenate(run)})" for run in _runs(texts, _LONGEST_CHAIN)]
        return "\n    || ".join(texts)

    def call(self, function: str, arguments: list[str]) -> str:
        """Write ``GREATEST`` or ``LEAST`` of values that are never NULL."""
        while len(arguments) > _LONGEST_CHAIN:  # SQLite limits the number of arguments.
            arguments = [self.call(function, run) for run in _runs(arguments, _LONGEST_CHAIN)]
        if self.name == "sqlite":
            function = {"GREATEST": "MAX", "LEAST": "MIN"}[function]
        return arguments[0] if len(arguments) == 1 else f"{function}({', '.join(arguments)})"

    @property
    def fence(self) -> str:
        """The end of a subquery whose columns must be computed once, not at every mention."""
        return {"sqlite": "\nLIMIT -1 OFFSET 0", "postgres": "\nOFFSET 0"}.get(self.name, "")

    def _qualified(self, quoted: str) -> str:
        """Keep Spark from replacing ${name} in a quoted name, which has no escape for it."""
        is_variable = self.name == "spark" and "${" in quoted
        return f"IDENTIFIER({self.literal(quoted)})" if is_variable else quoted


def _runs(items: list[str], length: int) -> list[list[str]]:
    return [items[start : start + length] for start in range(0, len(items), length)]


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}.")
    return text
