"""The shapelets and patches that a node looks for."""

from typing import Any

import numpy as np

from stumpworks import DATA_TYPE_TS, Pattern, Stump
from stumpworks.toolkit import Node, SeriesFormat, format_value
from stumpworks_workbench.pictures import style

_COLOURS = style.HIGHLIGHT, "#6a3d9a", "#00876c", style.ACCENT
_MOST_LINES = 6


def patterns_of(node: Node) -> list[Pattern]:
    """Return a node's patterns; most stumps have none."""
    stump = node.stump if node.index in node.tree.stumps else None
    return stump.transformer_.patterns(stump.splitter_.feature_) if isinstance(stump, Stump) else []


def grouped_patterns(node: Node) -> dict[str, list[Pattern]]:
    """Return a node's patterns by name. An exemplar has one for each channel."""
    groups: dict[str, list[Pattern]] = {}
    for pattern in patterns_of(node):
        groups.setdefault(pattern.name, []).append(pattern)
    return groups


def short_names(root: Node) -> dict[str, str]:
    """Call a tree's patterns P1, P2 and so on, alike in every picture."""
    nodes = root.walk() if root.tree.stumps else ()
    names = dict.fromkeys(name for node in nodes for name in grouped_patterns(node))
    return {name: f"P{number}" for number, name in enumerate(names, 1)}


def reads_series(node: Node) -> bool:
    """Tell whether a node compares a number that it computes from series with a threshold."""
    stump, data_type = node.tree.stumps.get(node.index, (None, None))
    if data_type != DATA_TYPE_TS or not isinstance(stump, Stump):
        return False
    return not (stump.splitter_.is_categorical_ or stump.encodings_)


def pattern_colour(position: int) -> str:
    """Return the colour of a node's first, second or later pattern."""
    return _COLOURS[position % len(_COLOURS)]


def format_extent(group: list[Pattern], series: SeriesFormat) -> str:
    """Say which channel a pattern of series is in, and how long it lasts. A patch gets nothing."""
    first = group[0]
    if np.ndim(first.values) > 1:
        return ""
    channel = format_value(series.channel_name(first.channel))
    channel = f"{len(group)} channels" if len(group) > 1 else style.wrap(channel, 14, 1)
    steps = (len(first.values) - 1) * first.dilation
    return f"{channel}, {series.format_time(steps) if series.interval else f'{steps + 1} steps'}"


def draw_pattern(ax: Any, group: list[Pattern], position: int, font_size: float) -> None:
    """Draw a pattern alone, as a thumbnail with its least and greatest value."""
    ax.set(xticks=[], yticks=[])
    if np.ndim(group[0].values) > 1:
        draw_image(ax, group[0].values)
        return
    lines = np.array([pattern.values for pattern in group[:_MOST_LINES]])
    ax.plot(lines.T, color=pattern_colour(position), linewidth=1.2 if lines.size < 100 else 0.6)
    ax.margins(0.04, 0.15)
    ends = np.unique([lines.min(), lines.max()])
    ax.set_yticks(ends, [f"{float(f'{end:.3g}'):g}" for end in ends])
    ax.tick_params(length=2, pad=1, color=style.LINE, labelcolor=style.MUTED, labelsize=font_size)


def draw_image(ax: Any, channels: np.ndarray) -> None:
    """Draw (channels, height, width): three channels in colour, and any others as their mean."""
    pixels = np.moveaxis(channels, 0, -1) if len(channels) == 3 else np.mean(channels, axis=0)
    low, high = np.nanmin(pixels), np.nanmax(pixels)
    ax.imshow((pixels - low) / (high - low or 1), cmap="gray_r", interpolation="none")
