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
    """
    return Stump(transformer, FairSplitter(sensitive, **options))
