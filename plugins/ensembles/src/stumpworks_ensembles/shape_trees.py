"""A shape's table as a tree, so that it is routed and exported like any."""

import numpy as np

from stumpworks.toolkit import Tree
from stumpworks_ensembles.shapes import Shape


def shape_tree(shape: Shape) -> Tree:
    """Return a tree that halves a shape's cells until those in a leaf have the same values."""
    weights = shape.weights.reshape(len(shape.weights), -1)  # One column is a pair one cell wide.
    values = shape.values.reshape(*weights.shape, -1)
    start, stop, axis = _halve(values)
    nodes, is_split = np.arange(len(axis)), axis >= 0
    first, middle = start[nodes, axis], (start + stop)[nodes, axis] // 2
    threshold, missing_left = np.zeros(len(nodes)), np.zeros(len(nodes), bool)
    n_levels = np.zeros(len(nodes), np.int32)
    for own_axis, edges in enumerate(shape.edges):
        own, missing = axis == own_axis, weights.shape[own_axis] - 2
        if edges is None:
            threshold[own], missing_left[own] = np.nan, middle[own] > missing
            n_levels[own] = np.minimum(middle[own], missing) - first[own]
        else:
            threshold[own] = np.append(edges, np.inf)[middle[own] - 1]
    levels = np.repeat(first - (n_levels.cumsum() - n_levels), n_levels) + np.arange(n_levels.sum())
    return Tree(
        left=np.where(is_split, 2 * is_split.cumsum() - 1, -1).astype(np.int32),
        column=np.array([*shape.columns, -1], np.int32)[axis],
        threshold=threshold,
        missing_left=missing_left,
        n_levels=n_levels,
        n_samples=np.zeros(len(nodes), np.int64),
        weight=_sum_boxes(_summed_area(weights), start, stop).clip(min=0),
        impurity=np.zeros(len(nodes)),
        value=values[*start.T],
        levels=levels.astype(np.float64),
    )


def _halve(values: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the corners of each node's box, level by level, and the axis it is cut on, or -1."""
    changes = [_summed_area((values != np.roll(values, 1, a)).any(axis=2)) for a in (0, 1)]
    start, stop, layers = np.zeros((1, 2), int), np.array([values.shape[:2]]), []
    while len(start):
        # A box's first cells may differ from those before the box.
        down = _sum_boxes(changes[0], start + np.array([1, 0]), stop)
        across = _sum_boxes(changes[1], start + np.array([0, 1]), stop)
        axis = np.where(down, 0, np.where(across, 1, -1))
        layers.append((start, stop, axis))
        start, stop, axis = (each[axis >= 0] for each in layers[-1])
        left = 2 * np.arange(len(axis))
        start, stop = start.repeat(2, axis=0), stop.repeat(2, axis=0)
        stop[left, axis] = start[left + 1, axis] = (start + stop)[left, axis] // 2
    return tuple(np.concatenate(parts) for parts in zip(*layers, strict=True))


def _summed_area(table: np.ndarray) -> np.ndarray:
    area = np.zeros((len(table) + 1, table.shape[1] + 1))
    area[1:, 1:] = table.cumsum(axis=0).cumsum(axis=1)
    return area


def _sum_boxes(area: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    (top, left), (bottom, right) = start.T, stop.T
    return area[bottom, right] - area[top, right] - (area[bottom, left] - area[top, left])
