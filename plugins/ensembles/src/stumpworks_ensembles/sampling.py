"""Random draws of rows that do not depend on the order in which the rows were given."""

import numpy as np

from stumpworks.toolkit import Training

# Beyond this mean, whole-number weights are taken as importances: drawing that many rows would
# put every row in every sample.
_MOST_REPEATS = 10
_CELLS_PER_BATCH = 2**16
# Rows that agree in greater numbers are taken to coincide by chance.
_MOST_COPIES = 5


def random_integers(seed: int, size: int, stop: int = 2**32) -> np.ndarray:
    """Draw below ``stop``, from the raw stream that NumPy keeps the same in every release."""
    raw = np.random.PCG64(seed).random_raw(size)
    return (raw % np.uint64(stop)).view(np.int64)


class RowSampler:
    """The observations from which samples are drawn: a row with a weight of 3 is there 3 times.

    They are lined up by their contents. A seed then draws the same observations from shuffled
    rows, and from repeated rows as from weighted ones.

    Attributes
    ----------
    rows : ndarray
        The row of each observation.
    unit_weight : ndarray or float
        The weight of one observation of each row.
    """

    def __init__(self, training: Training) -> None:
        target = training.target
        self.n_rows = len(target.y)
        self.rows = _by_contents(training)
        self.unit_weight = 1.0 if target.weight is None else target.weight
        if target.repeats is not None and target.repeats.mean() <= _MOST_REPEATS:
            self.rows = np.repeat(self.rows, target.repeats[self.rows].astype(np.intp))
            self.unit_weight = self.unit_weight / target.repeats

    def draw(self, seed: int, size: int) -> np.ndarray:
        """Return the rows of ``size`` observations, drawn with replacement."""
        return self.rows[random_integers(seed, size, len(self.rows))]

    def draw_share(self, seed: int, share: float) -> np.ndarray:
        """Return the rows of a share of the observations, drawn without replacement."""
        last = max(1, round(share * len(self.rows))) - 1
        tickets = random_integers(seed, len(self.rows), 2**62)
        return self.rows[tickets <= np.partition(tickets, last)[last]]

    def weigh(self, drawn: np.ndarray) -> np.ndarray:
        """Return every row's weight in a sample."""
        return np.bincount(drawn, minlength=self.n_rows) * self.unit_weight


def first_copies(training: Training) -> np.ndarray:
    """Return each row's own number or, if it is one of a few equal rows, that of the first."""
    order = _by_contents(training)
    places = np.arange(1, len(order))  # Of the rows that may equal the one before.
    for array in training.target.y, *training.data.values():
        one, other = array[order[places - 1]], array[order[places]]
        is_equal = (one == other) | ((one != one) & (other != other))
        places = places[is_equal.all(axis=tuple(range(1, array.ndim)))]
    starts = np.delete(np.arange(len(order)), places)
    sizes = np.diff(starts, append=len(order))
    firsts = np.empty_like(order)
    firsts[order] = np.where(
        (sizes <= _MOST_COPIES).repeat(sizes), order[starts].repeat(sizes), order
    )
    return firsts


def _by_contents(training: Training) -> np.ndarray:
    return np.lexsort([*training.target.y.T, *map(_digests, training.data.values())])


def _digests(array: np.ndarray) -> np.ndarray:
    """Return a number for each row that is equal for equal rows. Text is left in its order."""
    digests = np.zeros(len(array), np.uint64)
    if array.dtype.kind != "f":
        return np.arange(len(array))
    width = array[0].size
    factors = np.random.PCG64(0).random_raw(width) | np.uint64(1)
    batch = _CELLS_PER_BATCH // width + 1
    for first in range(0, len(array), batch):
        values = array[first : first + batch].reshape(-1, width).astype(np.float64)
        # Single precision's worth of bits, so that a last digit that varies by platform is ignored.
        bits = (values + 0.0).view(np.uint64) + np.uint64(1 << 28) >> np.uint64(29)
        bits[np.isnan(values)] = 1
        digests[first : first + batch] = bits @ factors
    return digests
