"""A job, and its time and memory beside its peers'. Memory is read from Linux's /proc."""

import ctypes
import gc
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

OURS = "stumpworks"
Calls = dict[str, Callable[[], object]]

_SECONDS, _REPEATS = 0.2, 300
# A peer that takes longer than this is not tried on the next size.
_PATIENCE = 2.5


class Job(NamedTuple):
    """``make(size)`` prepares one call for each library, by its name."""

    name: str
    sizes: tuple[int, ...]
    make: Callable[[int], Calls]


class Cost(NamedTuple):
    """The best time in seconds, and the most memory that a call adds, in bytes."""

    seconds: float
    memory: float


def measure(job: Job) -> list[dict[str, Cost]]:
    """Return each library's cost at each size."""
    costs: list[dict[str, Cost]] = []
    for size in job.sizes:
        calls = job.make(size)
        if costs:
            keen = [name for name, cost in costs[-1].items() if cost.seconds < _PATIENCE]
            calls = {name: call for name, call in calls.items() if name in (OURS, *keen)}
        for name in [OURS] if costs else calls:
            calls[name]()  # May compile, import, or start workers.
        first = {name: _with_memory(call) for name, call in calls.items()}
        times = {name: [cost.seconds] for name, cost in first.items()}
        # The calls take turns, so that they share any disturbance. A slow one runs only once.
        while waiting := [n for n, spent in times.items() if _wants_more(spent)]:
            for name in waiting:
                times[name].append(_timed(calls[name])[0])
        costs.append({name: Cost(min(times[name]), first[name].memory) for name in calls})
    return costs


def _wants_more(spent: list[float]) -> bool:
    if len(spent) == 1:
        return spent[0] < 1.5
    return sum(spent[1:]) < _SECONDS and len(spent) < _REPEATS


def _timed(call: Callable[[], object]) -> tuple[float, object]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def _with_memory(call: Callable[[], object]) -> Cost:
    """Run a call once. One that starts a process reports that process's cost itself."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _peak()
    seconds, result = _timed(call)
    return Cost(seconds, result.memory if isinstance(result, Cost) else _peak() - before)


def _peak() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0])
