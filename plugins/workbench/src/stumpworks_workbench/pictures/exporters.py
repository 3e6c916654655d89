"""The pictures as formats of ``stumpworks export``."""

import io
import warnings
from typing import Any, ClassVar

import stumpworks_workbench as workbench
from stumpworks import BaseExporter


class GraphvizExporter(BaseExporter):
    """Writes `export_graphviz`."""

    def export(self, model: Any) -> str:
        """Return DOT text."""
        return workbench.export_graphviz(model)


class SvgExporter(BaseExporter):
    """Writes `tree_svg`."""

    def export(self, model: Any) -> str:
        """Return an SVG element."""
        return workbench.tree_svg(model)


class PngExporter(BaseExporter):
    """Writes the picture of `plot_tree` as PNG."""

    _settings: ClassVar[dict[str, Any]] = {"format": "png"}

    def export(self, model: Any) -> bytes:
        """Return the picture, with one warning for all the characters that the font lacks."""
        from stumpworks_workbench.pictures.tree import tree_figure  # Slow to import.

        with io.BytesIO() as file:
            with warnings.catch_warnings(record=True) as caught:
                tree_figure(model).savefig(file, dpi=150, **self._settings)
            if any("Glyph" in str(warning.message) for warning in caught):
                message = "The font lacks some characters. An .svg file will show them."
                warnings.warn(message, stacklevel=2)
            return file.getvalue()


class PdfExporter(PngExporter):
    """Writes the picture of `plot_tree` as PDF."""

    _settings: ClassVar[dict[str, Any]] = {"format": "pdf", "metadata": {"CreationDate": None}}
