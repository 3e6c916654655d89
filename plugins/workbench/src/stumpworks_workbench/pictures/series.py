"""One series as a node sees it: its channels, with the matches or the stretch drawn on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from stumpworks import DATA_TYPE_TS, Pattern
from stumpworks.toolkit import Distance, Node, Statistic, format_value
from stumpworks_workbench.pictures import style
from stumpworks_workbench.pictures.patterns import grouped_patterns, pattern_colour, patterns_of

_MOST_CHANNELS = 3
_LEAST_VIEW, _SPANS_IN_VIEW = 300, 6


@dataclass(frozen=True)
class SeriesTest:
    """A node whose stump reads series, and the short names of its patterns."""

    node: Node
    names: dict[str, str]

    @property
    def stump(self) -> Any:
        """The node's stump."""
        return self.node.stump

    @property
    def measures(self) -> list[Statistic | Distance]:
        """What the feature measures, if it describes itself."""
        feature = self.stump.series_feature()
        return [measure for _, measure in feature.terms] if feature else []

    @property
    def pattern_names(self) -> list[str]:
        """The full name of each pattern, once even if it has several channels."""
        return list(grouped_patterns(self.node))

    @property
    def all_channels(self) -> list[int]:
        """The channels that the feature reads; all of them, if it does not say."""
        used = {each.channel for each in (*self.measures, *patterns_of(self.node))}
        return sorted(used) or list(range(self.node.schema.shapes[DATA_TYPE_TS][0]))

    @property
    def channels(self) -> list[int]:
        """The channels that are drawn: of many, those whose patterns vary most."""
        spreads = dict.fromkeys(self.all_channels, 0.0)
        for pattern in patterns_of(self.node):
            spreads[pattern.channel] += np.var(pattern.values)
        return sorted(sorted(spreads, key=lambda k: -spreads[k])[:_MOST_CHANNELS])

    def draw(self, axes: list[Any], series: np.ndarray) -> None:
        """Draw a (channels, length) series, with one of the `channels` in each of the axes."""
        patterns, measures, form = patterns_of(self.node), self.measures, self.node.schema.series
        unit, step = form.time_unit
        transformer, feature = self.stump.transformer_, self.stump.splitter_.feature_
        found = transformer.locate_patterns(feature, series[None])
        known = measures if len(measures) == len(patterns) else [None] * len(patterns)
        order = self.pattern_names
        margins, nearer = transformer.margins(feature, series[None]), None
        if margins is not None and not np.isnan(margins[0]):
            nearer = order[int(margins[0] > 0)]
        for ax, channel in zip(axes, self.channels, strict=True):
            values, label, marked = series[channel], form.channel_name(channel), []
            stretches = [m for m in measures if isinstance(m, Statistic) and m.channel == channel]
            if of_changes := bool(stretches) and all(each.of_changes for each in measures):
                values, label = np.diff(values), f"changes in {label}"
            clock = (np.arange(len(values)) + of_changes / 2) * step
            ax.plot(clock, values, color=style.MUTED, linewidth=0.9)
            for stretch in stretches:
                _draw_statistic(ax, values, stretch, step)
                marked += [stretch.start, stretch.stop]
            for pattern, (offset,), measure in zip(patterns, found[0], known, strict=False):
                is_whole = nearer and not measures  # Two whole series would hide this one.
                if pattern.channel != channel or (is_whole and pattern.name != nearer):
                    continue
                times, laid = _laid_on(values, pattern, offset, measure)
                remark = ", the nearer" * (pattern.name == nearer) if len(times) else ": no match"
                look = {
                    "color": pattern_colour(order.index(pattern.name)),
                    "linewidth": 1.0 if is_whole else 1.8,
                    "marker": "." if pattern.dilation > 1 else None,
                    "label": self.names[pattern.name] + remark,
                }
                ax.plot(times * step, laid, markersize=5, alpha=0.85, **look)
                marked += times.tolist()
            _zoom(ax, marked, len(values), step)
            ax.set_ylabel(
                style.wrap(format_value(label), 22 if len(axes) == 1 else 12, 2), **style.LABEL
            )
            ax.xaxis.get_major_locator().set_params(integer=not form.interval)
            style.tidy_axes(ax)
            if ax.get_legend_handles_labels()[0] and (len(known) <= len(order) or ax is axes[0]):
                place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
                ax.legend(
                    ncols=4,
                    handlelength=1.4,
                    columnspacing=1,
                    fontsize=style.FONT_SIZE - 1,
                    facecolor=style.FAINT,
                    edgecolor="none",
                    **place,
                )
        axes[-1].set_xlabel(f"time ({unit})", **style.LABEL)


def _laid_on(
    series: np.ndarray, pattern: Pattern, offset: int, measure: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return the steps and values of a pattern at its match, at the scale of what was compared."""
    values = np.asarray(pattern.values)
    times = offset + pattern.dilation * np.arange(len(values) if offset >= 0 else 0)
    if not len(times) or not pattern.normalised:
        return times, values[: len(times)]
    present = np.flatnonzero(~np.isnan(series))
    window = np.interp(times, present, series[present])
    if not isinstance(measure, Distance):
        return times, window.mean() + window.std() * (values - values.mean()) / (values.std() or 1)
    compared, values = np.diff(window, int(measure.of_changes)), np.array(measure.values)
    values = compared.mean() + compared.std() * values if measure.normalised else values
    if measure.of_changes:
        values = np.cumsum([0, *values])
        values += window.mean() - values.mean()
    return times, values


def _draw_statistic(ax: Any, series: np.ndarray, measure: Statistic, step: float) -> None:
    """Shade the stretch, and draw what is measured in it."""
    name, size = measure.name, measure.stop - measure.start
    first = measure.start + measure.of_changes / 2  # A change lies between its two samples.
    ends = (first - 0.5) * step, (first + size - 0.5) * step
    ax.axvspan(*ends, color=style.HIGHLIGHT, alpha=0.1, linewidth=0)
    steps = np.flatnonzero(~np.isnan(series[measure.start : measure.stop]))
    if len(steps) < 2:
        return
    values, times = series[measure.start + steps], (first + steps) * step
    mean, look = values.mean(), {"color": style.HIGHLIGHT, "linewidth": 1.6, "label": name}
    if name in ("minimum", "maximum"):
        at = values.argmin() if name == "minimum" else values.argmax()
        ax.plot(times[at], values[at], "o", markersize=5, **look)
    elif name == "slope":
        ax.plot(times, np.polynomial.Polynomial.fit(times, values, 1)(times), **look)
    elif name == "power":
        spectrum = np.fft.rfft(np.bincount(steps, values - mean, size))
        spectrum[: measure.low] = spectrum[measure.high + 1 :] = 0
        look |= {"label": "waves in the band", "linewidth": 1.2}
        ax.plot(times, mean + np.fft.irfft(spectrum, size)[steps], **look)
    elif name == "spread":
        ax.hlines(mean + values.std() * np.array([-1, 1]), *ends, **look | {"label": "mean ± sd"})
    else:
        ax.hlines(mean, *ends, **look)


def _zoom(ax: Any, marked: list[int], length: int, step: float) -> None:
    """Show only the surroundings of what would be too small to see in a long series."""
    if marked and (view := max(_SPANS_IN_VIEW * int(np.ptp(marked)), _LEAST_VIEW)) < length / 2:
        first = np.clip((min(marked) + max(marked) - view) / 2, 0, length - view)
        ax.set_xlim(first * step, (first + view) * step)
