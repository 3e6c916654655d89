"""The ``groups`` parameter, and the user's group of each row."""

from typing import Any, NamedTuple

import numpy as np

from stumpworks import DATA_TYPE_TABULAR, Modalities
from stumpworks.toolkit import as_narwhals, is_frame
from stumpworks_conformal.labels import read_groups, renumber
from stumpworks_conformal.trees.structure import is_tree


class Grouping(NamedTuple):
    """What divides the rows into strata.

    Attributes
    ----------
    leaf, label : bool
        Whether the leaf does, and the class.
    source : str, callable or None
        The column or function that gives the user's groups, unless they come as an argument.
    pools_classes : bool
        Whether the classes that were rare in training share a threshold.
    """

    leaf: bool = False
    label: bool = False
    source: Any = None
    pools_classes: bool = False

    @classmethod
    def read(cls, groups: Any) -> "Grouping":
        """Parse any value of the parameter but "auto"."""
        items = [] if groups is None else groups if isinstance(groups, list | tuple) else [groups]
        if all(isinstance(item, str) or callable(item) for item in items):
            sources = [item for item in items if item not in ("leaf", "class")]
            if len(sources) <= 1:
                return cls("leaf" in items, "class" in items, *sources)
        raise ValueError(
            "groups takes None, 'leaf', 'class', one column name or function of X, or a list of "
            "these. Pass an array of each row's group to fit or calibrate, as groups=."
        )

    def check(self, estimator: Any, is_regressor: bool, is_split: bool) -> None:
        """Raise if the estimator or the scheme cannot be divided in this way."""
        if self.leaf and not is_tree(estimator):
            raise ValueError(f"groups='leaf' needs a single tree, not {type(estimator).__name__}.")
        if self.leaf and not is_split:
            raise ValueError(
                "groups='leaf' needs cv=None: each fold would have other leaves. With cv, leave "
                "groups out; for numbers, scorer='normalised' still fits the width to the leaf."
            )
        if self.label and is_regressor:
            raise ValueError("groups='class' needs a classifier.")

    def values(self, X: Any, given: Any) -> Any:
        """Return each row's group, or None if there are none."""
        if self.source is None:
            return given
        if given is not None:
            raise ValueError(f"The groups come from {self.source!r}; do not also pass groups=.")
        if callable(self.source):
            return self.source(X)
        table: Any = X.parts.get(DATA_TYPE_TABULAR) if isinstance(X, Modalities) else X
        if not is_frame(table) or self.source not in as_narwhals(table).columns:
            raise ValueError(
                f"groups={self.source!r} is not 'auto', 'leaf' or 'class', nor a column of X."
            )
        return as_narwhals(table)[self.source].to_native()


def group_positions(values: Any, levels: list[Any], n_rows: int) -> np.ndarray:
    """Return each row's position among the calibrated groups; one past the last if it is new."""
    found, codes = read_groups(values, n_rows)
    known = {level: position for position, level in enumerate(levels)}
    return renumber(codes, [known.get(level, len(levels)) for level in found])
