"""The ``fair`` stump."""

from typing import Any

from stumpworks import BaseTransformer, Stump
from stumpworks_fair.splitter import FairSplitter


def fair_stump(
    sensitive: Any = None,
    *,
    transformer: BaseTransformer | str | None = None,
    task: str | None = None,
    **options: Any,
) -> Stump:
    """Return ``Stump(transformer, FairSplitter(sensitive, **options))``.

    Parameters
    ----------
    sensitive : str, int or list of these
        The sensitive column.
    transformer : BaseTransformer or str, optional
        By default, the table's own columns.
    task : str, optional
        Passed by the trees. The stump serves both tasks.
    **options
        The other parameters of `FairSplitter`.

    Examples
    --------
    >>> from stumpworks import RuleTreeClassifier
    >>> X = [[group, x] for x in range(20) for group in (0, 1)]
    >>> y = [group == 1 or x > 14 for group, x in X]
    >>> tree = RuleTreeClassifier(max_depth=1, base_stumps=fair_stump(0)).fit(X, y)
    >>> tree.get_rules()["textual_rule"]
    'X_1 <= 14.5'
    """
    return Stump(transformer, FairSplitter(sensitive, **options))
