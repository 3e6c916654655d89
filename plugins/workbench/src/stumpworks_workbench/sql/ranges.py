"""Products and quotients for PostgreSQL, which raises where others give zero or infinity."""

import bisect
import math
import struct
from collections.abc import Callable
from typing import Any

from stumpworks_workbench.description.records import Operation, Variable, is_constant
from stumpworks_workbench.sql.dialect import Dialect

_BITS_OF_INFINITY = 0x7FF << 52


def guarded(product: Any, write: Callable[[Any], str], dialect: Dialect) -> str | None:
    """Write a value that is scaled or squared, with the results that floats give out of range.

    ``write`` gives the SQL of that value. The result is None for any other kind of product.
    """
    base, function, template = _steps(product, dialect)
    if base is product or isinstance(base, Variable):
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
    if isinstance(part, Operation) and part.name in ("*", "/"):
        left, right = part.arguments
        if part.name == "*" and left == right and not is_constant(left):
            base, inner, sql = _steps(left, dialect)
            return base, lambda x: inner(x) * inner(x), f"({sql} * {sql})"
        if part.name == "*" and is_constant(left):
            left, right = right, left
        if is_constant(right) and right and math.isfinite(right) and not is_constant(left):
            (base, inner, sql), factor = _steps(left, dialect), float(right)
            if part.name == "*":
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
