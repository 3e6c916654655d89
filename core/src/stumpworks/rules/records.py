"""Rules as plain data. Every renderer reads these."""

from dataclasses import dataclass, field
from typing import Any

from stumpworks.base.conditions import Condition


@dataclass(frozen=True)
class Rule:
    """One leaf: the conditions that lead to it, and what it predicts.

    Attributes
    ----------
    leaf : int
        The leaf's number, as ``apply`` returns it.
    conditions : tuple of Condition
        All must hold. Those on one column are merged into one.
    prediction : object
        The class or value; a tuple of them for several targets.
    value : tuple of float
        The share of each class, or the value of each target.
    n_samples, weight, impurity : int, float, float
        The number, total weight and impurity of the leaf's training rows.
    note : str
        Text that a plugin adds after the prediction, such as a calibrated interval.
    annotations : dict
        The same as data.
    adjustment : {"", "weighted", "adjusted"}
        Why `value` is not the plain one of the leaf's rows: its class shares are weighted, or it
        was shrunk or constrained.
    observed : tuple of float or None
        With an `adjustment`, each class's share of the leaf's rows, if the model recorded it.
    formula : object or None
        The model of a leaf that is not constant; its ``str`` is its text. `prediction` and `value`
        then only summarise the leaf's training rows.
    description : str
        The task's own wording of `value`, which is printed in place of `prediction`.
    """

    leaf: int
    conditions: tuple[Condition, ...]
    prediction: Any
    value: tuple[float, ...]
    n_samples: int
    weight: float
    impurity: float
    note: str = ""
    annotations: dict[str, Any] = field(default_factory=dict)
    adjustment: str = ""
    observed: tuple[float, ...] | None = None
    formula: Any = None
    description: str = ""
