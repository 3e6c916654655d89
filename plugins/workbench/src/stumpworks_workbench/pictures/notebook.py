"""How a tree shows itself in a notebook."""

from typing import Any

from stumpworks_workbench.modelling.parts import is_tree
from stumpworks_workbench.pictures.tree import tree_svg


def display_tree(model: Any) -> dict[str, str]:
    """Return a fitted tree's picture by media type, and nothing for any other model."""
    try:
        if not is_tree(model):
            return {}
    except ValueError:  # It is not fitted, or makes its own predictions.
        return {}
    return dict.fromkeys(("image/svg+xml", "text/html"), tree_svg(model))
