"""The time limit, Ctrl-C and progress of a search."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager

import numpy as np
from numba.core.event import install_timer

_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_BETWEEN_LINES = 2.0


class Stopped(Exception):
    """The search was told to stop."""


class Clock:
    """Runs work on another thread, since compiled code sees neither the time nor a signal.

    Attributes
    ----------
    stop : ndarray of one bool
        Set when the work must end. The kernels read it.
    """

    def __init__(self, seconds: float, verbose: bool) -> None:
        self.stop, self._verbose = np.zeros(1, bool), verbose
        self._start = time.monotonic()
        self._deadline, self._next_line = self._start + seconds, _SECONDS_BETWEEN_LINES

    def without_compilation(self) -> AbstractContextManager[None]:
        """Put the deadline back by the time that a block spends compiling or loading kernels."""

        def extend(seconds: float) -> None:
            self._deadline += seconds

        return install_timer("numba:compiler_lock", extend)

    def run(self, work: Callable[[], object], describe: Callable[[], str]) -> bool:
        """Tell whether the work ended in time. It raises `Stopped` soon after `stop` is set."""
        with ThreadPoolExecutor(1) as pool:
            try:
                future = pool.submit(work)
                while (left := self._deadline - time.monotonic()) > 0:
                    if wait([future], min(left, _SECONDS_BETWEEN_LOOKS)).done:
                        break
                    if time.monotonic() - self._start >= self._next_line:
                        self.show(describe())
            finally:
                self.stop[0] = True
        try:
            future.result()
        except Stopped:
            return False
        return True

    def show(self, text: str) -> None:
        """Write a line of progress to standard error, if that is wanted."""
        elapsed = time.monotonic() - self._start
        self._next_line = elapsed + _SECONDS_BETWEEN_LINES
        if self._verbose:
            print(f"Optimal search, {elapsed:.0f} s: {text}", file=sys.stderr, flush=True)
