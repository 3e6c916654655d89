"""Rows that were counted before, recognised by their hashes."""

import base64
from typing import Any, Self

import numpy as np
from scipy.special import bdtrc

from stumpworks.toolkit import check_number, fingerprint_rows, has_fingerprint
from stumpworks_conformal.calibration.strata import by_code

MOST_KEYS, _MOST_GROUPS = 2**20, 2**14
# If more rows than this recur by chance, leaving out all that recur would distort the rest.
_MOST_CHANCE = 0.02
_IMPLAUSIBLE = 1e-4
_LEAST_GROUP = 20


class Repeats:
    """Remembers the latest million rows, and whole batches for longer.

    In a table of a few categories, rows recur by chance and must all count. So rows are taken for
    repeats only where they recur far more often than they have so far.

    Attributes
    ----------
    n_rows, n_chance : int
        The rows that were counted, and those of them that equal an earlier one.
    n_doubtful : int
        The rows of the last batch that were counted, though an earlier batch had their like.
    """

    def __init__(self) -> None:
        self.keys = np.zeros(0, np.uint64)
        self.groups: dict[str, None] = {}
        self.n_rows = self.n_chance = self.last_size = self.n_doubtful = 0

    def admit(self, keys: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Mark the rows of a batch that are new, and remember them."""
        is_new, self.n_doubtful = np.full(len(keys), not self._has_group(keys)), 0
        if not is_new.any():
            return is_new
        if _LEAST_GROUP <= self.last_size < len(keys):  # The last file may have grown at its end.
            is_new[: self.last_size] = not self._has_group(keys[: self.last_size])
        self.last_size, is_known = len(keys), is_among(keys, self.keys)
        n_twice = len(keys) - np.count_nonzero(np.diff(np.sort(keys))) - 1
        if self.n_chance > _MOST_CHANCE * self.n_rows or n_twice > _MOST_CHANCE * len(keys):
            codes = np.unique(times, return_inverse=True)[1]
            rows = np.flatnonzero(np.bincount(codes)[codes] >= _LEAST_GROUP)
            for _, where in by_code(codes[rows]) if codes.any() else ():
                is_new[rows[where]] &= not self._has_group(keys[rows[where]])
        elif n_known := np.count_nonzero(is_known):
            # The memory grows, so the chance is now about twice its mean so far.
            chance = min(1.0, (2 * (self.n_chance + n_twice) + 1) / (self.n_rows + 1))
            if bdtrc(n_known - 1, len(keys), chance) < _IMPLAUSIBLE:
                is_new &= ~is_known
        self.n_doubtful = int(np.sum(is_new & is_known))
        fresh = keys[is_new & ~is_known]
        fresh = np.unique(fresh) if n_twice else fresh
        self.n_rows += int(is_new.sum())
        self.n_chance += int(is_new.sum()) - len(fresh)
        self.keys = np.concatenate([self.keys, fresh])[-MOST_KEYS:]
        return is_new

    def get_state(self) -> dict[str, Any]:
        """Return plain data."""
        counts = {"n_rows": self.n_rows, "n_chance": self.n_chance, "last_size": self.last_size}
        return counts | {"groups": list(self.groups), "keys": pack(self.keys)}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self.n_rows = check_number("n_rows", state["n_rows"], 0, whole=True)
        self.n_chance = check_number("n_chance", state["n_chance"], 0, self.n_rows, whole=True)
        self.last_size = check_number("last_size", state["last_size"], 0, whole=True)
        self.groups, self.keys = dict.fromkeys(map(str, state["groups"])), unpack(state["keys"])
        return self

    def _has_group(self, keys: np.ndarray) -> bool:
        """Tell whether these very rows came together before, in any order, and remember them."""
        halves = keys.view(np.uint32).reshape(-1, 2).T
        if (known := fingerprint_rows(*halves)) in self.groups:
            return has_fingerprint(known, *halves)
        self.groups[known] = None
        if len(self.groups) > _MOST_GROUPS:
            del self.groups[next(iter(self.groups))]
        return False


def is_among(keys: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Do as `numpy.isin`, which is several times slower on a million hashes."""
    if len(keys) < 10 or not len(known):
        return np.isin(keys, known)
    known, order = np.sort(known), np.argsort(keys)
    found = np.empty(len(keys), bool)
    found[order] = known.take(np.searchsorted(known, keys[order]), mode="clip") == keys[order]
    return found


def pack(keys: np.ndarray) -> str:
    """Write hashes as Base64."""
    return base64.b64encode(keys.astype("<u8").tobytes()).decode()


def unpack(text: str) -> np.ndarray:
    """Undo `pack`."""
    return np.frombuffer(base64.b64decode(text, validate=True), "<u8").astype(np.uint64)
