"""The shapelets and patches that a node looks for."""

from typing import Any

import numpy as np

from stumpworks import Pattern, Stump
from stumpworks.toolkit import Node
from stumpworks_workbench.pictures.style import ACCENT


def patterns_of(node: Node) -> list[Pattern]:
    """Return a node's patterns; most stumps have none."""
    stump = node.stump if node.index in node.tree.stumps else None
    return stump.transformer_.patterns(stump.splitter_.feature_) if isinstance(stump, Stump) else []


def draw_pattern(ax: Any, pattern: Pattern) -> None:
    """Draw a pattern alone, as a thumbnail."""
    if np.ndim(pattern.values) == 1:
        ax.plot(pattern.values, color=ACCENT, linewidth=1.2)
        ax.margins(0.06, 0.15)
    else:
        draw_image(ax, pattern.values)
    ax.set(xticks=[], yticks=[])


def draw_image(ax: Any, channels: np.ndarray) -> None:
    """Draw (channels, height, width): three channels in colour, and any others as their mean."""
    pixels = np.moveaxis(channels, 0, -1) if len(channels) == 3 else np.mean(channels, axis=0)
    low, high = np.nanmin(pixels), np.nanmax(pixels)
    ax.imshow((pixels - low) / (high - low or 1), cmap="gray_r", interpolation="none")
