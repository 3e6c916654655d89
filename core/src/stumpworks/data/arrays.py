"""Series, images and text in the layouts that components receive."""

from functools import partial
from typing import Any

import numpy as np

from stumpworks.constants import DATA_TYPE_IMAGE, DATA_TYPE_TEXT, DATA_TYPE_TS
from stumpworks.data.cells import as_distinct, read_cells
from stumpworks.data.rows import is_frame

MAX_PADDED_CELLS = 2**31


def read_array(data_type: str, source: Any, channels: int = 1) -> np.ndarray:
    """Read any input but a table. A data type that core does not know is passed on as it is.

    Series of one time point are taken for swapped axes, unless they have this many channels.
    """
    series = partial(stack_series, channels=channels)
    readers: dict[str, Any] = {
        DATA_TYPE_TS: series,
        DATA_TYPE_IMAGE: _images,
        DATA_TYPE_TEXT: _texts,
    }
    array = readers.get(data_type, _other)(source)
    if not array.size:
        raise ValueError(f"The {data_type} input is empty: its shape is {array.shape}.")
    return array


def is_ragged(source: Any) -> bool:
    """Tell whether this is a list of arrays that cannot be stacked."""
    if not isinstance(source, list | tuple) and not _is_object_vector(source):
        return False
    if not all(isinstance(item, list | tuple | np.ndarray) for item in source):
        return False
    return len({(len(item), np.shape(item[0]) if len(item) else ()) for item in source}) > 1


def _is_object_vector(source: Any) -> bool:
    return getattr(source, "ndim", 0) == 1 and source.dtype == object


def stack_series(source: Any, channels: int) -> np.ndarray:
    """Return (rows, channels, length), with shorter series padded by NaN."""
    array = _padded(source) if is_ragged(source) else _numbers(source, "series")
    if array.ndim == 2:
        array = array[:, None, :]
    if array.ndim != 3 or (array.shape[2] == 1 and array.shape[1] != channels):
        raise ValueError(
            "Series need the axis order (rows, channels, length) or (rows, length); got the "
            f"shape {array.shape}. If time is the middle axis, pass X.transpose(0, 2, 1)."
        )
    return array


def _padded(source: Any) -> np.ndarray:
    items = [np.atleast_2d(_numbers(item, "series")) for item in source]
    channels = {item.shape[:-1] for item in items}
    if len(channels) > 1 or items[0].ndim > 2:
        raise ValueError(
            "Each series needs the axis order (channels, length) and the same number of "
            f"channels; the first axes here are {sorted(channels)[:5]}."
        )
    shape = len(items), len(items[0]), max(item.shape[1] for item in items)
    if np.prod(shape, dtype=float) > MAX_PADDED_CELLS:
        raise ValueError(f"Padding the series to the shape {shape} exceeds 2**31 values.")
    array = np.full(shape, np.nan)
    for row, item in zip(array, items, strict=True):
        row[:, : item.shape[1]] = item
    return array


def _images(source: Any) -> np.ndarray:
    """Return (rows, channels, height, width)."""
    array = _numbers(source, "images")
    if array.ndim == 3:
        array = array[:, None]
    if array.ndim != 4 or array.shape[3] <= 4 < array.shape[1]:
        raise ValueError(
            "Images need the axis order (rows, channels, height, width) or (rows, height, "
            f"width); got the shape {array.shape}. If channels are last, pass "
            "X.transpose(0, 3, 1, 2)."
        )
    return array


def _numbers(source: Any, what: str) -> np.ndarray:
    if isinstance(source, np.ma.MaskedArray):
        source = np.ma.filled(source.astype(np.float64), np.nan)
    if isinstance(source, np.ndarray) and source.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    try:
        array = np.asarray(list(source) if _is_object_vector(source) else source, np.float64)
    except (TypeError, ValueError) as error:
        hint = "it is a table with other columns than numbers" if is_frame(source) else error
        raise ValueError(f"The stumps take {what}, as regular arrays of numbers: {hint}") from error
    if np.isinf(array).any():
        raise ValueError(f"The {what} hold infinity. Use NaN for a missing value.")
    return array


def _texts(source: Any) -> np.ndarray:
    """Return one string a row. A missing text is the empty string."""
    array = np.asarray(source, dtype=object)
    if array.ndim != 1:
        raise ValueError(f"Text needs one string a row; got the shape {array.shape}.")
    texts = as_distinct(read_cells(array))
    if others := [value for value in texts.values if not isinstance(value, str)]:
        raise ValueError(f"Text needs one string a row; got {others[0]!r}.")
    return np.array([*texts.values, ""], dtype=object)[texts.positions]


def _other(source: Any) -> np.ndarray:
    return source if isinstance(source, np.ndarray) else np.fromiter(source, object, len(source))
