"""Names and values as each database needs them, so that none is rounded or run as code."""

import datetime
import math
from decimal import Decimal
from typing import Any

import sqlglot
from sqlglot import exp

DIALECTS = ("duckdb", "sqlite", "postgres", "spark")
ALIAS = "t"

# SQLite has dates as ISO text, and would round their fractions of a second.
_WITHOUT_FRACTION = "SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 20), '.0123456789')"
# Microseconds since 1970, exactly.
_MICROSECONDS = {
    "duckdb": "EPOCH_US({0})",
    "postgres": "(EXTRACT(EPOCH FROM {0}) * 1000000)",
    "spark": "UNIX_MICROS(CAST({0} AS TIMESTAMP))",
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
    "spark": ("CAST({0} AS TIMESTAMP)", "TIMESTAMP_SECONDS(FLOOR({0}))"),
    "sqlite": (_WITHOUT_FRACTION, "FLOOR({0}), 'unixepoch'"),
}
_SQLITE_FIELDS = {"HOUR": "%H", "ISODOW": "%w", "DAY": "%d", "MONTH": "%m"}
_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)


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

    def table(self, name: str) -> str:
        """Write ``orders`` or ``sales.orders`` as it is, and quote any other text as one name."""
        try:
            table = exp.to_table(name, dialect=self.name)
        except sqlglot.errors.SqlglotError:
            return self.identifier(name)
        is_name = all(isinstance(part, exp.Identifier) for part in table.parts)
        if not is_name or name != ".".join(map(self.write, table.parts)):
            return self.identifier(name)
        # Quoted, in case it is a keyword, and so in the case that the database would give it.
        parts = [
            p.name if p.args["quoted"] or self.name != "postgres" else p.name.lower()
            for p in table.parts
        ]
        return ".".join(map(self.identifier, parts))

    def column(self, name: str) -> str:
        """Refer to a column. Unqualified, SQLite would take an absent one for a string."""
        return f"{ALIAS}.{self.identifier(name)}"

    def literal(self, value: Any) -> str:
        """Write a label, a level or a number."""
        if isinstance(value, float):
            return self.double(value)
        if isinstance(value, bool):
            return "TRUE" if value else "FALSE"
        if isinstance(value, int):
            return str(value)
        return self.write(exp.Literal.string(_without_nul(str(value))))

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

    def microseconds(self, sql: str) -> str:
        """Turn a date, a moment or a duration into its microseconds."""
        return _MICROSECONDS[self.name].format(sql)

    def date_part(self, field: str, sql: str, is_seconds: bool) -> str:
        """Extract HOUR, ISODOW, DAY or MONTH from a date, or from seconds since 1970."""
        if field not in _SQLITE_FIELDS:
            raise ValueError(f"EXTRACT takes {', '.join(_SQLITE_FIELDS)}; got {field}.")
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
        if isinstance(bound, datetime.timedelta):
            return self.microseconds(sql), str(bound // _MICROSECOND)
        if not isinstance(bound, datetime.date):
            return sql, self.double(float(bound))
        moment = datetime.datetime.fromisoformat(bound.isoformat())
        if self.name == "sqlite":
            return self.microseconds(sql), f"{(moment - _EPOCH) // _MICROSECOND} /* {bound} */"
        return sql, f"TIMESTAMP '{moment}'"

    def call(self, function: str, arguments: list[str]) -> str:
        """Write ``GREATEST`` or ``LEAST`` of values that are never NULL."""
        if self.name == "sqlite":
            function = {"GREATEST": "MAX", "LEAST": "MIN"}[function]
        return arguments[0] if len(arguments) == 1 else f"{function}({', '.join(arguments)})"

    @property
    def fence(self) -> str:
        """The end of a subquery whose columns must be computed once, not at every mention."""
        return {"sqlite": "\nLIMIT -1 OFFSET 0", "postgres": "\nOFFSET 0"}.get(self.name, "")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}.")
    return text
