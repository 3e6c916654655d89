"""What the pictures share: colours, figures, and text that stays text."""

import io
import textwrap
import warnings
from functools import cache
from typing import Any

import matplotlib
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

INK, MUTED, LINE, FAINT = "#1c2430", "#5d6775", "#9aa4b2", "#eef1f5"
ACCENT, HIGHLIGHT = "#0072b2", "#d55e00"
# The first six are told apart under the common kinds of colour blindness.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#6a3d9a", "#8c8c3a")
FONT_SIZE = 9.0
# A "$" in a column's name must not start a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
LABEL: dict[str, Any] = {"fontsize": FONT_SIZE, "color": INK, **LITERAL}


def colour(position: int) -> Any:
    """Return the colour of a class or a pattern."""
    if position < len(_COLOURS):
        return _COLOURS[position]
    return to_hex(matplotlib.colormaps["tab20b"]((position - len(_COLOURS)) * 7 % 20))


def new_figure(width: float, height: float, managed: bool = True, **options: Any) -> Figure:
    """Make a figure, in inches. pyplot knows a ``managed`` one, so that ``plt.show`` shows it."""
    if not managed:
        return Figure((width, height), facecolor="white", **options)
    from matplotlib import pyplot  # Chooses a backend, which files and reports do not need.

    return pyplot.figure(figsize=(width, height), facecolor="white", **options)


def tidy_axes(ax: Any) -> None:
    """Keep only two quiet axes."""
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(LINE)
    ax.tick_params(color=LINE, labelcolor=INK, labelsize=FONT_SIZE - 1)


def wrap(text: str, width: int, max_lines: int | None = None) -> str:
    """Break a label into lines, ending with an ellipsis if it has more."""
    return textwrap.fill(text, width, max_lines=max_lines, placeholder=" …", break_on_hyphens=False)


def text_width(text: str, bold: bool = False) -> float:
    """Return the width of the longest line, in points."""
    return max(sum(_character_width(c, bold) for c in line) for line in text.split("\n"))


def to_svg(figure: Figure) -> str:
    """Write a figure as an ``<svg>`` element, the same on every run, with its text as text."""
    buffer = io.StringIO()
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "stumpworks"}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser has its own fonts.
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(buffer, format="svg", metadata=blank)
    document = buffer.getvalue()
    return document[document.index("<svg") :]


@cache
def _character_width(character: str, bold: bool) -> float:
    if ord(character) >= 0x2E80:  # East Asian scripts and emoji, which the default font lacks.
        return 1.1 * FONT_SIZE
    font = FontProperties(size=FONT_SIZE, weight="bold" if bold else "normal")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        framed, frame = (
            text_to_path.get_text_width_height_descent(text, font, False)[0]
            for text in (f"|{character}|", "||")
        )
    return framed - frame
