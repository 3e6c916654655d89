"""How a table of recordings was read, in words."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from stumpworks import Recordings
from stumpworks_workbench.files.names import quoted
from stumpworks_workbench.recordings.layout import Layout
from stumpworks_workbench.recordings.stamps import format_rate, format_seconds

_UNITS = {
    1e-9: "ns",
    1e-6: "µs",
    1e-3: "ms",
    1: "seconds",
    60: "minutes",
    3600: "hours",
    86400: "days",
}


def describe(
    X: Recordings, layout: Layout, left_out: Mapping[str, str], types: pl.Schema
) -> list[str]:
    """Return a line on the recordings, the channels, the time, and whatever else applies."""
    n_recordings = len(X) if X.ids is None else len(set(X.ids))
    by = f" by {' within '.join(map(repr, layout.ids))}" if layout.series else ""
    if layout.columns:
        ends = [[name for name in names if name is not None] for names in layout.columns]
        ranges = [f"{names[0]!r} to {names[-1]!r}" for names in ends]
        more = f" and {len(ranges) - 6} more" * (len(ranges) > 6)
        lines = [
            f"Recordings: {n_recordings:,}{by}, one a row, of {len(layout.columns[0]):,} steps.",
            f"Channels: {', '.join(ranges[:6])}{more}.",
        ]
    else:
        lines = [
            f"Recordings: {n_recordings:,}{by}{'' if layout.window else _lengths(X)}.",
            f"Channels: {quoted(layout.channels)}.",
            f"Time: {_time(layout, types)}.",
        ]
    if layout.window:
        step = layout.step or layout.window
        lines.append(
            f"Windows: {len(X):,} of {_steps(layout.window, X)}, one every {_steps(step, X)}. "
            "Each has the commonest target of its steps."
        )
    if layout.static:
        lines.append(f"Static: {quoted(layout.static)}.")
    if left_out:
        reasons = [f"{name!r} ({reason})" for name, reason in left_out.items()]
        lines.append(f"Left out: {', '.join(reasons)}.")
    return lines


def count_repairs(counts: Mapping[str, int], layout: Layout) -> list[str]:
    """Return a note on each kind of change to the samples."""
    noun, time = "window" if layout.window else "recording", layout.time
    texts = {
        "untimed": f"row(s) have no {time!r}, and were left out.",
        "repeats": f"row(s) repeat the {time!r} of another, and were averaged with it.",
        "resampled": f"{noun}(s) had uneven stamps or another rate, and were resampled. A line "
        "bridges up to 4 missing steps; a longer dropout stays missing.",
    }
    return [f"{counts[key]:,} {text}" for key, text in texts.items() if counts[key]]


def count_left_out(
    X: Recordings, is_short: np.ndarray, is_unlabelled: np.ndarray, target: str, layout: Layout
) -> list[str]:
    """Return a note on the series that are too short to learn from, and on those with no target."""
    notes, noun = [], "window" if layout.window else "recording"
    for rows, reason in (
        (is_short, "empty or far too short"),
        (is_unlabelled, f"without {target!r}"),
    ):
        if rows.any():
            ids = "" if X.ids is None else f", in {quoted(list(dict.fromkeys(X.ids[rows])), 3)}"
            notes.append(f"Left out {rows.sum():,} {noun}(s) {reason}{ids}.")
    return notes


def _lengths(X: Recordings) -> str:
    lengths = X.shape[2] - (~np.isnan(X.values).all(axis=1))[:, ::-1].argmax(axis=1)
    least = f"{lengths.min():,} to " if lengths.min() < lengths.max() else ""
    return f", of {least}{_steps(lengths.max(), X)}"


def _time(layout: Layout, types: pl.Schema) -> str:
    if layout.time is None or layout.interval is None:
        return "the order of the rows, since no --time is given"
    rate = format_rate(layout.interval, layout.unit)
    if layout.unit is None:
        return f"{layout.time!r}, at {rate}. Rules count steps, as it names no unit (such as t_ms)"
    unit = "" if types[layout.time].is_temporal() else f" read as {_UNITS[layout.unit]},"
    return f"{layout.time!r},{unit} at {rate}"


def _steps(count: int, X: Recordings) -> str:
    return f"{count:,} steps" + (f" ({format_seconds(count * X.interval)})" if X.interval else "")
