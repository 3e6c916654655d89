"""The sensitive columns, and the groups into which they divide the rows."""

import difflib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np

from stumpworks.toolkit import Column, check_number

MAX_GROUPS = 1000


def locate(sensitive: Any, columns: Sequence[Column]) -> list[int]:
    """Return the positions of the sensitive columns, which are given by name or position."""
    keys = list(sensitive) if isinstance(sensitive, list | tuple) else [sensitive]
    if sensitive is None or not keys:
        raise ValueError(
            "A fair stump must be told the sensitive column. In Python, write "
            "base_stumps=stumpworks_fair.fair_stump('sex'), with your column's name."
        )
    names = [column.name for column in columns]
    positions = []
    for key in keys:
        if isinstance(key, bool) or not isinstance(key, str | Integral):
            raise TypeError(
                f"sensitive takes a column's name or position, not a {type(key).__name__}."
            )
        if key not in names and key not in range(len(names)):
            close = difflib.get_close_matches(str(key), names, 1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            raise ValueError(f"The table has no sensitive column {key!r}.{hint}")
        positions.append(names.index(key) if isinstance(key, str) else int(key))
    return list(dict.fromkeys(positions))


@dataclass(frozen=True)
class Groups:
    """One group for each value, or combination of values, of the sensitive columns.

    Attributes
    ----------
    codes : ndarray
        Each row's group.
    labels : list
        Each group's value, None if missing; a tuple of these for several columns.
    ordered : bool
        Whether the groups are the rising values of one complete column that is no category.
    """

    codes: np.ndarray
    labels: list[Any]
    ordered: bool

    @classmethod
    def learn(cls, table: np.ndarray, columns: Sequence[Column]) -> Self:
        """Find the groups of the encoded sensitive columns."""
        codes = np.zeros(len(table), np.int64)
        for values in table.T:
            distinct, ranks = np.unique(values, return_inverse=True)
            combined = codes * len(distinct) + ranks
            _, examples, codes = np.unique(combined, return_index=True, return_inverse=True)
        if len(examples) > MAX_GROUPS:
            raise ValueError(
                f"The sensitive values form {len(examples):,} groups; the limit is "
                f"{MAX_GROUPS:,}. Put them into bands first."
            )
        labels = [_label(row, columns) for row in table[examples].tolist()]
        ordered = len(columns) == 1 and not columns[0].levels and None not in labels
        return cls(codes, labels, ordered)

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each group's number of rows."""
        return np.bincount(self.codes).astype(np.float64)

    def shares(self, weight: np.ndarray | None = None) -> np.ndarray:
        """Return each group's share of the rows, or of their weight."""
        totals = self.sizes if weight is None else np.bincount(self.codes, weight)
        return totals / totals.sum()

    def read_ideal(self, ideal: Mapping[Any, float]) -> np.ndarray:
        """Put the ideal shares in the order of the groups."""
        if not isinstance(ideal, Mapping):
            raise TypeError(f"ideal must map each group to its share; got {ideal!r}.")
        if absent := [label for label in self.labels if label not in ideal]:
            raise ValueError(f"ideal gives no share to the group {absent[0]!r}.")
        total = sum(check_number("A share in ideal", share, 0, 1) for share in ideal.values())
        if not math.isclose(total, 1, abs_tol=1e-6):
            raise ValueError(f"The shares in ideal must sum to 1, not {total:g}.")
        return np.array([ideal[label] for label in self.labels], np.float64)


def _label(row: list[float], columns: Sequence[Column]) -> Any:
    pairs = zip(row, columns, strict=True)
    values = tuple(None if math.isnan(value) else column.decode(value) for value, column in pairs)
    return values[0] if len(values) == 1 else values
