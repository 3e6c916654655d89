"""A long table as series: one for each recording, or for each window of one."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from stumpworks import Recordings
from stumpworks_workbench.recordings.layout import MAX_STEPS, Layout
from stumpworks_workbench.recordings.ordering import (
    ID,
    RECORDING,
    TICK,
    commonest,
    merge_repeats,
)
from stumpworks_workbench.recordings.resampling import Span, find_windows, resample, whole_span

MAX_VALUES = 2**29
# Steps for each sample, beyond which a recording is nearly all dropout.
_MOST_STEPS_A_SAMPLE, _SHORT = 20, 10_000


class Cut(NamedTuple):
    """Series, and for each the commonest value of some columns and its first and last rows."""

    series: Recordings
    columns: pl.DataFrame
    first: pl.DataFrame
    last: pl.DataFrame


class _Piece(NamedTuple):
    values: np.ndarray
    start: int
    stop: int
    offset: float


class Cutter:
    """Cuts ordered rows, which may come in batches. ``counts`` grows as it does.

    A recording that is too short for one window gives one empty series, so that none is lost.
    ``scale`` is the time that the rows' ticks count as 1.
    """

    def __init__(self, layout: Layout, scale: float, carried: Sequence[str]) -> None:
        self.layout, self.carried = layout, list(dict.fromkeys(carried))
        self.interval = layout.interval or 1.0
        self.scale = scale / self.interval
        self.counts: Counter[str] = Counter()
        self.rest = pl.DataFrame()
        self._begun: set[str] = set()
        self._waits = np.zeros(0, bool)

    def cut(
        self, table: pl.DataFrame, unfinished: Collection[str] = (), at_once: float = 2**21
    ) -> Iterator[Cut]:
        """Yield the series, about ``at_once`` values at a time.

        ``rest`` then has the rows that await later ones.
        """
        codes = table[RECORDING].to_numpy()
        edges = [0, *(np.flatnonzero(codes[1:] != codes[:-1]) + 1).tolist(), len(table)]
        names, is_timed = table[ID].gather(edges[:-1]), table[TICK].is_not_null().to_numpy()
        ticks = table[TICK].fill_null(0).to_numpy()
        values = np.empty((len(self.layout.channels), len(table)))
        for row, channel in zip(values, self.layout.channels, strict=True):
            # Piece by piece, since polars would join them in memory that it then keeps.
            np.concatenate(table[channel].cast(pl.Float64).get_chunks(), out=row)
        self._waits = np.zeros(len(table), bool)
        pieces, size = [], 0
        for name, (start, stop) in zip(names, pairwise(edges), strict=True):
            end = start + int(is_timed[start:stop].sum())
            self.counts["untimed"] += stop - end
            is_open = name in unfinished
            samples = ticks[start:end], values[:, start:end]
            for piece in self._cut_one(name, start, *samples, is_open):
                self._begun.add(name)
                pieces.append(piece)
                if (size := size + piece.values.size) >= at_once:
                    yield self._assemble(table, pieces)
                    pieces, size = [], 0
            if not is_open and name not in self._begun:
                empty = np.full((len(values), self.layout.window or 2), np.nan)
                pieces.append(_Piece(empty, start, max(end, start + 1), 0.0))
            if not is_open:
                self._begun.discard(name)
        self.rest = table.filter(self._waits).drop(RECORDING)
        if pieces:
            yield self._assemble(table, pieces)

    def _cut_one(
        self, name: str, origin: int, ticks: np.ndarray, values: np.ndarray, is_open: bool
    ) -> Iterator[_Piece]:
        if not len(ticks):
            return
        firsts, values = merge_repeats(ticks, values, name, self.layout.time)
        times = (ticks[firsts] - ticks[0]) * self.scale
        rows, resume = origin + np.append(firsts, len(ticks)), 0
        for span, following in self._spans(name, times):
            if is_open and max(span.stop, following) + 1 >= len(times):
                break  # Later rows may still change this window, or where the next starts.
            series, resume = resample(times, values, span), following
            self.counts["resampled"] += not span.is_even
            yield _Piece(series, rows[span.start], rows[span.stop], times[span.start])
        done = resume if is_open else len(times)
        self._waits[rows[done] : rows[-1]] = True
        self.counts["repeats"] += rows[done] - origin - done

    def _spans(self, name: str, times: np.ndarray) -> Iterator[tuple[Span, int]]:
        if window := self.layout.window:
            return find_windows(times, window, self.layout.step or window)
        span = whole_span(times)
        if span.length > min(MAX_STEPS, max(_SHORT, _MOST_STEPS_A_SAMPLE * len(times))):
            raise ValueError(
                f"Recording {name!r} spans {span.length:,} steps with {len(times):,} samples, "
                "which is too long for one series. Correct any stray time, or cut it with --window."
            )
        return iter([(span, len(times))])

    def _assemble(self, table: pl.DataFrame, pieces: list[_Piece]) -> Cut:
        series, *numbers = zip(*pieces, strict=True)
        (starts, stops, offsets), layout = map(np.array, numbers), self.layout
        first, last = table[starts], table[stops - 1]
        offsets = offsets * (layout.seconds or 1)
        values = stack([each[None] for each in series])
        recordings = Recordings(values, layout.channels, layout.seconds, first[ID], offsets)
        columns = [
            commonest(table[name], starts, stops, skip_nulls=not layout.window)
            for name in self.carried
        ]
        return Cut(recordings, pl.DataFrame(columns), first, last)


def stack(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """Join (rows, channels, length) blocks, and pad the shorter ones with NaN."""
    length = max(2, *(block.shape[2] for block in blocks))
    shape = sum(map(len, blocks)), blocks[0].shape[1], length
    check_size(shape)
    values, row = np.full(shape, np.nan), 0
    for block in blocks:
        values[row : (row := row + len(block)), :, : block.shape[2]] = block
    return values


def check_size(shape: tuple[int, int, int]) -> None:
    """Refuse series that would not fit in memory."""
    if np.prod(shape, dtype=float) > MAX_VALUES:
        raise ValueError(
            f"{shape[0]:,} series of {shape[1]} channel(s) and {shape[2]:,} steps exceed the limit "
            "of 2**29 values. Cut them with a shorter --window, or a longer --step."
        )


def join(parts: Sequence[Recordings]) -> Recordings:
    """Put recordings of the same channels one after another."""
    if len(parts) == 1:
        return parts[0]
    ids = None if parts[0].ids is None else np.concatenate([np.asarray(p.ids) for p in parts])
    values, starts = stack([p.values for p in parts]), np.concatenate([p.starts for p in parts])
    return Recordings(values, parts[0].channels, parts[0].interval, ids, starts)
