"""Products and quotients for PostgreSQL, which raises where others give zero or infinity."""

import bisect
import math
import struct
from collections.abc import Callable
from typing import Any

from sqlglot import exp

from stumpworks_workbench.sql.dialect import Dialect

_BITS_OF_INFINITY = 0x7FF << 52


def constant(part: Any) -> float | None:
    """Return the value of a number in a formula, and None for any other part."""
    if isinstance(part, exp.Cast) and part.is_type("double") and part.this.is_string:
        return float(part.this.name)
    return float(part.to_py()) if part.is_number else None


def guarded(product: Any, write: Callable[[Any], str], dialect: Dialect) -> str | None:
    """Write a value that is scaled or squared, with the results that floats give out of range.

    ``write`` gives the SQL of that value. The result is None for any other kind of product.
    """
    base, function, template = _steps(product, dialect)
    if base is product:
        return None
    value, cases = f"({write(base)})", []
    low = _least(lambda x: function(x) != 0)
    high = _least(lambda x: math.isinf(function(x)))
    if low > math.ulp(0.0):
        cases.append(f"WHEN ABS{value} < {dialect.double(low)} THEN 0")
    if high < math.inf:
        infinite = template.format(f"({value} * {dialect.double(math.inf)})")
        cases.append(f"WHEN ABS{value} >= {dialect.double(high)} THEN {infinite}")
    plain = template.format(value)
    return f"CASE {' '.join(cases)} ELSE {plain} END" if cases else plain


def _steps(part: Any, dialect: Dialect) -> tuple[Any, Callable[[float], float], str]:
    """Return the innermost value, and what is done to it, as a function and as a SQL template."""
    if isinstance(part, exp.Mul | exp.Div):
        left, right = part.left.unnest(), part.right.unnest()
        if isinstance(part, exp.Mul) and left == right and constant(left) is None:
            base, inner, sql = _steps(left, dialect)
            return base, lambda x: inner(x) * inner(x), f"({sql} * {sql})"
        if isinstance(part, exp.Mul) and constant(left) is not None:
            left, right = right, left
        if (factor := constant(right)) and math.isfinite(factor) and constant(left) is None:
            base, inner, sql = _steps(left, dialect)
            if isinstance(part, exp.Mul):
                return base, lambda x: inner(x) * factor, f"({sql} * {dialect.double(factor)})"
            return base, lambda x: inner(x) / factor, f"({sql} / {dialect.double(factor)})"
    return part, lambda x: x, "{0}"


def _least(holds: Callable[[float], bool]) -> float:
    """Find the least positive float that passes a test. Floats are ordered as their bits are."""

    def from_bits(bits: int) -> float:
        return struct.unpack("d", struct.pack("q", bits))[0]

    return from_bits(
        bisect.bisect_left(range(_BITS_OF_INFINITY), True, key=lambda bits: holds(from_bits(bits)))
    )
