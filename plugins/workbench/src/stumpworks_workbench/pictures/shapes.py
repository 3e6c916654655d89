"""The shape functions of an additive model."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from stumpworks.toolkit import Column, check_number, format_value
from stumpworks_workbench.modelling.parts import classes_of, estimator_of
from stumpworks_workbench.pictures import style

_PER_ROW, _MOST_LEVELS, _MOST_TICKS = 3, 14, 7


def plot_shapes(model: Any, *, max_shapes: int = 9) -> Figure:
    """Draw what each column, or pair of columns, adds to an additive model's score.

    Parameters
    ----------
    model : AdditiveRegressor or AdditiveClassifier, calibrated or not
        Any model with ``shapes_``.
    max_shapes : int
        How many to draw, the most important first. Those of one column share one scale.

    Returns
    -------
    matplotlib.figure.Figure
    """
    return shapes_figure(model, max_shapes, managed=True)


def shapes_figure(model: Any, max_shapes: int = 9, managed: bool = False) -> Figure:
    """Return `plot_shapes`'s figure, by default without involving pyplot."""
    additive = estimator_of(model)
    if not getattr(additive, "shapes_", None):
        raise ValueError(f"This {type(additive).__name__} has no shape functions to draw.")
    check_number("max_shapes", max_shapes, 1, whole=True)
    shapes = sorted(additive.shapes_, key=lambda shape: -shape.importance)[:max_shapes]
    grid = -(-len(shapes) // _PER_ROW), min(len(shapes), _PER_ROW)
    figure = style.new_figure(3.4 * grid[1], 2.7 * grid[0], managed, layout="constrained")
    classes, n_scores, first = classes_of(model) or [], shapes[0].values.shape[-1], None
    for position, shape in enumerate(shapes, 1):
        columns = [additive.schema_.flat_column(j) for j in shape.columns]
        ax = figure.add_subplot(*grid, position, sharey=first if len(columns) == 1 else None)
        title = format_value(shape.name)
        if len(columns) == 2:
            score = int(np.abs(shape.values).sum(axis=(0, 1)).argmax())
            title += f" (class {format_value(classes[score])})" if n_scores > 1 else ""
            _draw_pair(ax, shape, columns, score)
        else:
            first = first or ax
            ax.axhline(0, color=style.LINE, linewidth=0.8)
            (_draw_levels if shape.edges[0] is None else _draw_steps)(ax, shape, columns[0])
        ax.set_title(style.wrap(title, 44, 2), fontsize=style.FONT_SIZE, **style.LITERAL)
        style.tidy_axes(ax)
    meaning = "effect on the prediction"
    if classes:
        meaning = "effect on each class's score"
        if n_scores == 1:
            meaning = f"effect on the log-odds of class {format_value(classes[-1])}"
    figure.supylabel(meaning, fontsize=style.FONT_SIZE, color=style.MUTED, **style.LITERAL)
    if n_scores > 1 and first:
        lines = [first.plot([], color=style.colour(k))[0] for k in range(n_scores)]
        names = list(map(format_value, classes))
        legend = figure.legend(lines, names, loc="outside right upper", fontsize=style.FONT_SIZE)
        for text in legend.get_texts():
            text.set(**style.LITERAL)
    return figure


def _draw_steps(ax: Any, shape: Any, column: Column) -> None:
    edges = np.asarray(shape.edges[0], float)
    inner = edges[np.isfinite(edges)] if np.isfinite(edges).any() else np.zeros(1)
    margin = 0.15 * (np.ptp(inner) or abs(inner[0]) or 1)
    low, high = inner[0] - margin, inner[-1] + margin
    ends = np.concatenate([[low], edges.clip(low, high), [high]])
    for score, values in enumerate(shape.values.T):
        ax.stairs(values[:-1], ends, baseline=None, color=style.colour(score), linewidth=1.6)
        if shape.weights[-1]:
            ax.plot(high + margin / 2, values[-1], "o", color=style.colour(score), markersize=4)
    if shape.weights[-1]:
        place = high + margin / 2, shape.values[-1].max()
        ax.annotate("missing", place, (0, 5), textcoords="offset points", ha="right", fontsize=7)
    if column.kind != "number" or column.origin:
        ticks = np.unique(np.quantile(inner, [0, 0.5, 1], method="nearest")).tolist()
        ax.set_xticks(ticks, [format_value(column.decode(tick)) for tick in ticks])


def _draw_levels(ax: Any, shape: Any, column: Column) -> None:
    commonest = np.argsort(-shape.weights, kind="stable")[:_MOST_LEVELS]
    cells = commonest[shape.weights[commonest] > 0]
    cells = cells[np.argsort(shape.values[cells, 0], kind="stable")]
    width = 0.8 / shape.values.shape[1]
    for score, values in enumerate(shape.values[cells].T):
        places = np.arange(len(cells)) - 0.4 + width * score
        ax.bar(places, values, width, align="edge", color=style.colour(score))
    _name_cells(ax.xaxis, np.array(_cell_names(column, None), object)[cells], len(cells))
    if hidden := np.count_nonzero(shape.weights) - len(cells):
        ax.set_xlabel(f"and {hidden} rarer level(s)", fontsize=7, color=style.MUTED)


def _draw_pair(ax: Any, shape: Any, columns: list[Column], score: int) -> None:
    seen = [shape.weights.sum(axis=1) > 0, shape.weights.sum(axis=0) > 0]
    values = shape.values[..., score][np.ix_(*seen)].T
    limit = np.abs(values).max() or 1
    image = ax.imshow(values, "RdBu_r", aspect="auto", origin="lower", vmin=-limit, vmax=limit)
    ax.figure.colorbar(image).ax.tick_params(labelsize=7)
    for axis, column, edges, kept in zip(
        (ax.xaxis, ax.yaxis), columns, shape.edges, seen, strict=True
    ):
        most = _MOST_LEVELS if edges is None else _MOST_TICKS
        _name_cells(axis, np.array(_cell_names(column, edges), object)[kept], most)
        axis.set_label_text(style.wrap(format_value(column.name), 30, 1), size=8, **style.LITERAL)


def _cell_names(column: Column, edges: Any) -> list[str]:
    if edges is None:
        other = "(other)" if column.unread_types else "(unseen)"
        return [*map(format_value, column.levels), "(missing)", other]
    bounds = [format_value(column.decode(e)) if np.isfinite(e) else "∞" for e in edges.tolist()]
    return [
        *(f"≤ {bound}" for bound in bounds),
        f"> {bounds[-1]}" if bounds else "any",
        "(missing)",
    ]


def _name_cells(axis: Any, names: np.ndarray, most: int) -> None:
    places = np.unique(np.linspace(0, len(names) - 1, most).round().astype(int))
    slant: dict[str, Any] = {}
    if axis.axis_name == "x":
        rotation = 40 if len(places) <= _MOST_TICKS else 90
        slant = {"rotation": rotation, "ha": "right", "rotation_mode": "anchor"}
    labels = [name if len(name) <= 18 else name[:17] + "…" for name in names[places]]
    axis.set_ticks(places, labels, **slant, **style.LITERAL)
