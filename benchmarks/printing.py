"""Markdown tables, as the benchmarks print them."""

from collections.abc import Iterable


def duration(seconds: float) -> str:
    for unit, scale in ("s", 1), ("ms", 1e-3):
        if seconds >= scale:
            return f"{float(f'{seconds / scale:.3g}'):g} {unit}"
    return f"{float(f'{seconds * 1e6:.3g}'):g} µs"


def print_header(*names: str) -> None:
    print()
    print_row(names)
    print("|" + "---|" * len(names))


def print_row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
