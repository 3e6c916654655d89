"""One series or image, with the patterns on its path laid where they matched."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from stumpworks import DATA_TYPE_TS, Condition
from stumpworks.toolkit import Node, format_condition
from stumpworks_workbench.modelling.parts import path_of, tree_of
from stumpworks_workbench.pictures import style
from stumpworks_workbench.pictures.labels import format_outcome, format_test
from stumpworks_workbench.pictures.patterns import (
    draw_image,
    patterns_of,
    reads_series,
    short_names,
)
from stumpworks_workbench.pictures.series import SeriesTest

_Step = tuple[Node, Condition]


def plot_matches(model: Any, row: Any) -> Figure:
    """Draw a series or an image once for each test on its path, with what that looks at.

    Parameters
    ----------
    model : fitted tree, calibrated or not
        A tree of stumps on series, or of stumps that have patterns in images.
    row : one series or image, in any form that ``predict`` takes
        Such as ``X[:1]``.

    Returns
    -------
    matplotlib.figure.Figure
    """
    tree = tree_of(model)
    path = path_of(tree, row)
    nodes = {node.index: node for node in tree.root.walk()}
    steps = [
        (nodes[index], nodes[index].conditions[child - tree.tree_.left[index]])
        for index, child in pairwise(path)
        if patterns_of(nodes[index]) or reads_series(nodes[index])
    ]
    if not steps:
        raise ValueError("No test on this row's path looks at a series or an image.")
    data = tree.encode(row)
    if on_series := [(node, test) for node, test in steps if reads_series(node)]:
        figure = _draw_series(on_series, data[DATA_TYPE_TS][0], short_names(tree.root))
    else:
        figure = _draw_images(steps, data)
    leaf = nodes[path[-1]]
    title = f"Prediction: {format_outcome(leaf)}"
    figure.suptitle(title, fontsize=style.FONT_SIZE + 1, weight="bold", **style.LITERAL)
    return figure


def _draw_series(steps: list[_Step], series: np.ndarray, names: dict[str, str]) -> Figure:
    tests = [SeriesTest(node, names) for node, _ in steps]
    count = sum(len(test.channels) for test in tests)
    figure = style.new_figure(7.5, 0.4 + 1.1 * count + 0.7 * len(tests), layout="constrained")
    remaining = iter(figure.subplots(count, squeeze=False).flat)
    for test, (_, condition) in zip(tests, steps, strict=True):
        test.draw(axes := [next(remaining) for _ in test.channels], series)
        title = style.wrap(format_test(condition, names), 100, 4)
        axes[0].set_title(title, loc="left", pad=20, **style.LABEL)
    return figure


def _draw_images(steps: list[_Step], data: dict[str, np.ndarray]) -> Figure:
    shape = -(-len(steps) // 4), min(len(steps), 4)
    figure = style.new_figure(2.7 * shape[1], 3.0 * shape[0], layout="constrained")
    for place, (node, condition) in enumerate(steps, 1):
        ax, (stump, data_type) = figure.add_subplot(*shape, place), node.tree.stumps[node.index]
        draw_image(ax, data[data_type][0])
        offsets = stump.transformer_.locate_patterns(stump.splitter_.feature_, data[data_type])[0]
        for k, (pattern, (top, left)) in enumerate(zip(patterns_of(node), offsets, strict=False)):
            if top >= 0:
                height, width = np.shape(pattern.values)[1:]
                outline = {"fill": False, "edgecolor": style.colour(k + 1), "linewidth": 2.5}
                ax.add_patch(Rectangle((left - 0.5, top - 0.5), width, height, **outline))
        ax.set(xticks=[], yticks=[])
        ax.set_title(style.wrap(format_condition(condition), 34, 4), loc="left", **style.LABEL)
    return figure
