"""Isotonic regression with one more row, for every place that the row can take."""

import numpy as np

from stumpworks.toolkit import kernel


@kernel
def fit_with_a_hit(x: np.ndarray, y: np.ndarray, hull: np.ndarray, out: np.ndarray) -> None:
    """Give each distinct score the isotonic fit that it has once a row of label 1 joins it.

    ``x`` and ``y`` are the cumulative rows and hits, from the points (-1, -1) and (0, 0) on. The
    fit is a slope of their greatest convex minorant. Moving the new row past a score moves one
    point, so all slopes take linear time. ``x`` and ``y`` are changed, and ``hull`` is scratch.
    """
    top = -1
    for point in range(len(x) - 1, -1, -1):  # The leftmost corner ends on top.
        top = _push(x, y, hull, top, point)
    for score in range(len(out)):
        left, right, point = hull[top], hull[top - 1], score + 1
        out[score] = (y[right] - y[left]) / (x[right] - x[left])
        x[point], y[point] = x[point + 1] - 1, y[point + 1] - 1
        if _turn(x, y, left, point, right) > 0:
            top = _push(x, y, hull, top - 1, point)


@kernel
def _push(x: np.ndarray, y: np.ndarray, hull: np.ndarray, top: int, point: int) -> int:
    while top > 0 and _turn(x, y, point, hull[top], hull[top - 1]) <= 0:
        top -= 1
    hull[top + 1] = point
    return top + 1


@kernel
def _turn(x: np.ndarray, y: np.ndarray, left: int, middle: int, right: int) -> float:
    """Return a positive number if the middle point lies below the line through the others."""
    run, rise = x[middle] - x[left], y[middle] - y[left]
    return run * (y[right] - y[left]) - rise * (x[right] - x[left])
