"""What is written and drawn at each end of a tree."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from sklearn.base import is_regressor

from stumpworks.toolkit import Node, format_value
from stumpworks_workbench.modelling.parts import classes_of, estimator_of, is_calibrated
from stumpworks_workbench.pictures.labels import (
    format_coverage_level,
    format_outcome,
    format_promise,
    spreads_of,
)
from stumpworks_workbench.pictures.style import ACCENT, INK, colour


class Mark(NamedTuple):
    """A rectangle in a leaf's bar: its ends from 0 to 1, its height in points, and its colour."""

    start: float
    end: float
    height: float
    colour: Any


class Leaves:
    """The columns beside the ends of a tree: prediction, rows, a bar, and the interval or set."""

    def __init__(self, model: Any, ends: list[Node]) -> None:
        self.classes, tree = classes_of(model), estimator_of(model)
        self.rules = {r.leaf: r for r in model.list_rules()} if is_calibrated(model) else {}
        self.is_numeric = is_regressor(tree) and len(ends[0].value) == 1
        self.has_spread = self.is_numeric and getattr(tree, "criterion", "") == "squared_error"
        self.spreads = spreads_of(tree.tree_.value)
        # Older model files lack the observed shares.
        self.unobserved = next((n.adjustment for n in ends if n.n_samples and not n.observed), "")
        self.is_mean = not tree.tree_.is_adjusted and getattr(tree, "leaf_quantile", None) is None
        self.headings = ["leaf", "prediction", "rows", ""]
        if self.rules:
            self.headings[3] = (
                f"{format_coverage_level(model)} {'set' if self.classes else 'interval'}"
            )
        points = [x for node in ends for x in self._points(node) if math.isfinite(x)]
        self.low, self.high = (min(points), max(points)) if points else (0.0, 1.0)

    @property
    def bar_heading(self) -> str:
        """What the bars show."""
        if self.is_numeric:
            return f"{'mean' if self.is_mean else 'value'} ± sd" * self.has_spread
        return f"{self.unobserved or 'class'} shares" if self.classes else ""

    @property
    def legend(self) -> list[tuple[str, Any]]:
        """The name and colour of each class."""
        return [(format_value(label), colour(k)) for k, label in enumerate(self.classes or ())]

    def texts(self, node: Node) -> list[str]:
        """Return the text under each heading."""
        rule = self.rules.get(node.index)
        prediction = format_outcome(rule or node, self.spreads)
        if not node.is_leaf:
            hidden = sum(each.is_leaf for each in node.walk())
            return ["…", prediction, f"{node.n_samples:,}", f"{hidden:,} rules not drawn"]
        return [
            str(node.index),
            prediction,
            f"{node.n_samples:,}",
            format_promise(rule) if rule else "",
        ]

    def marks(self, node: Node) -> Iterator[Mark]:
        """Yield the class shares side by side; or the interval, the spread and the prediction."""
        if self.classes:
            start, shares = 0.0, node.value if self.unobserved else node.observed
            for position, share in enumerate(shares or ()):
                if share:
                    yield Mark(start, start := start + share, 11, colour(position))
        elif self.is_numeric:
            value, below, above, *interval = map(self._scaled, self._points(node))
            yield Mark(below, above, 9, "#a9d1ea")
            if interval:
                yield Mark(interval[0], interval[1], 1.6, ACCENT)
            yield Mark(value - 0.008, value + 0.008, 13, INK)

    def _points(self, node: Node) -> list[float]:
        if not self.is_numeric:
            return []
        value, spread = node.value[0], math.sqrt(max(node.impurity, 0)) * self.has_spread
        rule = self.rules.get(node.index)
        interval = (rule and rule.annotations.get("interval")) or ()
        return [value, value - spread, value + spread, *interval]

    def _scaled(self, value: float) -> float:
        return min(max((value - self.low) / (self.high - self.low or 1), 0), 1)
