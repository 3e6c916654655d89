"""The short note on each calibrated rule, and the key that follows the rules."""

import math
from typing import Any

from stumpworks.toolkit import format_estimate, format_levels, format_value

Annotations = dict[str, Any]


class Notes:
    """Writes the annotations of a tree's rules.

    What several rules share is written once, in the key: on a rule's line it would be taken for
    that rule's own.
    """

    def __init__(self, annotations: list[Annotations]) -> None:
        self.annotations = annotations
        self.groups = _numbered(annotations, "rate_pooled_with")
        self.pools = _numbered(annotations, "pooled_with")

    def interval(self, found: Annotations) -> str:
        """Write the note of a regressor's rule."""
        text = "interval varies by row"
        if (interval := found["interval"]) is not None:
            targets = interval if isinstance(interval[0], tuple) else [interval]
            text = "interval " + " x ".join(_interval(*ends) for ends in targets)
        elif offsets := found.get("offsets"):
            width = offsets[1] - offsets[0]
            ends = (f"{'-' if x < 0 else '+'} {format_estimate(abs(x), width)}" for x in offsets)
            text = "prediction {} to {}".format(*ends)
        return text + self._rows(found, found["n_calibration"])

    def classes(self, found: Annotations, probability: tuple[Any, float] | None) -> str:
        """Write the note of a classifier's rule, with any class and its probability."""
        parts = [found["decision"]] if found["decision"] else []
        if probability:
            label, share = probability
            parts.append(f"P({format_value(label)}) {min(max(share, 0.001), 0.999):.1%}")
        if pool := found["rate_pooled_with"]:
            parts.append(f"group {self.groups[pool][0]}")
        elif found["rate_bounds"]:
            is_named = probability is not None and probability[0] == found["rate_of"]
            parts.append(_rate(found, is_named))
        members = "varies by row" if found["set"] is None else format_levels(found["set"])
        count = None if found["rate_bounds"] else found["n_calibration"]
        return ", ".join([*parts, f"set {members}"]) + self._rows(found, count)

    def key(self, bounds: Any = None) -> list[str]:
        """Return the lines that explain the notes, and give the figures that rules share.

        ``bounds`` are those of a regressor's intervals.
        """
        first, lines = self.annotations[0], []
        if first.get("rate_bounds"):
            lines.append("A rate is measured on n calibration rows; its bounds are in brackets.")
        elif first["n_calibration"] is not None:
            lines.append("n counts a rule's calibration rows.")
        if self.groups:
            lines.append(
                "Small rules are measured with similar ones. A group's rate is not each rule's:"
            )
        for pool, (number, found) in self.groups.items():
            lines.append(f"  group {number} ({len(pool)} rules): {_rate(found, False)}")
        if self.pools:
            lines.append("Small rules are calibrated together with their neighbours:")
        for pool, (number, found) in self.pools.items():
            lines.append(f"  pool {number} ({len(pool)} rules): n={found['n_pool']}")
        for words, end in zip(("below", "above"), bounds or (), strict=False):
            if first.get("offsets") and end is not None:
                lines.append(f"No interval reaches {words} {format_value(float(end))}.")
        return lines

    def _rows(self, found: Annotations, count: int | None) -> str:
        parts = [] if count is None else [f"n={count}"]
        if pool := found["pooled_with"]:
            parts.append(f"pool {self.pools[pool][0]}")
        return f" ({', '.join(parts)})" if parts else ""


def _numbered(annotations: list[Annotations], name: str) -> dict[Any, tuple[int, Annotations]]:
    """Return each pool's number, in the order of the rules, and one member's annotations."""
    pools = {found[name]: found for found in annotations if found.get(name)}
    return {pool: (number, pools[pool]) for number, pool in enumerate(pools, 1)}


def _rate(found: Annotations, is_named: bool) -> str:
    """Write a held-out rate, with its bounds rounded outwards."""
    name = "rate" if is_named else f"rate of {format_value(found['rate_of'])}"
    if found["rate"] is None:
        return f"{name} unknown (n=0)"
    low, high = found["rate_bounds"]
    bounds = f"{math.floor(1000 * low) / 1000:.1%} to {math.ceil(1000 * high) / 1000:.1%}"
    return f"{name} {found['rate']:.1%} ({bounds}, n={found['n_rate']})"


def _interval(low: float, high: float) -> str:
    return f"[{format_estimate(low, high - low)}, {format_estimate(high, high - low)}]"
