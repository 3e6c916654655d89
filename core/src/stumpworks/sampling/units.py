"""The one way to divide rows: at random, by entity or by time, with copies kept together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from stumpworks.data.cells import as_distinct, read_per_row
from stumpworks.data.rows import count_rows
from stumpworks.sampling.copies import find_copies


@dataclass(frozen=True)
class SamplingUnits:
    """The independent units of a sample: its entities, or else its rows with their copies.

    Every hold-out and fold is made of whole units, and a guarantee counts each unit once.

    Attributes
    ----------
    unit : ndarray of shape (rows,)
        Each row's unit, numbered from 0.
    time : ndarray of shape (rows,) or None
        The rank of each row's time.
    has_entities : bool
        Whether the units are entities.
    """

    unit: np.ndarray
    time: np.ndarray | None = None
    has_entities: bool = False

    @classmethod
    def read(cls, X: Any, y: Any, entities: Any = None, time: Any = None) -> Self:
        """Find the units of any input, given each row's entity or time if there are any.

        Rows that are equal in ``X`` and ``y`` are copies, unless chance explains it, as in a table
        of a few categories. A row whose entity is missing is an entity of its own.
        """
        n_rows, originals = count_rows(X if y is None else y), find_copies(X, y)
        unit = np.arange(n_rows) if originals is None else _renumbered(originals)
        if entities is not None:
            entity = as_distinct(read_per_row("entity", entities, n_rows)).positions
            entity = _renumbered(np.where(entity < 0, -1 - np.arange(n_rows), entity))
            unit = entity if originals is None else _joined(entity, entity[originals])
        return cls(unit, None if time is None else _ranks(time, n_rows), entities is not None)

    def __len__(self) -> int:
        return int(self.unit.max(initial=-1)) + 1

    @property
    def are_rows(self) -> bool:
        """Whether each row is a unit of its own."""
        return len(self) == len(self.unit)

    def take(self, rows: np.ndarray) -> Self:
        """Return the units of the rows at some positions."""
        unit = np.arange(len(rows)) if self.are_rows else _renumbered(self.unit[rows])
        return type(self)(unit, None if self.time is None else self.time[rows], self.has_entities)

    def hold_out(self, counts: Sequence[int], seed: int) -> list[np.ndarray]:
        """Return the positions of the training rows, and of parts of these numbers of units.

        No row is dealt by its target. With a time, the parts follow training in order, rows of
        one time stay together, and an entity's rows outside its part's period are in no part.
        """
        order = np.random.RandomState(seed).permutation(len(self))
        sizes = [len(self) - sum(counts), *counts]
        part = np.empty(len(self), np.intp)
        if self.time is None:
            part[order] = np.roll(np.repeat(np.arange(len(sizes)), sizes), -sizes[0])
            return [np.flatnonzero(part[self.unit] == k) for k in range(len(sizes))]
        middle = np.bincount(self.unit, self.time) / np.bincount(self.unit)
        if self.has_entities:
            order = order[np.argsort(middle[order], kind="stable")]
            part[order] = np.repeat(np.arange(len(sizes)), sizes)
            by_row = part[self.unit]
            by_row[by_row != _periods(self.time, sizes)] = -1
        else:
            by_row = _periods(middle, sizes)[self.unit]
        parts = [np.flatnonzero(by_row == k) for k in range(len(sizes))]
        if any(size and not len(rows) for size, rows in zip(sizes, parts, strict=True)):
            raise ValueError(
                f"The rows have too few different times, {len(np.unique(self.time))}, or entities "
                f"at them, to make {np.count_nonzero(sizes)} periods one after another."
            )
        return parts

    def folds(self, count: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the training and the held-out rows of each fold.

        With a time, the folds hold out the later half, latest first, and train on earlier rows.
        There are fewer of them if the times are too few.
        """
        if self.time is not None:
            middle = np.bincount(self.unit, self.time) / np.bincount(self.unit)
            period = _periods(middle, [count, *[1] * count])[self.unit]
            for k in range(count, 0, -1):
                train, held = np.flatnonzero(period < k), np.flatnonzero(period == k)
                if len(train) and len(held):
                    yield train, held
            return
        if not 2 <= count <= len(self):
            raise ValueError(f"Cannot make {count} folds of {len(self)} sample(s) or entities.")
        for units in np.array_split(np.random.RandomState(seed).permutation(len(self)), count):
            is_held = np.isin(self.unit, units, kind="table")
            yield np.flatnonzero(~is_held), np.flatnonzero(is_held)

    def one_row_each(self, rows: np.ndarray, seed: int) -> np.ndarray:
        """Draw, from these positions, one row of each unit that has any.

        Whatever the units' sizes, these are exchangeable with a random row of a new unit.
        """
        if self.are_rows:
            return rows
        shuffled = np.random.default_rng(seed).permutation(rows)
        return np.sort(shuffled[np.unique(self.unit[shuffled], return_index=True)[1]])

    def weights(self) -> np.ndarray:
        """Return each row's share of its unit."""
        return 1 / np.bincount(self.unit)[self.unit]


def _ranks(time: Any, n_rows: int) -> np.ndarray:
    values, positions, *_ = as_distinct(read_per_row("time", time, n_rows))
    if (positions < 0).any():
        raise ValueError(f"The time is missing in {np.count_nonzero(positions < 0):,} row(s).")
    if text := [value for value in values if isinstance(value, str)]:
        raise ValueError(f"A time must be a date or a number, not text such as {text[0]!r}.")
    return np.argsort(np.argsort(np.array(values, object), kind="stable"))[positions]


def _periods(times: np.ndarray, sizes: Sequence[int]) -> np.ndarray:
    """Cut times into periods of about these relative sizes, none empty if that can be helped."""
    distinct, counts = np.unique(times, return_counts=True)
    before = np.append(0, np.cumsum(counts))
    cuts: list[int] = []
    last = 0
    for k, wanted in enumerate(np.cumsum(sizes[:-1]) * len(times) / sum(sizes)):
        latest = len(distinct) - sum(size > 0 for size in sizes[k + 1 :])
        last = max(min(int(np.abs(before - wanted).argmin()), latest), last + (sizes[k] > 0))
        cuts.append(last)
    return np.searchsorted(cuts, np.searchsorted(distinct, times), side="right")


def _renumbered(codes: np.ndarray) -> np.ndarray:
    """Renumber codes in the order of their first rows, which no kind of frame changes."""
    _, firsts, kinds = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[kinds]


def _joined(entity: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """Unite the entities that share copies of a row."""
    from scipy.sparse import coo_array, csgraph  # Slow to import, and seldom needed.

    links = coo_array((np.ones(len(entity)), (entity, linked)), shape=(entity.max() + 1,) * 2)
    return _renumbered(csgraph.connected_components(links, directed=False)[1][entity])
