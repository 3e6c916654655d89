"""The division of rows into strata, each with a threshold of its own (Mondrian calibration)."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from stumpworks_conformal.calibration.rows import Rows
from stumpworks_conformal.trees.pooling import Pooling


@dataclass(frozen=True)
class Strata:
    """Every combination of a pool of leaves, a user's group and a class, numbered.

    Attributes
    ----------
    pooling : Pooling, optional
        The pools of leaves.
    levels : list, optional
        The user's groups. The position after the last is for groups unseen in calibration.
    classes : list, optional
        The labels, if thresholds are by class.
    class_pools : ndarray, optional
        Then the pool of each class. One more entry is for classes that training lacked.
    """

    pooling: Pooling | None = None
    levels: list[Any] | None = None
    classes: list[Any] | None = None
    class_pools: Any = None

    def shape(self, step: int = 0) -> tuple[int, int, int]:
        """Return the number of pools, groups and pools of classes, at a step of `Pooling.steps`."""
        pools = self.pooling.count(step) if self.pooling else 1
        return (
            pools,
            len(self.levels or ()) + 1,
            int(self.class_pools.max()) + 1 if self.classes else 1,
        )

    def steps(self, alpha: Fraction) -> list[tuple[int, Fraction]]:
        """Return the poolings and levels whose largest threshold serves this level."""
        return self.pooling.steps(alpha) if self.pooling else [(0, alpha)]

    def codes(self, rows: Rows, step: int = 0, every_class: bool = False) -> Any:
        """Return each row's stratum; a single 0 if there is only one.

        With ``every_class`` the result broadcasts to the shape (rows, classes).
        """
        _, n_groups, n_classes = self.shape(step)
        codes: Any = self.pooling.pools(step).take(rows.leaf) if self.pooling else 0
        if self.levels:
            codes = codes * n_groups + rows.group if self.pooling else rows.group
        if every_class:
            codes = np.reshape(codes, (-1, 1))
        if self.classes:
            codes = codes * n_classes + self.class_pools[slice(-1) if every_class else rows.y]
        return codes

    def expected(self) -> np.ndarray:
        """Return the strata that new rows can reach without bringing a new group."""
        shape = self.shape()
        codes = np.arange(np.prod(shape)).reshape(shape)[:, : len(self.levels or [None])]
        return (codes[..., :-1] if self.classes else codes).ravel()

    def name(self, code: int, step: int = 0) -> str:
        """Describe a stratum."""
        pool, group, label = np.unravel_index(code, self.shape(step))
        parts = []
        if self.pooling and self.pooling.count(step) > 1:
            parts.append(f"the pool of leaf {self.pooling.members(step)[pool][0]}")
        if self.levels:
            seen = group < len(self.levels)
            parts.append(f"group {self.levels[group]!r}" if seen else "an unseen group")
        if self.classes:
            first, *others = np.flatnonzero(self.class_pools == label)
            pooled = f" (pooled with {len(others)} more)" if others else ""
            parts.append(f"class {self.classes[first]!r}{pooled}")
        return ", ".join(parts) or "the calibration set"


def by_code(codes: Any) -> Iterator[tuple[int, Any]]:
    """Yield each distinct code, and the index of the entries that have it."""
    if np.ndim(codes) == 0:
        yield int(codes), slice(None)
    elif len(codes):
        # NumPy sorts narrow integers in linear time.
        order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
        for where in np.split(order, np.flatnonzero(np.diff(codes[order])) + 1):
            yield int(codes[where[0]]), where
