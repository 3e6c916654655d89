"""Clipped columns: how they are standardised, and which range suits them best."""

import numpy as np

from stumpworks.toolkit import kernel


@kernel(fastmath={"reassoc"})
def standardise(
    values: np.ndarray, roots: np.ndarray, out: np.ndarray, moments: np.ndarray
) -> None:
    """Write each row of values with mean 0 and variance 1, times the roots of the weights.

    ``moments`` receives each mean and standard deviation. A constant row becomes zeros.
    """
    total = 0.0
    for i in range(len(roots)):
        total += roots[i] * roots[i]
    for j in range(len(values)):
        first, size, mean, square = values[j, 0], 0.0, 0.0, 0.0
        for i in range(len(roots)):
            size += abs(values[j, i] - first)
            mean += roots[i] * roots[i] * (values[j, i] - first)
        mean = first + mean / total
        unit = 1 / size if size > 0 else 0.0  # So that no square overflows.
        for i in range(len(roots)):
            out[j, i] = part = (values[j, i] - mean) * roots[i]
            square += (part * unit) ** 2
        spread = np.sqrt(square / total) * size
        unit = 1 / spread if spread > 0 else 0.0
        for i in range(len(roots)):
            out[j, i] *= unit
        moments[j, 0], moments[j, 1] = mean, spread


@kernel
def backfit_bounds(
    values: np.ndarray,
    knots: np.ndarray,
    centre: float,
    scale: float,
    fitted: np.ndarray,
    residual: np.ndarray,
    roots: np.ndarray,
    price: float,
    sums: np.ndarray,
) -> tuple[float, float]:
    """Return the knots to which a term's values are best clipped, and update the residual.

    Each bound costs ``price``, and is infinite if it is not worth that. ``fitted`` is the term's
    present part of the model. It and the residual are centred, and multiplied by ``roots``.
    ``sums`` needs the shape ``(len(knots) + 2, 5)``.
    """
    count, unit = len(knots), 1 / scale
    for b in range(count + 2):
        for k in range(5):
            sums[b, k] = 0.0
    for i in range(len(values)):
        b = 1
        for k in range(count):
            b += knots[k] < values[i]
        root, r = roots[i], residual[i] + fitted[i]
        x = (values[i] - centre) * unit * root
        sums[b, 0] += root * root
        sums[b, 1] += root * x
        sums[b, 2] += x * x
        sums[b, 3] += root * r
        sums[b, 4] += r * x
    for b in range(count + 1):
        for k in range(5):
            sums[b + 1, k] += sums[b, k]
    total, rest = sums[count + 1, 0], sums[count + 1, 3]
    best, lowest, highest, slope, middle = 0.0, -np.inf, np.inf, 0.0, 0.0
    for low in range(-1, count):
        if low >= 0 and sums[low + 1, 0] == 0:
            continue
        below, a = sums[low + 1], (knots[low] - centre) * unit if low >= 0 else 0.0
        for high in range(count, low, -1):
            upto, z = sums[high + 1], (knots[high] - centre) * unit if high < count else 0.0
            above = total - upto[0]
            mean = (a * below[0] + upto[1] - below[1] + z * above) / total
            square = a * a * below[0] + upto[2] - below[2] + z * z * above
            product = a * below[3] + upto[4] - below[4] + z * (rest - upto[3]) - mean * rest
            spread = square - mean * mean * total
            if spread > 1e-9 * square:
                gain = product * product / spread - price * ((low >= 0) + (high < count))
                if gain > best * (1 + 1e-9):
                    best, slope, middle = gain, product / spread, mean
                    lowest = knots[low] if low >= 0 else -np.inf
                    highest = knots[high] if high < count else np.inf
    for i in range(len(values)):
        x = (min(max(values[i], lowest), highest) - centre) * unit
        residual[i] += fitted[i] - slope * (x - middle) * roots[i]
    return lowest, highest
