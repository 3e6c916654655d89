"""A picture for each test on series: the classes about its threshold, and a series a side."""

from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator

from stumpworks import DATA_TYPE_TS, Modalities, Recordings, Rule
from stumpworks.toolkit import Node, check_number, count_rows, format_value, take_rows
from stumpworks_workbench.modelling.parts import classes_of, splits_by_gain, tree_of
from stumpworks_workbench.pictures import style
from stumpworks_workbench.pictures.labels import format_test
from stumpworks_workbench.pictures.patterns import reads_series, short_names
from stumpworks_workbench.pictures.series import SeriesTest

MOST_SPLITS = 16
_MOST_ROWS, _MOST_DOTS, _MOST_CLASSES = 5000, 400, 12
_WIDTH, _LINE, _CHARACTERS = 11.0, 0.16, 150
_SIDES = "yes", "no"


def plot_splits(model: Any, X: Any, y: Any, *, max_splits: int = MOST_SPLITS) -> Figure:
    """Draw, for each test on series, how it divides some labelled rows and what it looks at.

    At the left is the tested number of each row that reaches the node, by class or against the
    target. Beside it is a typical series from either side, with the match or the stretch on it.

    Parameters
    ----------
    model : fitted tree, calibrated or not
        A tree with stumps on series.
    X, y : array-like
        Labelled rows, as for ``fit``. Of more than 5,000, a sample is drawn.
    max_splits : int
        The most tests to draw. A larger tree shows those that gain most.

    Returns
    -------
    matplotlib.figure.Figure
    """
    check_number("max_splits", max_splits, 1, 64, whole=True)
    if not (panels := _panels(model, X, y, max_splits)):
        raise ValueError("No test on series is reached by these rows.")
    heights = [panel.height for panel in panels]
    figure = style.new_figure(_WIDTH, sum(heights), layout="constrained")
    parts = figure.subfigures(len(panels), squeeze=False, height_ratios=heights)
    for panel, part in zip(panels, parts.flat, strict=True):
        panel.draw(part)
    return figure


def split_figures(model: Any, X: Any, y: Any) -> list[Figure]:
    """Return a figure for each part of `plot_splits`, without involving pyplot."""
    return [
        panel.draw(style.new_figure(_WIDTH, panel.height, managed=False, layout="constrained"))
        for panel in _panels(model, X, y, MOST_SPLITS)
    ]


def series_splits(model: Any) -> list[Node]:
    """Return the nodes that test series, each before its left and then its right branch."""
    return list(filter(reads_series, tree_of(model).root.walk()))


class _Rows(NamedTuple):
    series: np.ndarray
    y: np.ndarray
    names: np.ndarray
    went_left: np.ndarray


def _panels(model: Any, X: Any, y: Any, limit: int) -> list["_Panel"]:
    tree, nodes = tree_of(model), {node.index: node for node in series_splits(model)}
    if not nodes:
        return []
    if len(y := np.asarray(y)) != count_rows(X):
        raise ValueError(f"X has {count_rows(X)} rows, but y has {len(y)}.")
    kept = np.sort(np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS])
    X, y = take_rows(X, kept), y.reshape(len(y), -1)[kept, 0]
    series, paths = tree.encode(X)[DATA_TYPE_TS], tree.decision_path(X).T.tolil().rows
    shown = set(islice(filter(nodes.__contains__, splits_by_gain(tree.tree_)), limit))
    names, labels, panels = short_names(tree.root), _row_names(X, kept), []
    classes = getattr(tree, "classes_", None)
    classes = classes_of(tree) or (None if classes is None else classes[0].tolist())
    outcomes = {rule.leaf: _outcome(rule, bool(classes)) for rule in model.list_rules()}
    for index, node in nodes.items():
        if index in shown and (rows := paths[index]):
            went_left = np.isin(rows, paths[tree.tree_.left[index]])
            reached = _Rows(series[rows], y[rows], labels[rows], went_left)
            goals = [outcomes.get(child.index, f"node {child.index}") for child in node.children]
            panels.append(_Panel(SeriesTest(node, names), reached, classes, goals))
    return panels


def _outcome(rule: Rule, is_class: bool) -> str:
    if rule.formula is not None or rule.description or isinstance(rule.prediction, tuple):
        return f"leaf {rule.leaf}"
    return _class_name(rule.prediction) if is_class else f"{rule.prediction:.4g}"


