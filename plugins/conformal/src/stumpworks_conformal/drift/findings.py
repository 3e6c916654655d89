"""What the checks have found, as records and in words."""

import bisect
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import rel_entr

from stumpworks_conformal.drift.stream import Stream
from stumpworks_conformal.drift.tally import DATE, RUN, Tally, as_days, coarsen, periods

_MOST_PERIODS = 40
_LOG_LARGEST = math.log(1e300)


class Drift(NamedTuple):
    """When an alarm was raised, and the stretch around it that departs most from the limit."""

    raised: Any
    start: Any
    end: Any
    n: int
    observed: float


@dataclass(frozen=True)
class Finding:
    """The state of one check.

    Attributes
    ----------
    kind : str
        "coverage", "rate of" a class, "recall", "precision", "error", "share", "missing",
        "outside range", "new levels" or "above median".
    subject : str
        The rows or the column, in words.
    rules : tuple of int
        The leaves of the rules concerned.
    column : str or None
        The column concerned.
    n : int
        The rows that were counted for it.
    observed : float or None
        Their rate.
    expected : float or None
        The promised level, or the rate in calibration.
    low, high : float or None
        The limits that are tested.
    is_promise : bool
        Whether it tests outcomes; otherwise it tests inputs.
    e_value, threshold : float
        The most evidence of drift so far, and how much raises the alarm.
    drift : Drift or None
        After an alarm: ``raised``, its time; and the ``start``, ``end``, ``n`` and ``observed``
        rate of the stretch that departs most. A time is a date, a number, or the run's number.
    """

    kind: str
    subject: str
    rules: tuple[int, ...]
    column: str | None
    n: int
    observed: float | None
    expected: float | None
    low: float | None
    high: float | None
    is_promise: bool
    e_value: float
    threshold: float
    drift: Drift | None

    @property
    def alarm(self) -> bool:
        """Whether the check has raised an alarm."""
        return self.drift is not None

    @property
    def limits(self) -> str:
        """The limits in words."""
        if self.low and self.high is not None:
            return f"{self.low:.1%} to {self.high:.1%}"
        return f"at least {self.low:.1%}" if self.high is None else f"at most {self.high:.1%}"


class History(NamedTuple):
    """The periods' names and last times, and the (periods, findings) events and trials."""

    periods: list[str]
    ends: list[Any]
    events: np.ndarray
    trials: np.ndarray

    def period_of(self, time: Any) -> int:
        """Return the position of the period that holds a time of a `Drift`."""
        return bisect.bisect_left(self.ends, time)


def list_findings(stream: Stream, clock: str, is_promise: bool) -> list[Finding]:
    """Return the state of each of a stream's checks."""
    findings, (events, trials) = [], stream.measure(stream.history)
    for at, check in enumerate(stream.checks):
        tests, drift = np.flatnonzero(stream.check_of == at).tolist(), None
        k, n = events[:, at], trials[:, at]
        if raised := [test for test in tests if test in stream.alarms]:
            drift = _locate(stream, min(raised, key=stream.alarms.__getitem__), k, n, clock)
        findings.append(
            Finding(
                check.kind,
                check.subject,
                tuple(check.rules),
                check.column,
                int(n.sum()),
                float(k.sum() / n.sum()) if n.any() else None,
                check.expected,
                check.low,
                check.high,
                is_promise,
                math.exp(min(stream.peak[tests].max(), _LOG_LARGEST)),
                1 / check.risk,
                drift,
            )
        )
    return findings


def tabulate_history(streams: list[Stream], clock: str) -> History:
    """Count the streams' rows by day, week, month or year, or in a few dozen stretches."""
    times = np.unique(np.concatenate([stream.history.times for stream in streams]))
    if clock == DATE:
        days = as_days(times)
        mondays = days - (days.astype(np.int64) + 3) % 7
        ladder = days, mondays, days.astype("datetime64[M]"), days.astype("datetime64[Y]")
        most = _MOST_PERIODS, _MOST_PERIODS // 2, 3 * _MOST_PERIODS, math.inf
        starts = next(s for s, n in zip(ladder, most, strict=True) if len(np.unique(s)) <= n)
        if len(np.unique(ladder[2])) == len(days) > 2 and starts is days:  # One date a month.
            starts = ladder[2]
        period = np.unique(starts, return_inverse=True)[1]
    else:
        period = coarsen(times, _MOST_PERIODS)
    is_last = np.diff(period, append=len(period)) > 0
    ends = [name_time(time, clock) for time in times[is_last]]
    names = list(map(str, starts[is_last] if clock == DATE else ends))
    measured = []
    for stream in streams:
        counts = np.zeros((len(names), stream.history.counts.shape[1]), np.int64)
        np.add.at(counts, period[times.searchsorted(stream.history.times)], stream.history.counts)
        measured.append(stream.measure(Tally(times, counts)))
    return History(names, ends, *map(np.hstack, zip(*measured, strict=True)))


def stability_index(counts: np.ndarray, expected: np.ndarray) -> float | None:
    """Return the population stability index of two samples' counts.

    A count of zero is taken as half a row, which keeps the index finite.
    """
    if not counts.any():
        return None
    is_met = (counts > 0) | (expected > 0)
    new, old = (np.maximum(each[is_met], 0.5) / each.sum() for each in (counts, expected))
    return float(((new - old) * np.log(new / old)).sum())


def name_time(time: float, clock: str) -> Any:
    """Return an ISO date, or a number."""
    if clock == DATE:
        return str(as_days(np.array(time)))
    return int(time) if clock == RUN or time % 1 == 0 else float(time)


def _locate(stream: Stream, test: int, events: np.ndarray, trials: np.ndarray, clock: str) -> Drift:
    times, raised = stream.history.times, stream.alarms[test]
    labels = periods(times, clock) if stream.by_period else times
    step = np.unique(labels, return_inverse=True)[1]
    k, n = np.bincount(step, events), np.bincount(step, trials)
    against, at = n - k if stream.is_low[test] else k, step[times.searchsorted(raised)]
    span = _worst_stretch(against, n, stream.tests.limits[test], at)
    start, end = times[(span.start <= step) & (step < span.stop) & (trials > 0)][[0, -1]]
    when = [name_time(time, clock) for time in (raised, start, end)]
    return Drift._make([*when, int(n[span].sum()), float(k[span].sum() / n[span].sum())])


def _worst_stretch(events: np.ndarray, trials: np.ndarray, limit: Any, at: Any) -> slice:
    """Extend one step backwards, then forwards, as far as maximises the likelihood ratio."""

    def best(k: np.ndarray, n: np.ndarray) -> int:
        ratio = rel_entr(k, n * limit) + rel_entr(n - k, n * (1 - limit))
        return int(np.where(n > 0, np.where(k > n * limit, ratio, -ratio), -np.inf).argmax())

    start = at - best(events[at::-1].cumsum(), trials[at::-1].cumsum())
    k, n = (each[start:].cumsum()[at - start :] for each in (events, trials))
    return slice(start, at + best(k, n) + 1)
