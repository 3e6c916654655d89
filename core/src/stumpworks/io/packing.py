"""Long arrays of numbers as bytes, which are saved and loaded five times as fast as digits."""

import base64
import math

import numpy as np

# Shorter arrays stay readable, and so does every tree that a person would read.
LEAST_PACKED = 1024
# Zeros take next to no room in a file, so its size alone does not bound the memory.
MAX_PACKED = 2**29


def is_worth_packing(array: np.ndarray) -> bool:
    """Tell whether an array is long, and holds numbers."""
    return array.size >= LEAST_PACKED and array.dtype.kind in "biuf"


def pack(array: np.ndarray) -> dict[str, str]:
    """Return, in Base64, a bit for each value that is not all zero bytes, and those values."""
    flat = array.astype(array.dtype.newbyteorder("<"), copy=False).ravel()
    is_kept = flat.view(f"u{flat.itemsize}") != 0
    parts = {"mask": np.packbits(is_kept), "bytes": flat.compress(is_kept)}
    return {name: base64.b64encode(part.data).decode() for name, part in parts.items()}


def unpack(dtype: str, shape: list[int], mask: str, content: str) -> np.ndarray:
    """Invert `pack`, to a flat array."""
    kind, size = np.dtype(dtype), math.prod(shape)
    bits = np.frombuffer(base64.b64decode(mask, validate=True), np.uint8)
    if kind.kind not in "biuf" or len(bits) != (size + 7) // 8:
        raise ValueError(f"a packed array of {dtype} does not fit its type or shape")
    places = np.flatnonzero(np.unpackbits(bits, count=size).view(bool))
    values = np.frombuffer(base64.b64decode(content, validate=True), kind.newbyteorder("<"))
    if len(values) != len(places):
        raise ValueError("a packed array does not have a value for each bit of its mask")
    array = np.zeros(size, kind)
    array[places] = True if kind.kind == "b" else values
    return array
