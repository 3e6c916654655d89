"""The variables of a description, each defined from those of earlier steps."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

from stumpworks_workbench.description.records import Variable, call, walk


class Steps:
    """Collects the steps. What several outputs need is a step, so that it is written once."""

    def __init__(self) -> None:
        self._steps: list[dict[str, Any]] = []

    def let(self, **expressions: Any) -> list[Variable]:
        """Add a step, and return its variables."""
        self._steps.append({f"stumpworks_{name}": x for name, x in expressions.items()})
        return list(map(Variable, self._steps[-1]))

    def let_each(self, name: str, expressions: Sequence[Any]) -> list[Variable]:
        """Add a step of numbered variables."""
        return self.let(**{f"{name}_{k}": x for k, x in enumerate(expressions)})

    def argmax(self, name: str, values: Sequence[Any]) -> tuple[Any, Variable]:
        """Return the position of the first greatest value, and that value."""
        [top] = self.let(**{f"top_{name}": call("greatest", *values)})
        choices = chain(*((call("==", x, top), k) for k, x in enumerate(values)))
        return call("case", *choices, 0), top

    def normalised(self, name: str, values: Sequence[Any]) -> list[Any]:
        """Return each value divided by their sum."""
        parts = self.let_each(name, values)
        [total] = self.let(**{f"total_{name}": call("+", *parts)})
        return [call("/", part, total) for part in parts]

    def needed_by(self, outputs: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        """Return the steps, without the variables that no output depends on."""
        kept, read = [outputs], set()
        for step in reversed(self._steps):
            read |= {part.name for part in walk(kept[0].values()) if isinstance(part, Variable)}
            if needed := {name: x for name, x in step.items() if name in read}:
                kept.insert(0, needed)
        return tuple(kept[:-1])
