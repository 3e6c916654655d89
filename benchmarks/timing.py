"""Side-by-side timing, shared by the benchmarks."""

import time
from collections.abc import Callable, Iterable


def fastest(calls: dict[str, Callable[[], object]], seconds: float = 1.5) -> dict[str, float]:
    """Return each call's best time. The calls take turns, so that they share any disturbance.

    Each is repeated until it has used ``seconds``, so a call slower than that runs once.
    """
    times: dict[str, list[float]] = {name: [] for name in calls}
    while waiting := [n for n, spent in times.items() if sum(spent) < seconds and len(spent) < 500]:
        for name in waiting:
            start = time.perf_counter()
            calls[name]()
            times[name].append(time.perf_counter() - start)
    return {name: min(spent) for name, spent in times.items()}


def duration(seconds: float) -> str:
    for unit, scale in ("s", 1), ("ms", 1e-3):
        if seconds >= scale:
            return f"{seconds / scale:.3g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def print_header(*names: str) -> None:
    print()
    print_row(names)
    print("|" + "---|" * len(names))


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
