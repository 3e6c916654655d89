"""How well a division of rows, such as a tree's leaves, mixes the sensitive groups.

Every measure takes ``sensitive``, one value a row or a table of several columns, and ``parts``,
each row's leaf (from ``apply``), cluster or predicted class. It reports the worst part.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from stumpworks import DATA_TYPE_TABULAR
from stumpworks.toolkit import Column, Schema, is_frame, read_cells, read_weights
from stumpworks_fair.groups import Groups
from stumpworks_fair.kernels.mixing import balance_of, cost_of, privacy_of


def balance(sensitive: Any, parts: Any, *, sample_weight: Any = None) -> float:
    """Return the least ratio, either way round, of a group's share of a part to its overall share.

    It is 1 if every part mirrors the whole, and 0 if a part lacks a group.

    Parameters
    ----------
    sensitive, parts : array-like
        Each row's sensitive value, and its leaf, cluster or predicted class.
    sample_weight : array-like, optional
        The weights by which shares are taken.

    References
    ----------
    Chierichetti, Kumar, Lattanzi and Vassilvitskii (2017). Fair clustering through fairlets.

    Examples
    --------
    >>> balance(list("fffmfmmm"), [0, 0, 0, 0, 1, 1, 1, 1])
    0.5
    """
    _, amounts = _cross_table(sensitive, parts, sample_weight)
    shares = amounts.sum(axis=0) / amounts.sum()
    return min(balance_of(part, part.sum(), shares) for part in amounts)


def max_fairness_cost(
    sensitive: Any,
    parts: Any,
    ideal: Mapping[Any, float] | None = None,
    *,
    sample_weight: Any = None,
) -> float:
    """Return the largest, over parts, of the groups' mean distance from their ideal shares.

    Parameters
    ----------
    sensitive, parts : array-like
        Each row's sensitive value, and its leaf, cluster or predicted class.
    ideal : dict, optional
        Each group's ideal share. By default, its overall share.
    sample_weight : array-like, optional
        The weights by which shares are taken.

    Examples
    --------
    >>> max_fairness_cost(list("fffmfmmm"), [0, 0, 0, 0, 1, 1, 1, 1])
    0.25
    """
    groups, amounts = _cross_table(sensitive, parts, sample_weight)
    totals = amounts.sum(axis=0)
    shares = totals / totals.sum() if ideal is None else groups.read_ideal(ideal)
    amounts, shares = np.ascontiguousarray(amounts[:, totals > 0]), shares[totals > 0]
    return max(cost_of(part, part.sum(), shares) for part in amounts)


def k_anonymity(sensitive: Any, parts: Any) -> int:
    """Return the fewest rows that share a part and a group. Every part has at least as many.

    Parameters
    ----------
    sensitive, parts : array-like
        Each row's sensitive value, and its leaf, cluster or predicted class.

    References
    ----------
    Sweeney (2002). k-anonymity: a model for protecting privacy.

    Examples
    --------
    >>> k_anonymity(list("fffmfmmm"), [0, 0, 0, 0, 1, 1, 1, 1])
    1
    """
    return int(_privacy(sensitive, parts)[:, 0].min())


def l_diversity(sensitive: Any, parts: Any) -> int:
    """Return the fewest distinct groups in a part.

    Parameters
    ----------
    sensitive, parts : array-like
        Each row's sensitive value, and its leaf, cluster or predicted class.

    References
    ----------
    Machanavajjhala, Kifer, Gehrke and Venkitasubramaniam (2007). l-diversity: privacy beyond
    k-anonymity.

    Examples
    --------
    >>> l_diversity(list("fffmfmmm"), [0, 0, 0, 0, 1, 1, 1, 1])
    2
    """
    return int(_privacy(sensitive, parts)[:, 1].min())


def t_closeness(sensitive: Any, parts: Any, *, categorical: bool = False) -> float:
    """Return the largest earth mover's distance between a part's groups and those of all rows.

    The distinct values of one complete column of numbers or dates lie evenly spaced from 0 to 1.
    Any other two groups are 1 apart.

    Parameters
    ----------
    sensitive, parts : array-like
        Each row's sensitive value, and its leaf, cluster or predicted class.
    categorical : bool
        Whether numbers are codes without an order.

    References
    ----------
    Li, Li and Venkatasubramanian (2007). t-closeness: privacy beyond k-anonymity and l-diversity.

    Examples
    --------
    >>> t_closeness(list("fffmfmmm"), [0, 0, 0, 0, 1, 1, 1, 1])
    0.25
    """
    return float(_privacy(sensitive, parts, categorical)[:, 2].max())


def _privacy(sensitive: Any, parts: Any, categorical: bool = False) -> np.ndarray:
    groups, counts = _cross_table(sensitive, parts)
    shares, ordered = groups.shares(), groups.ordered and not categorical
    return np.array([privacy_of(part, part.sum(), shares, ordered) for part in counts])


def _cross_table(sensitive: Any, parts: Any, weight: Any = None) -> tuple[Groups, np.ndarray]:
    """Return the groups, and the amount of each in every part that has any."""
    groups, (labels, _) = Groups.learn(*_read("sensitive", sensitive)), _read("parts", parts)
    if labels.shape != (len(groups.codes), 1):
        raise ValueError(
            f"parts needs one label for each of the {len(groups.codes)} rows of sensitive; it has "
            f"the shape {np.shape(parts)}."
        )
    distinct, part = np.unique(labels[:, 0], return_inverse=True)
    shape, weight = (len(distinct), len(groups.labels)), read_weights(weight, len(part))
    amounts = np.bincount(part * shape[1] + groups.codes, weight, shape[0] * shape[1])
    if not amounts.any():
        raise ValueError("Every row has a weight of zero.")
    amounts = amounts.reshape(shape).astype(np.float64)
    return groups, amounts[amounts.any(axis=1)]


def _read(name: str, values: Any) -> tuple[np.ndarray, tuple[Column, ...]]:
    if not (isinstance(values, np.ndarray) or is_frame(values) or hasattr(values, "to_frame")):
        values = np.array(values, object)
    if is_frame(values) or np.ndim(values) == 2:
        schema, data = Schema.learn({DATA_TYPE_TABULAR: values})
        return data[DATA_TYPE_TABULAR], schema.columns
    if np.ndim(values) != 1 or not len(values):
        raise ValueError(
            f"{name} must hold a value for each row; got the shape {np.shape(values)}."
        )
    column, encoded = Column.learn(name, read_cells(values))
    return encoded[:, None], (column,)
