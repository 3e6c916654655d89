"""One series or image, with the patterns on its path laid where they matched."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from stumpworks import Pattern
from stumpworks.toolkit import format_condition
from stumpworks_workbench.modelling.parts import path_of, tree_of
from stumpworks_workbench.pictures import style
from stumpworks_workbench.pictures.labels import format_outcome
from stumpworks_workbench.pictures.patterns import draw_image, patterns_of


class _Step(NamedTuple):
    condition: str
    values: np.ndarray
    matches: list[tuple[Pattern, np.ndarray]]


def plot_matches(model: Any, row: Any) -> Figure:
    """Draw a series or an image once for each test on its path that looks for a pattern.

    Parameters
    ----------
    model : fitted tree, calibrated or not
        A tree of shapelet, proximity or patch stumps, or of others that have patterns.
    row : one series or image, in any form that ``predict`` takes
        Such as ``X[:1]``.

    Returns
    -------
    matplotlib.figure.Figure
    """
    tree = tree_of(model)
    path = path_of(tree, row)
    nodes = {node.index: node for node in tree.root.walk()}
    steps = list(_steps([nodes[index] for index in path], tree.encode(row)))
    if not steps:
        raise ValueError("No test on this row's path looks for a pattern.")
    is_image = steps[0].values.ndim == 3
    shape = (-(-len(steps) // 4), min(len(steps), 4)) if is_image else (len(steps), 1)
    size = (2.7 * shape[1], 3.0 * shape[0]) if is_image else (7.5, 0.4 + 1.6 * len(steps))
    figure = style.new_figure(*size, layout="constrained")
    for position, step in enumerate(steps, 1):
        ax = figure.add_subplot(*shape, position)
        (_draw_on_image if step.values.ndim == 3 else _draw_on_series)(ax, step)
        title = style.wrap(step.condition, 34 if is_image else 100, 4)
        ax.set_title(title, loc="left", fontsize=style.FONT_SIZE, **style.LITERAL)
    leaf = nodes[path[-1]]
    title = f"Prediction: {format_outcome(leaf)}"
    figure.suptitle(title, fontsize=style.FONT_SIZE + 1, weight="bold", **style.LITERAL)
    return figure


def _steps(path: list[Any], data: dict[str, np.ndarray]) -> Iterator[_Step]:
    for node, child in pairwise(path):
        if patterns := patterns_of(node):
            stump, data_type = node.tree.stumps[node.index]
            X = data[data_type]
            offsets = stump.transformer_.locate_patterns(stump.splitter_.feature_, X)[0]
            condition = node.conditions[child.index - node.left.index]
            matches = list(zip(patterns, offsets, strict=False))
            yield _Step(format_condition(condition), X[0], matches)


def _draw_on_series(ax: Any, step: _Step) -> None:
    for channel in sorted({pattern.channel for pattern, _ in step.matches}):
        ax.plot(step.values[channel], color=style.LINE, linewidth=1.2)
    for position, (pattern, (offset,)) in enumerate(step.matches):
        series, values = step.values[pattern.channel], np.asarray(pattern.values)
        times = offset + pattern.dilation * np.arange(len(values))
        inside = times < len(series) if offset >= 0 else np.zeros(len(times), bool)
        times, values = times[inside], values[inside]
        if pattern.normalised and len(times):  # Its shape is what matched, so give it the scale.
            values = (values - values.mean()) / (values.std() or 1)
            values = np.nanmean(series[times]) + np.nanstd(series[times]) * values
        label = f"best match, at t = {offset}" if len(times) else "no match"
        label = f"pattern {position + 1}: {label}" if len(step.matches) > 1 else label
        marker = "." if pattern.dilation > 1 else None
        ax.plot(
            times, values, color=style.colour(position), linewidth=2, marker=marker, label=label
        )
    ax.legend(fontsize=style.FONT_SIZE - 1, frameon=False)
    style.tidy_axes(ax)


def _draw_on_image(ax: Any, step: _Step) -> None:
    draw_image(ax, step.values)
    for position, (pattern, (top, left)) in enumerate(step.matches):
        if top >= 0:
            height, width = np.shape(pattern.values)[1:]
            outline = {"fill": False, "edgecolor": style.colour(position + 1), "linewidth": 2.5}
            ax.add_patch(Rectangle((left - 0.5, top - 0.5), width, height, **outline))
    ax.set(xticks=[], yticks=[])
