"""Routing rows through the same stumps many times."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from stumpworks.tree.training import Training
from stumpworks.tree.tree import PlacedStump

_UNKNOWN = 2


@dataclass(frozen=True)
class CachedRouting(Training):
    """A training run that applies a stump to a row only once. It keeps a byte for each pair."""

    @classmethod
    def of(cls, training: Training) -> Self:
        """Copy a training run."""
        return cls(*(getattr(training, field.name) for field in fields(Training)))

    def apply_stump(self, test: PlacedStump, rows: np.ndarray) -> np.ndarray:
        """Look up the rows' sides, and compute those that are unknown."""
        if id(test) not in self._sides:  # The entry holds the test, so that its id stays its own.
            self._sides[id(test)] = test, np.full(len(self.target.y), _UNKNOWN, np.uint8)
        known = self._sides[id(test)][1]
        if (sides := known.take(rows)).max() == _UNKNOWN:
            new = rows.compress(sides == _UNKNOWN)
            known[new] = super().apply_stump(test, new)
            sides = known.take(rows)
        return sides.view(bool)

    @cached_property
    def _sides(self) -> dict[int, tuple[PlacedStump, np.ndarray]]:
        return {}
