"""The formulas of a tree as a table."""

from typing import Any

from stumpworks.toolkit import Formula, format_premise

_COLUMNS = "leaf", "rule", "link", "term", "column", "coefficient", "low", "high", "missing"


def coefficient_table(model: Any) -> dict[str, list[Any]]:
    """Return the coefficients of a tree with linear leaves, in the columns' own units.

    Parameters
    ----------
    model : fitted tree, calibrated or not

    Returns
    -------
    dict of lists
        ``pandas.DataFrame`` and ``polars.DataFrame`` take it. Each leaf has a row for its
        intercept, whose ``low`` and ``high`` clip the whole sum, and a row for each term, with the
        fields of its ``Term``.

    Examples
    --------
    >>> import numpy as np
    >>> from stumpworks import RuleTreeRegressor
    >>> X = np.arange(101.0).reshape(-1, 1)
    >>> table = coefficient_table(RuleTreeRegressor(leaf_model="linear").fit(X, 3 + 2 * X[:, 0]))
    >>> table["coefficient"]
    [3.0, 2.0]
    """
    rows: list[tuple[Any, ...]] = []
    for rule in model.list_rules():
        if not isinstance(formula := rule.formula, Formula):
            raise ValueError("Only a tree with leaf_model='linear' has coefficients.")
        leaf = rule.leaf, format_premise(rule), formula.link
        rows.append((*leaf, "intercept", None, formula.intercept, formula.low, formula.high, None))
        rows += [
            (*leaf, t.factor, t.feature, t.coefficient, t.low, t.high, t.missing)
            for t in formula.terms
        ]
    return dict(zip(_COLUMNS, map(list, zip(*rows, strict=True)), strict=True))
