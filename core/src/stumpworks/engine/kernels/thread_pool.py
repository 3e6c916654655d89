"""Threads that stay in compiled code, and take shares of jobs that last only microseconds.

A leader posts numbered jobs on a board. Each share of a job is done by whoever claims it first.
So the leader never waits for a thread that has not started: on a busy machine it works alone.
"""

import numpy as np

from stumpworks.engine.kernels.compiling import inlined
from stumpworks.engine.kernels.layout import Array
from stumpworks.engine.kernels.processor import give_way, raise_to, read_shared

DISMISSED = 2**62  # In the place of a job's number.
# Counters only rise. A board has a row for each share, and a last one for the newest job.
_CLAIMED, _DONE = 0, 1
_WIDTH = 16  # So that no two rows have a line of the cache in common.
_SPINS = 100_000  # Some tens of microseconds.


def new_board(n_shares: int) -> Array:
    """Return the counters for jobs of this many shares."""
    return np.zeros((n_shares + 1, _WIDTH), np.int64)


def dismiss(board: Array) -> None:
    """Make every thread that waits for a job return."""
    board[-1, 0] = DISMISSED


@inlined
def post(board: Array, job: int) -> None:
    """Offer a job. Whoever claims a share sees all that the leader wrote before."""
    raise_to(board[-1], job)


@inlined
def next_job(board: Array, last: int) -> int:
    """Wait for a job after ``last``, and return its number."""
    return _wait(board[-1], last + 1)


@inlined
def claim(board: Array, share: int, job: int) -> bool:
    """Tell whether the caller is the first to ask for this share, and so has to do it."""
    counter = board[share][_CLAIMED:]
    return read_shared(counter) < job and raise_to(counter, job) < job


@inlined
def report(board: Array, share: int, job: int) -> None:
    """Say that a share is done."""
    raise_to(board[share][_DONE:], job)


@inlined
def await_reports(board: Array, job: int) -> None:
    """Wait until every share is done."""
    for share in range(len(board) - 1):
        _wait(board[share][_DONE:], job)


@inlined
def _wait(counter: Array, least: int) -> int:
    spins = 0
    while read_shared(counter) < least:
        spins += 1
        if spins > _SPINS:
            give_way()
    return read_shared(counter)
