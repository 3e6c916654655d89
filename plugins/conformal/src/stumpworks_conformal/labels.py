"""Labels and groups, from any library, as positions in a list."""

import datetime
from typing import Any, NoReturn

import narwhals.stable.v2 as nw
import numpy as np

from stumpworks.toolkit import as_distinct, read_cells, read_labels

_NO_YES = [
    ("0", "1"),
    ("-1", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("negative", "positive"),
    ("neg", "pos"),
]


def positive_class(classes: Any, counts: Any, positive: Any = None) -> Any:
    """Return the class whose rate, probability and recall are reported.

    Parameters
    ----------
    classes : array-like of shape (classes,)
        The labels.
    counts : array-like of shape (classes,)
        The number, or share, of the rows of each.
    positive : label, optional
        The user's choice, which is checked.

    Returns
    -------
    label or None
        Of two classes, the one that says so (1, True, yes, y, positive, in any case) beside its
        opposite; else the rarer one, or on a tie the last. None for any other number of classes.

    Examples
    --------
    >>> positive_class(["bad", "good"], [300, 700])
    'bad'
    """
    labels = np.asarray(classes, object).tolist()
    if positive is not None:
        if np.ndim(positive) or positive not in labels:
            raise ValueError(f"positive={positive!r} is not one of the classes, {labels!r:.200}.")
        return labels[labels.index(positive)]
    if len(labels) != 2:
        return None
    words = [str(label).strip().casefold().removesuffix(".0") for label in labels]
    for no, yes in _NO_YES:
        if {no, yes} == set(words):
            return labels[words.index(yes)]
    return labels[int(counts[1] <= counts[0])]


def class_positions(y: Any, classes: np.ndarray, n_rows: int) -> np.ndarray:
    """Return the position of each row's label among the model's classes, which must have it."""
    positions, unknown = find_classes(y, classes, n_rows)
    if unknown:
        refuse_label(next(iter(unknown)), classes)
    return positions


def find_classes(y: Any, classes: np.ndarray, n_rows: int) -> tuple[np.ndarray, dict[Any, int]]:
    """Return each label's position, or one past the last; and the rows of each unknown label."""
    if isinstance(y, np.ndarray) and y.dtype == object and y.shape == (n_rows,):
        found, codes = read_groups(y, n_rows)  # A new label may be of another type.
        if found[-1:] == [None]:
            read_one_target(y, n_rows)  # Raises.
    else:
        labels, codes = read_one_target(y, n_rows)
        found = labels.tolist()
    known = {label: position for position, label in enumerate(classes.tolist())}
    positions = [known.get(label, len(known)) for label in found]
    unknown = {}
    if len(known) in positions:
        counts = np.bincount(codes).tolist()
        unknown = {label: n for label, n in zip(found, counts, strict=True) if label not in known}
    return renumber(codes, positions), unknown


def refuse_label(label: Any, classes: np.ndarray, advice: str = "") -> NoReturn:
    """Name a label that the model does not know."""
    raise ValueError(
        f"y holds the label {label!r}, which is unknown to the model. Its classes are "
        f"{np.array2string(classes, separator=', ', threshold=20)}.{advice}"
    )


def read_one_target(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted labels of a single target, and each row's position among them."""
    classes, codes = read_labels(y, n_rows)
    if len(classes) != 1:
        raise ValueError(f"Prediction sets need one column of labels; y has {len(classes)}.")
    return classes[0], codes[:, 0]


def read_groups(groups: Any, n_rows: int) -> tuple[list[Any], np.ndarray]:
    """Return the sorted groups, with None last if any is missing, and each row's position."""
    if isinstance(groups, np.ndarray) or not nw.dependencies.is_into_series(groups):
        groups = np.asarray(groups, object if isinstance(groups, list | tuple) else None)
    shape = groups.shape if isinstance(groups, np.ndarray) else (len(groups),)
    if shape != (n_rows,):
        raise ValueError(f"The groups need one value for each of {n_rows} rows; got {shape}.")
    values, positions, *_ = as_distinct(read_cells(groups))
    values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
    order = sorted(range(len(values)), key=lambda at: (isinstance(values[at], str), values[at]))
    levels, numbers = [_saveable(values[at]) for at in order], np.argsort(order).tolist()
    if positions.min(initial=0) < 0:
        return [*levels, None], np.array([*numbers, len(order)], np.intp)[positions]
    return levels, renumber(positions, numbers)


def _saveable(group: Any) -> Any:
    """Replace what a model file cannot hold, such as a band from ``pandas.cut``, by its text."""
    return group if isinstance(group, str | int | float | datetime.date) else str(group)


def renumber(codes: np.ndarray, numbers: list[int]) -> np.ndarray:
    """Return ``numbers[codes]``, without a pass over the rows if that changes nothing."""
    if numbers == list(range(len(numbers))):
        return codes.astype(np.intp, copy=False)
    return np.array(numbers, np.intp)[codes]
