"""Numbers that are short to print. A formula holds exactly what it prints."""

import math

DIGITS = 4


def round_to(value: float, scale: float) -> float:
    """Round a value to the place of a scale's last significant digit."""
    if not 0 < abs(scale) < math.inf:
        return float(value)
    return round(float(value), DIGITS - 1 - math.floor(math.log10(abs(scale)))) + 0.0


def round_range(low: float, high: float) -> tuple[float, float]:
    """Round both ends of a range inwards, by at most a thousandth of its width."""
    width = (high - low) / 10
    step = 10.0 ** (math.floor(math.log10(width)) + 1 - DIGITS) if 0 < width < math.inf else 0.0
    lowest, highest = round_to(low, width), round_to(high, width)
    return (
        lowest if lowest >= low else round_to(lowest + step, width),
        highest if highest <= high else round_to(highest - step, width),
    )
