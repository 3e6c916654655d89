"""The kinds of split that ``fit`` uses."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from stumpworks import Stump, import_optional
from stumpworks.toolkit import find_registered


def stump_choices(X: Any, names: Sequence[str]) -> list[list[str]]:
    """Return the user's stumps, or else the sets of them that suit the data, the plainest first."""
    if names:
        return [list(names)]
    if not isinstance(X, pl.DataFrame):
        return [["shapelet"]]
    has_dates = any(dtype in (pl.Date, pl.Datetime) for dtype in X.dtypes)
    return [["axis"], ["axis", "calendar"]] if has_dates else [["axis"]]


def fair_stumps(names: Sequence[str], sensitive: Sequence[str], penalty: float | None) -> list[Any]:
    """Give each stump's transformer the fair splitter, as its promises need."""
    fair_stump = import_optional("stumpworks_fair", "./plugins/fair").fair_stump
    options = {} if penalty is None else {"penalty": penalty}
    distinct = dict.fromkeys("axis" if name == "fair" else name for name in names)
    return [fair_stump(list(sensitive), transformer=_transformer(n), **options) for n in distinct]


def _transformer(name: str) -> Any:
    stump = find_registered("stump", name).load()()
    if type(stump) is not Stump or stump.splitter is not None:
        raise ValueError(f"--sensitive cannot be used with {name!r}, which has its own splitter.")
    return stump.transformer
