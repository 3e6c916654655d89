"""One stream of rows, labelled or all, from its batches to the alarms of its checks."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse

from stumpworks.toolkit import check_number
from stumpworks_conformal.calibration.strata import by_code
from stumpworks_conformal.drift.batches import ReadBatch
from stumpworks_conformal.drift.checks import Check
from stumpworks_conformal.drift.evidence import RateTests, read_array
from stumpworks_conformal.drift.repeats import MOST_KEYS, Repeats, is_among, pack, unpack
from stumpworks_conformal.drift.tally import DATE, Tally, periods

_FEWEST_STEPS, _MOST_STEPS, _MOST_COUNTS = 64, 4096, 2**19


class Stream:
    """Counts a run's rows by time, and tests them in that order once the run is complete.

    Rows of one entity are not independent, so a round of the tests takes one row of each. When the
    same entities come back, a new round starts afresh, and round r has 1 / (r (r + 1)) of the risk.

    Parameters
    ----------
    checks : list of Check
    n_cells : int
    by_period : bool
        Whether to look only after whole periods, so that a weekly pattern is no drift.

    Attributes
    ----------
    history : Tally
        All rows that were counted.
    peak : ndarray of shape (tests,)
        The logarithm of the most evidence so far. Each side of a check is a test.
    alarms : dict
        By test, the time of its first alarm.
    left_out : Counter
        The rows of the last run that were not counted, by cause; and the "doubtful", which were.
    """

    def __init__(self, checks: list[Check], n_cells: int, by_period: bool) -> None:
        self.checks, self.by_period = checks, by_period
        self.limit = int(np.clip(_MOST_COUNTS // n_cells, _FEWEST_STEPS, _MOST_STEPS))
        self._events = _indicator([check.events for check in checks], n_cells)
        self._trials = _indicator([check.trials for check in checks], n_cells)
        # A test of the low side is one of the opposite event.
        sides = [(at, False, c.high) for at, c in enumerate(checks) if c.high is not None]
        sides += [(at, True, 1 - c.low) for at, c in enumerate(checks) if c.low is not None]
        self.check_of = np.array([side[0] for side in sides], np.intp)
        self.is_low = np.array([side[1] for side in sides], bool)
        of_checks = np.array([(c.n_calibration, c.risk) for c in checks]).reshape(-1, 2)
        n_calibration, risks = of_checks[self.check_of].T
        self.tests = RateTests(np.array([side[2] for side in sides], float), n_calibration)
        self.thresholds, self.peak = -np.log(risks), np.zeros(len(sides))
        self.alarms: dict[int, float] = {}
        self.history, self.repeats = Tally.empty(n_cells), Repeats()
        self.round, self.entities = 1, np.zeros(0, np.uint64)
        self.begin()

    def begin(self) -> None:
        """Start a run."""
        self.left_out: Counter[str] = Counter()
        self._tally = Tally.empty(self.history.counts.shape[1])
        self._candidates: list[np.ndarray] = []

    def add(self, cells: np.ndarray, batch: ReadBatch, at: np.ndarray) -> None:
        """Take the rows of a batch at some positions, given their cells."""
        clock, kept = batch.clock, np.flatnonzero(batch.is_original[at])
        self.left_out["copies"] += len(at) - len(kept)
        keys, times = batch.keys[at[kept]], batch.times[at[kept]]
        is_new = self.repeats.admit(keys, np.floor(times) if clock == DATE else times)
        self.left_out["repeats"] += len(kept) - int(is_new.sum())
        self.left_out["doubtful"] += self.repeats.n_doubtful
        kept, times = kept[is_new], times[is_new]
        cells = cells if len(kept) == len(at) else cells[kept]
        if batch.entities is None:
            self._tally = self._tally.with_rows(times, cells, self.limit)
        elif len(kept):
            draws = np.random.default_rng(self.repeats.n_rows).random(len(kept))
            rows = [batch.entities[at[kept]], draws, times, cells]
            if self._candidates:
                rows = [np.concatenate(pair) for pair in zip(self._candidates, rows, strict=True)]
            kept = _first_of_each(rows[0], periods(rows[2], clock), rows[1])[:MOST_KEYS]
            self.left_out["entities"] += len(rows[0]) - len(kept)
            self._candidates = [each[kept] for each in rows]

    def end(self, clock: str) -> None:
        """Test the run's rows."""
        self._test(self._tally, clock)
        if self._candidates:
            entities, _, times, cells = self._candidates
            for _, rows in by_code(np.unique(periods(times, clock), return_inverse=True)[1]):
                is_back = is_among(entities[rows], self.entities)
                if is_back.sum() > max(len(rows) / 2, len(self.entities) / 10):
                    self.round, self.entities, is_back[:] = self.round + 1, self.entities[:0], False
                    self.tests.restart()
                self.left_out["entities"] += int(is_back.sum())
                rows = rows[~is_back]
                self.entities = np.concatenate([self.entities, entities[rows]])[-MOST_KEYS:]
                tally = self._tally.with_rows(times[rows], cells[rows], self.limit)
                self._test(tally, clock, math.log(self.round * (self.round + 1)))
        left_out = self.left_out
        self.begin()
        self.left_out = left_out

    def measure(self, tally: Tally) -> tuple[np.ndarray, np.ndarray]:
        """Return the (steps, checks) events and trials."""
        return tally.counts @ self._events, tally.counts @ self._trials

    def get_state(self) -> dict[str, Any]:
        """Return plain data."""
        return {
            "tests": self.tests.get_state(),
            "peak": self.peak.tolist(),
            "alarms": [list(pair) for pair in self.alarms.items()],
            "round": self.round,
            "times": self.history.times.tolist(),
            "counts": self.history.counts.tolist(),
            "entities": pack(self.entities),
            "repeats": self.repeats.get_state(),
        }

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self.tests.set_state(state["tests"])
        self.repeats.set_state(state["repeats"])
        self.peak, self.entities = (
            read_array(state["peak"], self.peak.shape),
            unpack(state["entities"]),
        )
        self.round = check_number("round", state["round"], 1, whole=True)
        times = read_array(state["times"], (len(state["times"]),))
        counts = read_array(state["counts"], (len(times), self.history.counts.shape[1]))
        if (counts < 0).any() or (np.diff(times) <= 0).any():
            raise ValueError("its history is not one of counts in order of time")
        self.history = Tally(times, counts.astype(np.int64))
        for test, time in state["alarms"]:
            check_number("an alarm's test", test, 0, len(self.peak) - 1, whole=True)
            self.alarms[test] = check_number("an alarm's time", time, -math.inf, times[-1])
        return self

    def _test(self, tally: Tally, clock: str, penalty: float = 0.0) -> None:
        if not len(tally.times):
            return
        days = Tally(np.floor(tally.times), tally.counts) if clock == DATE else tally
        self.history = self.history.plus(days, self.limit)
        if self.by_period:
            tally = tally.grouped(periods(tally.times, clock))
        events, trials = (each[:, self.check_of] for each in self.measure(tally))
        evidence = (
            self.tests.update(np.where(self.is_low, trials - events, events), trials) - penalty
        )
        self.peak = np.maximum(self.peak, evidence.max(axis=0))
        is_over = evidence >= self.thresholds
        for test in np.flatnonzero(is_over.any(axis=0)).tolist():
            time = tally.times[is_over[:, test].argmax()]
            self.alarms.setdefault(test, float(np.floor(time) if clock == DATE else time))


def _indicator(members: Sequence[Any], n_cells: int) -> Any:
    """Return the (cells, checks) matrix that sums each check's cells."""
    starts = np.cumsum([0, *map(len, members)])
    cells = np.concatenate([np.zeros(0, np.intp), *members])
    return sparse.csc_array((np.ones(len(cells), np.int64), cells, starts), (n_cells, len(members)))


def _first_of_each(entities: np.ndarray, period: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Return the row of least draw for each entity and period, in the order of their hashes."""
    order = np.lexsort((draws, period, entities))
    is_first = (np.diff(entities[order]) != 0) | (np.diff(period[order]) != 0)
    return order[np.append(True, is_first)]
