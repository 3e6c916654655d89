"""Counts of cells over time, in bounded memory and whatever the order of the rows."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

DATE, NUMBER, RUN = CLOCKS = "date", "number", "run"
_MOST_PERIODS = 64


@dataclass(frozen=True)
class Tally:
    """The last time of each step, in order, and the (steps, cells) counts.

    A date is a number of days since 1970.
    """

    times: np.ndarray
    counts: np.ndarray

    @classmethod
    def empty(cls, n_cells: int) -> Self:
        """Return a tally of no rows."""
        return cls(np.zeros(0), np.zeros((0, n_cells), np.int64))

    def with_rows(self, times: np.ndarray, cells: np.ndarray, limit: int) -> Self:
        """Add rows, each in several cells, and keep to ``limit`` steps."""
        if not len(times):
            return self
        step = coarsen(times, limit)
        shape = step.max() + 1, self.counts.shape[1]
        counts = sum(
            np.bincount(step * shape[1] + each, None, math.prod(shape)) for each in cells.T
        )
        return self.plus(type(self)(_latest(times, step), np.reshape(counts, shape)), limit)

    def plus(self, other: Self, limit: int) -> Self:
        """Add another tally, and keep to ``limit`` steps."""
        times = np.concatenate([self.times, other.times])
        both = type(self)(times, np.concatenate([self.counts, other.counts]))
        return both.grouped(coarsen(times, limit))

    def grouped(self, labels: np.ndarray) -> Self:
        """Merge the steps that share a label. Labels rise with the time."""
        distinct, step = np.unique(labels, return_inverse=True)
        counts = np.zeros((len(distinct), self.counts.shape[1]), np.int64)
        np.add.at(counts, step, self.counts)
        return type(self)(_latest(self.times, step), counts)


def coarsen(times: np.ndarray, limit: int) -> np.ndarray:
    """Rank the distinct times or, if they exceed ``limit``, bins whose width is a power of two."""
    distinct, codes = np.unique(times, return_inverse=True)
    if len(distinct) <= limit:
        return codes
    width = 2.0 ** math.ceil(math.log2((distinct[-1] - distinct[0]) / (limit - 1)))
    while np.count_nonzero(np.diff(distinct // (width / 2))) < limit:  # An outlier must not decide.
        width /= 2
    return np.append(0, np.cumsum(np.diff(distinct // width) > 0))[codes]


def periods(times: np.ndarray, clock: str) -> np.ndarray:
    """Label each time by its calendar month, or else by one of a few dozen stretches."""
    if clock == DATE:
        return as_days(times).astype("datetime64[M]").astype(np.int64)
    return coarsen(times, _MOST_PERIODS)


def as_days(times: np.ndarray) -> np.ndarray:
    """Return the days on which dates fall."""
    return np.floor(times).astype(np.int64).astype("datetime64[D]")


def _latest(times: np.ndarray, step: np.ndarray) -> np.ndarray:
    latest = np.full(step.max(initial=-1) + 1, -np.inf)
    np.maximum.at(latest, step, times)
    return latest
