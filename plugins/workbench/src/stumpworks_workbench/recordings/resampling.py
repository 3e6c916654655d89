"""One recording, whose times are counted in sampling intervals, as evenly sampled windows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

# Samples are taken as they are if their rate is this near, and their stamps stray this little.
SAME_RATE, JITTER = 0.02, 0.3
# A line bridges up to four missing values, as the stumps do.
_LONGEST_BRIDGE = 5.5
# A dropout of more than this share of a window ends it.
_LONGEST_DROPOUT = 0.25
# Values that are about half interpolated would look smoother than the signal is.
_LEAST_MEASURED = 0.55


class Span(NamedTuple):
    """The samples from ``start`` up to ``stop``, which make a series of ``length`` steps."""

    start: int
    stop: int
    length: int
    is_even: bool


def find_windows(times: np.ndarray, window: int, step: int) -> Iterator[tuple[Span, int]]:
    """Yield each window that no long dropout cuts, and the sample where the next may start.

    A window starts at a real sample, and depends on no earlier one. So a stream that resumes
    from that sample gives the same windows as the whole recording.
    """
    longest = max(_LONGEST_BRIDGE, _LONGEST_DROPOUT * window)
    stops = [*(np.flatnonzero(np.diff(times) > longest) + 1).tolist(), len(times)]
    start = 0
    for end in stops:
        while start < end:
            is_even = start + window <= end and _is_even(times[start : start + window])
            if is_even:
                stop = start + window
            elif times[end - 1] - times[start] >= window - 1.5:
                stop = min(int(times.searchsorted(times[start] + window - 1)) + 1, end)
            else:
                break
            following = start + step if is_even and step <= window else _after(times, start, step)
            yield Span(start, stop, window, is_even), following
            start = following
        start = max(start, end)


def whole_span(times: np.ndarray) -> Span:
    """Return a recording as one series."""
    is_even = _is_even(times)
    return Span(0, len(times), len(times) if is_even else round(times[-1] - times[0]) + 1, is_even)


def resample(times: np.ndarray, values: np.ndarray, span: Span) -> np.ndarray:
    """Return the (channels, length) values of a span, interpolated unless it is even.

    Dropouts are NaN, and so is the whole if too little of it was measured.
    """
    times, values, length = (
        times[span.start : span.stop],
        values[:, span.start : span.stop],
        span.length,
    )
    if span.is_even:
        return values
    grid, even = times[0] + np.arange(length), np.full((len(values), length), np.nan)
    for source, target in zip(values, even, strict=True):
        if (known := times[is_known := ~np.isnan(source)]).size:
            after = known.searchsorted(grid)
            edges = np.concatenate([[-np.inf], known, [np.inf]])
            since, until = grid - edges[after], edges[after + 1] - grid
            is_near = (since + until <= _LONGEST_BRIDGE) | (np.minimum(since, until) <= 0.5)
            target[is_near] = np.interp(grid[is_near], known, source[is_known])
    if len(times) < _LEAST_MEASURED * np.count_nonzero(~np.isnan(even).all(axis=0)):
        even[:] = np.nan
    return even


def _is_even(times: np.ndarray) -> bool:
    if (last := len(times) - 1) < 1:
        return True
    duration = times[-1] - times[0]
    if abs(duration - last) > max(SAME_RATE * last, JITTER):
        return False
    errors = times - np.arange(last + 1) * (duration / last)
    return bool(max(errors.max() - times[0], times[0] - errors.min()) <= JITTER)


def _after(times: np.ndarray, start: int, step: int) -> int:
    """Return the sample nearest to so many steps after another; past the last, if it ends first."""
    wanted = times[start] + step
    later = int(times.searchsorted(wanted))
    beyond = times[later] - wanted if later < len(times) else 0.5
    return max(later - bool(wanted - times[later - 1] < min(beyond, 0.5)), start + 1)
