"""The coverage of each rule or group, against the level that was promised."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from stumpworks.toolkit import format_value
from stumpworks_conformal import Coverage
from stumpworks_workbench.modelling.parts import is_calibrated
from stumpworks_workbench.pictures import style
from stumpworks_workbench.pictures.labels import format_coverage_level


def plot_coverage(model: Any, X: Any, y: Any, by: Any = "leaf", *, ax: Any = None) -> Figure:
    """Draw the coverage of labelled rows by group, with 95% bounds.

    A group is drawn in orange if even its upper bound is below the promised level.

    Parameters
    ----------
    model : ConformalRegressor or ConformalClassifier
        A calibrated model.
    X, y : array-like
        Rows on which it was neither trained nor calibrated.
    by : {"leaf", "class", "group"} or array-like
        The groups, as for ``coverage_table``.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    matplotlib.figure.Figure
    """
    if not is_calibrated(model):
        raise ValueError("Coverage needs a ConformalRegressor or a ConformalClassifier.")
    prefix = "leaf " if isinstance(by, str) and by == "leaf" else ""
    return coverage_figure(model, model.coverage_table(X, y, by=by), prefix, ax, managed=True)


def coverage_figure(
    model: Any, table: Sequence[Coverage], prefix: str = "", ax: Any = None, managed: bool = False
) -> Figure:
    """Draw a table of coverage, with a prefix before the name of each group."""
    table, target = [row for row in table if row.n], model.target_coverage()
    if ax is None:
        height = 0.8 + 0.21 * len(table)
        ax = style.new_figure(6.5, height, managed, layout="constrained").add_subplot()
    rows = np.arange(len(table))
    colours = [style.HIGHLIGHT if row.high < target else style.ACCENT for row in table]
    ax.axvline(target, color=style.MUTED, linestyle="--", linewidth=1)
    ax.hlines(rows, [r.low for r in table], [r.high for r in table], colours, alpha=0.45, lw=3)
    ax.scatter([row.coverage for row in table], rows, 22, colours, zorder=3)
    names = [f"{prefix}{style.wrap(format_value(r.group), 32, 1)}  (n = {r.n:,})" for r in table]
    ax.set_yticks(rows, names, **style.LITERAL)
    ax.set(ylim=(len(table) - 0.4, -0.6), xlim=(max(ax.get_xlim()[0], -0.01), 1.005))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    caption = f"coverage with 95% bounds; the dashed line is {format_coverage_level(model)}"
    ax.set_xlabel(caption, fontsize=style.FONT_SIZE, color=style.MUTED)
    style.tidy_axes(ax)
    return ax.figure
