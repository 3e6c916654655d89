"""Threads that stay in compiled code, and take shares of jobs that last only microseconds.

A leader posts numbered jobs. Each share of a job is done by whoever claims it first.
So the leader never waits for a thread that has not started: on a busy machine it works alone.
"""

import numpy as np

from stumpworks.engine.kernels.compiling import inlined
from stumpworks.engine.kernels.intrinsics import give_way, raise_to, read_shared
from stumpworks.engine.kernels.layout import Array

DISMISSED = 2**62  # In the place of a job's number.
# Counters only rise. There is a row for each share, and a last one for the newest job.
_CLAIMED, _DONE = 0, 1
_WIDTH = 16  # So that no two rows have a line of the cache in common.
_SPINS = 100_000  # Some tens of microseconds.


def new_counters(n_shares: int) -> Array:
    """Return the counters for jobs of this many shares."""
    return np.zeros((n_shares + 1, _WIDTH), np.int64)


def dismiss(counters: Array) -> None:
    """Make every thread that waits for a job return."""
    counters[-1, 0] = DISMISSED


@inlined
def post(counters: Array, job: int) -> None:
    """Offer a job. Whoever claims a share sees all that the leader wrote before."""
    raise_to(counters[-1], job)


@inlined
def next_job(counters: Array, last: int) -> int:
    """Wait for a job after ``last``, and return its number."""
    return _wait(counters[-1], last + 1)


@inlined
def claim(counters: Array, share: int, job: int) -> bool:
    """Tell whether the caller is the first to ask for this share, and so has to do it."""
    counter = counters[share][_CLAIMED:]
    return read_shared(counter) < job and raise_to(counter, job) < job


@inlined
def report(counters: Array, share: int, job: int) -> None:
    """Say that a share is done."""
    raise_to(counters[share][_DONE:], job)


@inlined
def await_reports(counters: Array, job: int) -> None:
    """Wait until every share is done."""
    for share in range(len(counters) - 1):
        _wait(counters[share][_DONE:], job)


@inlined
def _wait(counter: Array, least: int) -> int:
    spins = 0
    while read_shared(counter) < least:
        spins += 1
        if spins > _SPINS:
            give_way()
    return read_shared(counter)
