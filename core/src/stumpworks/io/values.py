"""Conversion between Python values and strict JSON. What JSON lacks gets a ``$`` tag."""

import datetime
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from stumpworks.io.packing import is_worth_packing, pack, unpack

OBJECT = "$object"
_NON_FINITE = ("nan", "inf", "-inf")
_DTYPES = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)|str|object|datetime64\[\w{1,2}\]")
_ITEM_TYPES: dict[str, set[type]] = {
    "b": {bool},
    "i": {int},
    "u": {int},
    "M": {int},
    "f": {int, float, str},
    "U": {str},
}
_MAX_TEXT_CHARACTERS = 2**28


def encode(value: Any, encode_object: Callable[[Any], Any]) -> Any:
    """Convert a value to JSON types, leaving any that is not plain data to ``encode_object``."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, datetime.date):
        return {"$datetime" if isinstance(value, datetime.datetime) else "$date": value.isoformat()}
    if isinstance(value, np.ndarray):
        return _encode_array(value, encode_object)
    if isinstance(value, list | tuple | range):
        items = [encode(item, encode_object) for item in value]
        return items if isinstance(value, list) else {"$tuple": items}
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: encode(item, encode_object) for key, item in value.items()}
        return {"$dict": encode([list(pair) for pair in value.items()], encode_object)}
    return encode_object(value)


def decode(value: Any, decode_object: Callable[[dict[str, Any]], Any]) -> Any:
    """Invert `encode`."""
    if isinstance(value, list):
        return [decode(item, decode_object) for item in value]
    if not isinstance(value, dict):
        return value
    match value:
        case {"$object": _}:
            return decode_object(value)
        case {"$float": str(text)} if text in _NON_FINITE:
            return float(text)
        case {"$datetime": str(text)}:
            return datetime.datetime.fromisoformat(text)
        case {"$date": str(text)}:
            return datetime.date.fromisoformat(text)
        case {"$array": str(dtype)} if not _DTYPES.fullmatch(dtype):
            raise ValueError(f"arrays of type {dtype!r} are not allowed")
        case {"$array": str(dtype), "shape": list(shape), "mask": str(mask), "bytes": str(content)}:
            return unpack(dtype, shape, mask, content).reshape(shape)
        case {"$array": str(dtype), "shape": list(shape), "data": list(data)}:
            return _decode_array(dtype, data, decode_object).reshape(shape)
        case {"$tuple": list(items)}:
            return tuple(decode(items, decode_object))
        case {"$dict": list(pairs)}:
            return dict(decode(pairs, decode_object))
    if tags := [key for key in value if key.startswith("$")]:
        raise ValueError(f"the tag {tags[0]!r} is unknown or malformed")
    return {key: decode(item, decode_object) for key, item in value.items()}


def _encode_array(array: np.ndarray, encode_object: Callable[[Any], Any]) -> Any:
    kind, flat = array.dtype.kind, array.ravel()
    dtype = "str" if kind in "UT" else array.dtype.name
    if not _DTYPES.fullmatch(dtype):
        return encode_object(array)
    if is_worth_packing(array):
        return {"$array": dtype, "shape": list(array.shape), **pack(array)}
    data: list[Any] = (flat.astype(np.int64) if kind == "M" else flat).tolist()
    if kind == "O":
        data = encode(data, encode_object)
    elif kind == "f":
        for position in np.flatnonzero(~np.isfinite(flat)).tolist():
            data[position] = repr(data[position])
    return {"$array": dtype, "shape": list(array.shape), "data": data}


def _decode_array(dtype: str, data: list[Any], decode_object: Callable[[Any], Any]) -> np.ndarray:
    if dtype == "object":
        return np.fromiter(decode(data, decode_object), object, len(data))
    kind, types = np.dtype(dtype).kind, set(map(type, data))
    if not types <= _ITEM_TYPES[kind]:
        raise ValueError(f"an array of {dtype} holds values of another type")
    if kind == "f" and str in types and any(type(x) is str and x not in _NON_FINITE for x in data):
        raise ValueError(f"an array of {dtype} holds text")
    # NumPy pads every string to the longest, so a small file could ask for a huge array.
    if kind == "U" and len(data) * max(map(len, data), default=0) > _MAX_TEXT_CHARACTERS:
        raise ValueError("an array of text is too large")
    return np.array(data, dtype)
