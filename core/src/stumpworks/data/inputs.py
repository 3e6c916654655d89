"""Which data type each argument of ``fit`` or ``predict`` is."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from stumpworks.constants import DATA_TYPE_IMAGE, DATA_TYPE_TABULAR, DATA_TYPE_TEXT, DATA_TYPE_TS
from stumpworks.data.arrays import is_ragged
from stumpworks.data.modalities import Modalities
from stumpworks.data.recordings import Recordings, is_list_of_frames
from stumpworks.data.rows import is_frame

_KEYWORDS = {"X_ts": DATA_TYPE_TS, "X_img": DATA_TYPE_IMAGE, "X_txt": DATA_TYPE_TEXT}


def gather_inputs(X: Any, keywords: dict[str, Any], bare_type: str | None = None) -> dict[str, Any]:
    """Key the inputs by data type. A lone ``X`` is of ``bare_type``, or else as its shape says."""
    if unknown := keywords.keys() - _KEYWORDS.keys():
        raise TypeError(f"Unexpected argument {unknown.pop()!r}: inputs are X, X_ts, X_img, X_txt.")
    parts = {_KEYWORDS[name]: value for name, value in keywords.items() if value is not None}
    if isinstance(X, Modalities):
        if repeated := parts.keys() & X.parts.keys():
            raise ValueError(f"The {repeated.pop()} input was given twice.")
        return Modalities(**X.parts, **parts).parts
    if X is not None and not parts:
        return {bare_type or _readings(X)[0]: X}
    return Modalities(**{DATA_TYPE_TABULAR: X}, **parts).parts


def guess_data_type(X: Any, supported: Sequence[Collection[str]]) -> str:
    """Choose the first reading of a bare ``X`` that its shape allows and every stump supports."""
    readings = _readings(X)
    for reading in readings:
        if all(reading in types for types in supported):
            return reading
    return readings[0]


def _readings(X: Any) -> tuple[str, ...]:
    if is_frame(X):
        return DATA_TYPE_TABULAR, DATA_TYPE_TS
    if isinstance(X, Recordings) or is_list_of_frames(X) or is_ragged(X):
        return (DATA_TYPE_TS,)
    dimensions = len(getattr(X, "shape", ()))
    if isinstance(X, list | tuple) or dimensions == 1:
        dimensions = 1 + np.ndim(np.asarray(next(iter(X), None), dtype=object))
    return {
        1: (DATA_TYPE_TEXT, DATA_TYPE_TABULAR),
        3: (DATA_TYPE_TS, DATA_TYPE_IMAGE),
        4: (DATA_TYPE_IMAGE,),
    }.get(dimensions, (DATA_TYPE_TABULAR, DATA_TYPE_TS))
