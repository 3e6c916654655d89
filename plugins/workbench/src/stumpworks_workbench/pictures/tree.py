"""The picture of a tree."""

from typing import Any

from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure

from stumpworks.toolkit import Node, check_number, format_estimate
from stumpworks_workbench.modelling.parts import path_of, tree_of
from stumpworks_workbench.pictures import style
from stumpworks_workbench.pictures.layout import (
    CAPTION_HEIGHT,
    SCALE_WIDTH,
    THUMBNAIL,
    Branch,
    lay_out,
)
from stumpworks_workbench.pictures.leaves import Leaves, Mark
from stumpworks_workbench.pictures.patterns import draw_pattern, format_extent, reads_series

_MARGIN, _HEADER, _GAP, _BAR, _LEGEND_LINE = 8.0, 20.0, 12.0, 110.0, 15.0
_POINTS_PER_INCH = 72


def plot_tree(model: Any, row: Any = None, *, max_leaves: int = 48, ax: Any = None) -> Figure:
    """Draw a tree, with each condition on its branch and a line of facts for each leaf.

    Parameters
    ----------
    model : fitted tree, calibrated or not
        A calibrated tree shows each leaf's interval or set.
    row : one row, in any form that ``predict`` takes, optional
        Its path is highlighted.
    max_leaves : int
        The most ends to draw. A larger tree shows the splits that gain most.
    ax : matplotlib Axes, optional
        Where to draw, scaled to fit. By default, a new figure of just the right size.

    Returns
    -------
    matplotlib.figure.Figure
    """
    return _Drawing(model, row, max_leaves).draw(ax, managed=True)


def tree_figure(model: Any, row: Any = None, *, max_leaves: int = 48) -> Figure:
    """Return `plot_tree`'s figure without involving pyplot."""
    return _Drawing(model, row, max_leaves).draw(None, managed=False)


def tree_svg(model: Any, row: Any = None, *, max_leaves: int = 48) -> str:
    """Return `plot_tree`'s picture as an SVG element. Notebooks show a tree this way."""
    return style.to_svg(tree_figure(model, row, max_leaves=max_leaves))


