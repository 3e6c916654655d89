"""How numbers are shortened for a formula."""


def rounded(number: float, digits: int) -> float:
    """Round to some significant digits."""
    return float(f"{number:.{digits}g}")