def _row_names(X: Any, positions: np.ndarray) -> np.ndarray:
    series = X.parts[DATA_TYPE_TS] if isinstance(X, Modalities) else X
    if not isinstance(series, Recordings) or series.ids is None:
        return np.array([f"row {row}" for row in positions])
    unit = "s" if series.interval else "steps"
    pairs = zip(series.ids, series.starts, strict=True)
    return np.array([f"{name} from {t:.6g} {unit}" if t else name for name, t in pairs])


def _class_name(label: Any) -> str:
    """Write a class so that it is not taken for a count or a node."""
    text = format_value(label)
    return f"class {text}" if text.lstrip("-")[:1].isdigit() else text


class _Panel:
    """The picture of one node."""

    def __init__(
        self, test: SeriesTest, rows: _Rows, classes: list[Any] | None, goals: list[str]
    ) -> None:
        self.test, self.rows, self.classes, self.goals = test, rows, classes, goals
        transformer, splitter = test.stump.transformer_, test.stump.splitter_
        margins = transformer.margins(splitter.feature_, rows.series)
        self.is_margin = margins is not None
        self.threshold = float(splitter.threshold_)
        if margins is None:
            self.values = np.asarray(transformer.transform(rows.series))[:, splitter.feature_]
        else:  # An infinite threshold only sets missing values apart.
            self.values, self.threshold = margins, 0.0 if self.threshold < 1 else np.inf
        labels, counts = np.unique(rows.y, return_counts=True)
        self.labels = labels[np.sort(np.argsort(-counts, kind="stable")[:_MOST_CLASSES])].tolist()
        self.question, self.notes = self._texts()
        lines = self.question.count("\n") + self.notes.count("\n") + bool(self.notes)
        plots = max(0.75 + 1.05 * len(test.channels), 0.9 + 0.2 * len(self.labels) * bool(classes))
        self.header = 0.32 + _LINE * lines
        self.height = self.header + max(plots, 2.3) + 0.3

    def draw(self, figure: Any) -> Any:
        ratios = [self.header, self.height - self.header - 0.15, 0.15]
        top, body, _ = figure.subfigures(3, height_ratios=ratios)
        text = {"x": 0.008, "fontsize": style.FONT_SIZE, **style.LITERAL}
        top.text(y=0.9, s=self.question, va="top", weight="bold", color=style.INK, **text)
        top.text(y=0.0, s=self.notes, va="bottom", color=style.MUTED, **text)
        left, right = body.subfigures(1, 2, width_ratios=[1, 2.1])
        examples = self._examples()
        self._draw_values(left.add_subplot(), examples)
        grid = right.subplots(len(self.test.channels), 2, sharex="col", sharey="row", squeeze=False)
        for side, (axes, row) in enumerate(zip(grid.T.tolist(), examples, strict=True)):
            title = f"{_SIDES[side].capitalize()}: no row that can be measured"
            if row is None:
                for ax in axes:
                    ax.set_axis_off()
            else:
                self.test.draw(axes, self.rows.series[row])
                title = self._title(side, row)
            axes[0].set_title(title, loc="left", pad=20, **style.LABEL)
        return figure

    def _title(self, side: int, row: int) -> str:
        y, name = self.rows.y.tolist()[row], format_value(self.rows.names[row])
        value = format_value(float(f"{self.values[row]:.4g}"))
        if (float(value) > self.threshold) != side:  # Rounding must not cross the threshold.
            value = format_value(float(self.values[row]))
        test = f"{value} {'≤>'[side]} {format_value(self.threshold)}"
        outcome = _class_name(y) if self.classes else f"target {y:.4g}"
        lines = f"{_SIDES[side].capitalize()}: {test}", f"{outcome}, {name}"
        return "\n".join(line if len(line) <= 39 else f"{line[:19]}…{line[-18:]}" for line in lines)

    def _texts(self) -> tuple[str, str]:
        test, node = self.test, self.test.node
        question = f"Node {node.index}: {format_test(node.conditions[0], test.names)}"
        notes = [f"{test.names[name]} is {format_value(name)}." for name in test.pattern_names]
        if hidden := len(test.all_channels) - len(test.channels):
            notes.append(f"It also reads {hidden} channel(s) that are not drawn.")
        if absent := int(np.isnan(self.values).sum()):
            side = _SIDES[not test.stump.splitter_.missing_left_]
            notes.append(f"The number is missing in {absent:,} row(s), which go to {side}.")
        lines = (style.wrap(note, _CHARACTERS + 10, 2) for note in notes)
        return style.wrap(question, _CHARACTERS - 10, 3), "\n".join(lines)

    def _examples(self) -> list[int | None]:
        """Choose on each side the median row, of those whose class or target is typical there."""
        examples: list[int | None] = []
        y, is_known = self.rows.y, ~np.isnan(self.values)
        for side in self.rows.went_left, ~self.rows.went_left:
            chosen = side & is_known
            if self.classes and chosen.any():
                labels, counts = np.unique(y[chosen], return_counts=True)
                recalls = counts / [np.sum(y == label) for label in labels]
                chosen &= y == labels[np.argmax(counts * recalls)]
            elif chosen.any():
                errors = np.abs(y - y[chosen].mean())
                chosen &= errors <= np.median(errors[chosen])
            rows = np.flatnonzero(chosen)[np.argsort(self.values[chosen])]
            examples.append(int(rows[len(rows) // 2]) if len(rows) else None)
        return examples

    def _draw_values(self, ax: Any, examples: list[int | None]) -> None:
        rng, y, node = np.random.default_rng(0), self.rows.y, self.test.node
        marked = [row for row in examples if row is not None]
        dots = np.union1d(rng.permutation(len(y))[:_MOST_DOTS], np.array(marked, int))
        if self.classes:
            heights, colours = self._draw_classes(ax)
            heights += rng.uniform(-0.27, 0.27, len(y))
        else:
            heights, colours = y.astype(float), np.full(len(y), style.ACCENT)
            self._draw_means(ax, heights)
        ax.scatter(self.values[dots], heights[dots], 11, colours[dots], alpha=0.7, linewidths=0)
        ax.scatter(self.values[marked], heights[marked], 55, "none", edgecolors=style.INK, zorder=3)
        if np.isfinite(self.threshold):
            ax.axvline(self.threshold, color=style.INK, linewidth=1, linestyle="--")
        for goal, answer, place in zip(self.goals, _SIDES, ("left", "right"), strict=True):
            ax.set_title(f"{answer} → {style.wrap(goal, 16, 1)}", loc=place, **style.LABEL)
        short = [self.test.names[name] for name in self.test.pattern_names]
        name = "weighted sum of the distances" if len(short) > 1 else None
        if self.is_margin:
            name = " − ".join(f"distance to {each}" for each in short)  # noqa: RUF001
        name = name or format_test(node.conditions[0].feature, self.test.names)
        ax.set_xlabel(style.wrap(name, 44, 2), **style.LABEL)
        ax.xaxis.set_major_locator(MaxNLocator(4))
        ax.xaxis.set_major_formatter(FormatStrFormatter("%.9g"))
        style.tidy_axes(ax)

    def _draw_classes(self, ax: Any) -> tuple[np.ndarray, np.ndarray]:
        """Label a line for each class with its counts, and return each row's line and colour."""
        y, went_left, classes = self.rows.y, self.rows.went_left, self.classes or []
        lines, colours, ticks = np.full(len(y), np.nan), np.full(len(y), style.LINE), []
        for line, label in enumerate(self.labels):
            rows = y == label
            lines[rows] = line
            if label in classes:
                colours[rows] = style.colour(classes.index(label))
            counts = f"{np.sum(rows & went_left):,} | {np.sum(rows & ~went_left):,}"
            ticks.append(f"{style.wrap(_class_name(label), 16, 1)} ({counts})")
        ax.set_yticks(range(len(ticks)), ticks, **style.LITERAL)
        ax.set_ylim(len(ticks) - 0.5, -0.5)
        others = "" if len(np.unique(y)) == len(ticks) else f"{len(ticks)} commonest, "
        ax.set_ylabel(f"{others}rows (yes | no)", **style.LABEL)
        return lines, colours

    def _draw_means(self, ax: Any, y: np.ndarray) -> None:
        for side in self.rows.went_left, ~self.rows.went_left:
            if (values := self.values[side & ~np.isnan(self.values)]).size:
                ax.hlines(y[side].mean(), values.min(), values.max(), color=style.HIGHLIGHT)
        ax.set_ylabel("target, and its means", **style.LABEL)
