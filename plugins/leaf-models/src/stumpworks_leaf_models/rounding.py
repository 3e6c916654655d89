"""Numbers that are short to print. A formula holds exactly what it prints."""

import math

_DIGITS, _ALL_DECIMALS = 4, 400


def decimals(scale: float) -> int:
    """Return the decimal place of a scale's fourth significant digit. Zero keeps every place."""
    if not 0 < abs(scale) < math.inf:
        return _ALL_DECIMALS
    return _DIGITS - 1 - math.floor(math.log10(abs(scale)))


def round_to(value: float, scale: float) -> float:
    """Round a value to the `decimals` of a scale."""
    return round(float(value), decimals(scale)) + 0.0


def round_range(low: float, high: float) -> tuple[float, float]:
    """Round both ends of a range inwards, by at most a ten-thousandth of its width."""
    digits = decimals((high - low) / 10)
    lowest, highest, step = round(low, digits), round(high, digits), 10.0**-digits
    return (
        (lowest if lowest >= low else round(lowest + step, digits)) + 0.0,
        (highest if highest <= high else round(highest - step, digits)) + 0.0,
    )
