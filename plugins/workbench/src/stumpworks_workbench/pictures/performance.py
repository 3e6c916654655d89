"""Pictures of a test: ranking, calibration, confusion, and predicted against actual."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from stumpworks.toolkit import format_value
from stumpworks_workbench.modelling.curves import Bins, Cutoffs
from stumpworks_workbench.pictures import style

MOST_CLASSES, MOST_POINTS = 30, 1500
_MOST_NUMBERED_CLASSES, _SIDE = 10, 3.0
_CHANCE: dict[str, Any] = {"color": style.LINE, "linestyle": "--", "linewidth": 1}


def roc_figure(cutoffs: Cutoffs) -> Figure:
    """Draw the ROC curve."""
    ax = _axes("false positive rate", "recall", "xy")
    ax.plot([0, 1], [0, 1], **_CHANCE)
    ax.plot([0, *cutoffs.false_positive_rate], [0, *cutoffs.recall], color=style.ACCENT)
    return ax.figure


def gains_figure(cutoffs: Cutoffs, decision: dict[str, dict[str, float]]) -> Figure:
    """Draw recall against the share of rows flagged, and mark the model's own decision."""
    ax = _axes("rows flagged", "recall", "xy")
    ax.plot([0, 1], [0, 1], **_CHANCE)
    ax.plot([0, *cutoffs.flagged], [0, *cutoffs.recall], color=style.ACCENT)
    if {"flagged", "recall"} <= decision.keys():
        point = decision["flagged"]["share"], decision["recall"]["share"]
        ax.plot(*point, "o", color=style.HIGHLIGHT, label="the decision")
        ax.legend(loc="lower right", frameon=False, fontsize=style.FONT_SIZE)
    return ax.figure


def lift_figure(cutoffs: Cutoffs) -> Figure:
    """Draw the lift at each whole percentage of rows flagged. Below 1% it is mostly noise."""
    ax, flagged = _axes("rows flagged", "lift", "x"), np.linspace(0.01, 1, 100)
    recall = np.interp(flagged, [0, *cutoffs.flagged], [0, *cutoffs.recall])
    ax.axhline(1, **_CHANCE)
    ax.plot(flagged, recall / flagged, color=style.ACCENT)
    ax.set_ylim(bottom=0)
    return ax.figure


def calibration_figure(bins: Bins) -> Figure:
    """Draw the observed rate against the stated probability."""
    ax = _axes("stated probability", "observed rate", "xy")
    ax.plot([0, 1], [0, 1], **_CHANCE)
    ax.vlines(bins.stated, bins.low, bins.high, style.ACCENT, alpha=0.45, lw=3)
    ax.scatter(bins.stated, bins.observed, 22, style.ACCENT, zorder=3)
    return ax.figure


def confusion_figure(labels: list[Any], counts: np.ndarray) -> Figure:
    """Draw the rows of each actual and predicted class, shaded by their share of the actual one."""
    is_few = len(labels) <= _MOST_NUMBERED_CLASSES
    side = max(_SIDE, 1 + len(labels) * (0.5 if is_few else 0.17))
    ax = _axes("predicted", "actual", side=side)
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    edges = np.arange(len(labels) + 1) - 0.5
    ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1)
    names = [name if len(name) <= 16 else f"{name[:15]}…" for name in map(format_value, labels)]
    is_crowded = sum(map(len, names)) > 9 * side
    ax.set_xticks(range(len(names)), names, rotation=90 * is_crowded, **style.LITERAL)
    ax.set_yticks(range(len(names)), names, **style.LITERAL)
    ax.invert_yaxis()
    for (row, column), count in np.ndenumerate(counts) if is_few else ():
        ink = "white" if shares[row, column] > 0.6 else style.INK
        ax.text(column, row, f"{count:,}", color=ink, ha="center", va="center", size=9)
    return ax.figure


def scatter_figure(predicted: np.ndarray, values: np.ndarray, are_errors: bool) -> Figure:
    """Draw the actual values, or the errors, of a sample of rows against their predictions."""
    ax = _axes("predicted", "actual - predicted" if are_errors else "actual", side=4)
    rows = np.random.default_rng(0).permutation(len(values))[:MOST_POINTS]
    ends = np.array([predicted[rows].min(), predicted[rows].max()])
    ax.plot(predicted[rows], values[rows], ".", color=style.ACCENT, alpha=0.35, mew=0)
    ax.plot(ends, 0 * ends if are_errors else ends, **_CHANCE | {"color": style.INK})
    ax.xaxis.set_major_locator(MaxNLocator(5))
    return ax.figure


def _axes(x: str, y: str, shares: str = "", side: float = _SIDE) -> Any:
    """Make square axes. Those named in ``shares`` run from 0 to 100%."""
    ax = style.new_figure(side, side - 0.2, managed=False, layout="constrained").add_subplot()
    ax.set_xlabel(x, fontsize=style.FONT_SIZE, color=style.MUTED)
    ax.set_ylabel(y, fontsize=style.FONT_SIZE, color=style.MUTED)
    for name in shares:
        ax.set(**{f"{name}lim": (-0.02, 1.02), f"{name}ticks": np.linspace(0, 1, 5)})
        getattr(ax, f"{name}axis").set_major_formatter(PercentFormatter(1))
    style.tidy_axes(ax)
    return ax