class _Drawing:
    """One picture. Its unit is the point, and its origin the top left of the branches."""

    def __init__(self, model: Any, row: Any, max_leaves: int) -> None:
        tree = tree_of(model)
        check_number("max_leaves", max_leaves, 1, 1024, whole=True)
        self.path = set() if row is None else set(path_of(tree, row))
        self.branches, self.tips, self.bottom = lay_out(tree.root, max_leaves)
        self.ends = [branch for branch in self.branches if not branch.children]
        self.leaves = Leaves(model, [end.node for end in self.ends])
        self.table = [self._cells(end.node) for end in self.ends]
        columns = zip(self.leaves.headings, *self.table, strict=True)
        widths = [
            max(style.text_width(t, j == 1) for t in texts) for j, texts in enumerate(columns)
        ]
        widths.insert(3, _BAR if self.leaves.classes or self.leaves.is_numeric else 0)
        self.lefts = [self.tips + sum(widths[:j]) + _GAP * (j + 0.5) for j in range(6)]
        self.width = self.lefts.pop() - _GAP
        self.legend = self._flow_legend()
        self.height = max([self.bottom + 14, *(y + 8 for _, y, _, _ in self.legend)])

    def draw(self, ax: Any, managed: bool) -> Figure:
        width, height = self.width + 2 * _MARGIN, self.height + _HEADER + _MARGIN
        if ax is None:
            inches = width / _POINTS_PER_INCH, height / _POINTS_PER_INCH
            ax = style.new_figure(*inches, managed).add_axes((0, 0, 1, 1))
        room = ax.get_window_extent().size * _POINTS_PER_INCH / ax.figure.dpi
        self.ax, self.scale = ax, min(room / (width, height))
        self.boxes: list[tuple[list[tuple[float, float]], Any]] = []
        ax.set(xlim=(-_MARGIN, width - _MARGIN), ylim=(height - _HEADER, -_HEADER))
        ax.set_axis_off()
        self._draw_branches()
        self._draw_leaves()
        for x, y, name, colour in self.legend:
            self._box(x, x + 9, y, 9, colour)
            self._text(x + 13, y, name)
        if self.boxes:
            corners, colours = zip(*self.boxes, strict=True)
            ax.add_collection(PolyCollection(corners, facecolors=colours, linewidths=0))
        return ax.figure

    def _cells(self, node: Node) -> list[str]:
        """Wrap the texts beside an end. A formula or a task's wording is never cut short."""
        texts = self.leaves.texts(node)
        whole = 1 if node.formula or node.description else None
        return [text if j == whole else style.wrap(text, 30, 2) for j, text in enumerate(texts)]

    def _draw_branches(self) -> None:
        lines: dict[bool, list[Any]] = {False: [], True: []}
        parents = {id(child): branch for branch in self.branches for child in branch.children}
        for branch in self.branches:
            on_path, parent = branch.node.index in self.path, parents.get(id(branch), branch)
            end = branch.fork if branch.children else self.tips
            stop = branch.label_end if branch.patterns else end
            lines[on_path].append(
                [(branch.start, parent.y), (branch.start, branch.y), (stop, branch.y)]
            )
            if branch.label:
                fill, edge = ("#fdeee2", style.HIGHLIGHT) if on_path else (style.FAINT, "none")
                box = {"boxstyle": "round,pad=0.3", "facecolor": fill, "edgecolor": edge}
                self._text(branch.start + 9, branch.y, branch.label, bbox=box)
            self._draw_patterns(branch)
            if branch.children and reads_series(branch.node):  # As in `plot_splits`.
                ring = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": style.LINE}
                self._text(end, branch.y, str(branch.node.index), 0.7, ha="center", bbox=ring)
        for on_path, colour, width in (False, style.LINE, 1), (True, style.HIGHLIGHT, 2):
            widths = width * self.scale
            self.ax.add_collection(LineCollection(lines[on_path], colors=colour, linewidths=widths))

    def _draw_patterns(self, branch: Branch) -> None:
        (width, height), x = THUMBNAIL, branch.label_end + SCALE_WIDTH
        if branch.patterns:
            stack = (height + CAPTION_HEIGHT) * len(branch.patterns) + 2
            self._box(branch.label_end, branch.fork, branch.y, stack, "#f6f7f9")
        for position, (name, group) in enumerate(branch.patterns.items()):
            place = position - (len(branch.patterns) - 1) / 2
            top = branch.y + place * (height + CAPTION_HEIGHT) - height / 2
            top += CAPTION_HEIGHT / 3
            inset = self.ax.inset_axes((x, top, width, height), transform=self.ax.transData)
            inset.spines[:].set_color(style.LINE)
            draw_pattern(inset, group, position, 0.7 * style.FONT_SIZE * self.scale)
            extent = format_extent(group, branch.node.schema.series)
            self._text(
                x + width / 2, top - 6, ": ".join(filter(None, [name, extent])), 0.8, ha="center"
            )

    def _draw_leaves(self) -> None:
        leaves, bar = self.leaves, self.lefts[3]
        # Counts are aligned on the right.
        places = [self.lefts[0], self.lefts[1], bar - _GAP, self.lefts[4]]
        aligned = list(zip(places, ("left", "left", "right", "left"), strict=True))
        headings = zip(
            [*aligned, (bar, "left")], [*leaves.headings, leaves.bar_heading], strict=True
        )
        for (x, side), heading in headings:
            self._text(x, -8, heading, ha=side, color=style.MUTED)
        for end, texts in zip(self.ends, self.table, strict=True):
            ink = style.HIGHLIGHT if end.node.index in self.path else style.INK
            for column, ((x, side), text) in enumerate(zip(aligned, texts, strict=True)):
                colour, weight = ink if column % 2 else style.MUTED, "bold" if column == 1 else None
                self._text(x, end.y, text, ha=side, color=colour, weight=weight)
            track = [Mark(0, 1, 13, "#f6f7f9")] * leaves.is_numeric
            for mark in (*track, *leaves.marks(end.node)):
                self._box(bar + mark.start * _BAR, bar + mark.end * _BAR, end.y, *mark[2:])
        if leaves.is_numeric:
            for x, value, side in (bar, leaves.low, "left"), (bar + _BAR, leaves.high, "right"):
                text = format_estimate(float(f"{value:.4g}"), leaves.high - leaves.low)
                self._text(x, self.bottom + 3, text, 0.8, ha=side, color=style.MUTED)

    def _flow_legend(self) -> list[tuple[float, float, str, Any]]:
        entries, x, y = [], 0.0, self.bottom + 12
        for name, colour in self.leaves.legend[:28]:  # Beyond that, the colours repeat.
            name = style.wrap(name, 30, 1)
            if x and x + style.text_width(name) + 13 > self.width:
                x, y = 0.0, y + _LEGEND_LINE
            entries.append((x, y, name, colour))
            x += style.text_width(name) + 26
        return entries

    def _text(self, x: float, y: float, text: str, size: float = 1.0, **options: Any) -> None:
        if text:
            options = {"color": style.INK, "va": "center", "linespacing": 1.15} | options
            size *= style.FONT_SIZE * self.scale
            self.ax.text(x, y, text, fontsize=size, **style.LITERAL, **options)

    def _box(self, left: float, right: float, y: float, height: float, colour: Any) -> None:
        top, bottom = y - height / 2, y + height / 2
        self.boxes.append(([(left, top), (right, top), (right, bottom), (left, bottom)], colour))
