"""A rate over time, beside its limits."""

from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter
from scipy.special import betaincinv

from stumpworks_conformal import Finding
from stumpworks_workbench.pictures import style

_TICKS = 4
# Below the first, a population stability index is commonly called small; above the second, large.
_PSI_MARKS = 0.1, 0.25


def rate_svg(finding: Finding, periods: list[str], events: Any, trials: Any, span: Any) -> str:
    """Draw each period's rate with its 95% bounds. ``span`` marks the periods of the drift."""
    ax, at = _axes(periods), np.flatnonzero(trials)
    k, n = events[at], trials[at]
    low = np.where(k > 0, betaincinv(k.clip(1), n - k + 1, 0.025), 0)
    high = np.where(k < n, betaincinv(k + 1, (n - k).clip(1), 0.975), 1)
    colours = np.where(span[at], style.HIGHLIGHT, style.ACCENT)
    ax.plot(at, k / n, color=style.LINE, linewidth=1)
    ax.vlines(at, low, high, colours, alpha=0.35, linewidth=2.5)
    ax.scatter(at, k / n, 14, colours, zorder=3)
    for limit in {finding.low, finding.high} - {None}:
        ax.axhline(limit, color=style.MUTED, linestyle="--", linewidth=1)
    bottom, top = ax.get_ylim()
    ax.axhspan(
        finding.low or 0, 1 if finding.high is None else finding.high, color=style.FAINT, zorder=0
    )
    ax.set_ylim(max(bottom, -0.03 * top), min(top, 1.02))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return style.to_svg(ax.figure)


def psi_svg(periods: list[str], indices: list[float | None]) -> str:
    """Draw each period's population stability index."""
    ax = _axes(periods)
    ax.bar(range(len(periods)), [index or 0 for index in indices], 0.6, color=style.ACCENT)
    for mark in _PSI_MARKS:
        ax.axhline(mark, color=style.MUTED, linestyle="--", linewidth=1)
    return style.to_svg(ax.figure)


def _axes(periods: list[str]) -> Any:
    figure = style.new_figure(3.9, 1.9, managed=False)
    ax = figure.add_axes((0.14, 0.14, 0.77, 0.82))
    ticks = range(0, len(periods), -(-len(periods) // _TICKS))
    ax.set_xticks(ticks, [periods[at] for at in ticks], **style.LITERAL)
    ax.set_xlim(-0.7, len(periods) - 0.3)
    ax.locator_params(axis="y", nbins=5)
    style.tidy_axes(ax)
    return ax
