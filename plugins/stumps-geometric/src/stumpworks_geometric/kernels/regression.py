"""Newton steps of a sigmoid regression on a few columns, and the choice of the next column.

Standardised columns are the rows of ``Z``, whose last row is all ones: the intercept's column.
"""

import math

import numpy as np

from stumpworks.toolkit import TIE, helper, inlined, kernel

MAX_LEVELS = 62  # A set of levels is a bit mask.
_RIDGE = 0.1
_RARE_LEVEL = 4.0
_RARE_CURVATURE = 1.0

# Sums may be reordered, and so vectorised. Coefficients are rounded far above that noise.
_summing = helper(fastmath={"reassoc"})


@helper
def project(Z: np.ndarray, terms: np.ndarray, coef: np.ndarray, score: np.ndarray) -> None:
    """Write the weighted sum of some columns."""
    for i in range(len(score)):
        score[i] = 0.0
    for k in range(len(terms)):
        column, factor = Z[terms[k]], coef[k]
        for i in range(len(score)):
            score[i] += factor * column[i]


@kernel
def project_each(Z: np.ndarray, terms: np.ndarray, coef: np.ndarray, scores: np.ndarray) -> None:
    """Write one weighted sum for each row of ``terms`` and ``coef``."""
    for k in range(len(terms)):
        project(Z, terms[k], coef[k], scores[k])


@helper
def differentiate(
    score: np.ndarray, response: np.ndarray, weight: np.ndarray, local: bool, slopes: np.ndarray
) -> None:
    """Write each row's pull on the score, and the loss's curvature.

    A response above a half asks for a positive score. The logistic loss is convex. The
    ``local`` one, the squared error of the sigmoid, heeds only the rows near the boundary.
    """
    for i in range(len(score)):
        # Near enough to exp, and unlike it vectorised and the same on every platform.
        growth = (1 + min(abs(score[i]), 30.0) / 64) ** 64
        chance = (growth if score[i] > 0 else 1.0) / (1 + growth)
        slope, present = chance * (1 - chance), weight[i] * (score[i] == score[i])
        if local:
            pull, curvature = (response[i] - chance) * slope, slope * slope
        else:
            stake = 2 * abs(response[i] - 0.5)
            pull, curvature = stake * ((response[i] > 0.5) - chance), stake * slope
        slopes[0, i] = present * pull if present else 0.0
        slopes[1, i] = present * curvature if present else 0.0


@helper
def newton_step(
    Z: np.ndarray,
    terms: np.ndarray,
    coef: np.ndarray,
    slopes: np.ndarray,
    shrink: float,
    system: np.ndarray,
) -> None:
    """Leave the step in row ``len(terms)`` of ``system``, and the Hessian's factor above it."""
    size = len(terms)
    step = system[size]
    for k in range(size):
        ridge = _RIDGE if k else TIE
        for other in range(k + 1):
            system[k, other] = _dot(slopes[1], Z[terms[k]], Z[terms[other]])
        system[k, k] = system[k, k] * (1 + TIE) + ridge
        system[k, k] = math.sqrt(max(system[k, k] - _forward(system, system[k], k), TIE))
        step[k] = _dot(slopes[0], Z[terms[k]], Z[len(Z) - 1]) - shrink * ridge * coef[k]
    _forward(system, step, size)
    for k in range(size - 1, -1, -1):
        for other in range(k + 1, size):
            step[k] -= system[other, k] * step[other]
        step[k] /= system[k, k]


@helper
def next_term(
    Z: np.ndarray, terms: np.ndarray, slopes: np.ndarray, system: np.ndarray, appeal: np.ndarray
) -> int:
    """Return the column that promises most beside the terms, after `newton_step`; or -1."""
    size, best, best_column = len(terms), 0.0, -1
    step, cross = system[size], system[size + 1]
    for j in range(len(appeal)):
        if not appeal[j]:
            continue
        pull = _dot(slopes[0], Z[j], Z[len(Z) - 1])
        for k in range(size):
            cross[k] = _dot(slopes[1], Z[j], Z[terms[k]])
            pull -= cross[k] * step[k]
        curvature = _dot(slopes[1], Z[j], Z[j]) + _RIDGE - _forward(system, cross, size)
        promise = appeal[j] * pull * pull / curvature
        if promise > best * (1 + 1e-6):
            best, best_column = promise, j
    return best_column


@helper
def group_levels(
    codes: np.ndarray, weight: np.ndarray, slopes: np.ndarray, sums: np.ndarray, column: np.ndarray
) -> int:
    """Return the set of levels that the rows pull on most, and write its indicator.

    ``sums`` is scratch space. Rare levels and missing values stay outside the set.
    """
    for level in range(MAX_LEVELS + 1):
        sums[level, 0] = sums[level, 1] = sums[level, 2] = 0.0
    pull = curvature = 0.0
    for i in range(len(codes)):
        sums[codes[i], 0] += slopes[0, i]
        sums[codes[i], 1] += slopes[1, i]
        sums[codes[i], 2] += weight[i]
        pull += slopes[0, i]
        curvature += slopes[1, i]
    best, best_set = 0.0, 0
    for sign in (1, -1):
        chosen, excess, inside, size = 0, 0.0, 0.0, 0
        while True:
            keenest, top = -1, -math.inf
            for level in range(MAX_LEVELS):
                if sums[level, 2] >= _RARE_LEVEL and not chosen >> level & 1:
                    own = sums[level, 0] - sums[level, 1] * pull / curvature
                    if sign * own / (sums[level, 1] + _RARE_CURVATURE) > top + TIE:
                        keenest, top = level, sign * own / (sums[level, 1] + _RARE_CURVATURE)
            if keenest < 0:
                break
            chosen, size = chosen | 1 << keenest, size + 1
            excess += sums[keenest, 0] - sums[keenest, 1] * pull / curvature
            inside += sums[keenest, 1]
            # Of two sets that say the same, the shorter reads better.
            merit = excess**2 / (inside * (1 - inside / curvature) + _RIDGE) * (1 - size / 200)
            if merit > best * (1 + 1e-6):
                best, best_set = merit, chosen
    for i in range(len(codes)):
        column[i] = 2.0 * (best_set >> codes[i] & 1)  # At most one deviation, like a number.
    return best_set


@_summing
def _dot(weight: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for i in range(len(weight)):
        product = first[i] * second[i]
        total += weight[i] * (product if product == product else 0.0)
    return total


@inlined
def _forward(factor: np.ndarray, vector: np.ndarray, size: int) -> float:
    """Solve a lower triangular system in place, and return the solution's squared length."""
    squares = 0.0
    for k in range(size):
        for other in range(k):
            vector[k] -= factor[k, other] * vector[other]
        vector[k] /= factor[k, k]
        squares += vector[k] ** 2
    return squares
