"""What reading and writing agree on: a model file's versions, limits and names of classes."""

from collections.abc import Iterable, Iterator
from typing import Any

from stumpworks.errors import ModelFileError
from stumpworks.io.packing import MAX_PACKED
from stumpworks.io.values import OBJECT

FORMAT = "stumpworks"
FORMAT_VERSION = 3
MAX_FILE_BYTES = 2**30
KINDS = ("transformer", "splitter", "stump", "search", "task", "leaf_model", "scorer", "model")
UNREGISTERED = "class"


def unregistered_reference(cls: type) -> str:
    """Return the name under which a file records a class that no plugin registers."""
    return f"{UNREGISTERED}/{cls.__module__}:{cls.__qualname__}"


def tagged_entries(root: Any) -> Iterator[dict[str, Any]]:
    """Yield every object and every array within a JSON value."""
    pending = [root]
    while pending:
        value = pending.pop()
        if isinstance(value, list):
            pending += value
        elif isinstance(value, dict):
            if OBJECT in value or "$array" in value:
                yield value
            if value.get("$array", "object") == "object":
                pending += value.values()


def count_packed(entries: Iterable[dict[str, Any]]) -> int:
    """Return how many numbers the packed arrays hold, unless that is past the limit."""
    masks = (entry["mask"] for entry in entries if "$array" in entry and "mask" in entry)
    count = 6 * sum(map(len, masks))  # A character of Base64 is six bits.
    if count > MAX_PACKED:
        raise ModelFileError("The model is larger than the limit for a model, 2**29 numbers.")
    return count
