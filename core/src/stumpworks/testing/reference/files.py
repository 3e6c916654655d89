"""A reference file: a case's inputs, the model fitted on them, and its predictions."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np

from stumpworks.data.modalities import Modalities
from stumpworks.data.rows import is_frame
from stumpworks.io.atomic import atomic_write
from stumpworks.io.document import tagged_entries
from stumpworks.io.reading import from_document
from stumpworks.io.values import OBJECT, decode, encode
from stumpworks.plugins.registry import find_registered
from stumpworks.testing.cases import ReferenceCase

INPUTS = ("X", "y", "X_new", "fit_params")


@dataclass(frozen=True)
class Snapshot:
    """The content of a reference file, in JSON types."""

    inputs: dict[str, Any]
    model: dict[str, Any]
    outputs: dict[str, Any]
    exports: dict[str, str] = field(default_factory=dict)

    @classmethod
    def take(cls, case: ReferenceCase) -> Self:
        """Fit a case on its inputs as they will be read back, and record the result."""
        inputs = encode_inputs(case)
        case = _with_inputs(case, inputs)
        model = case.fit_model()
        saved = cls(inputs, model.to_dict(), encode(case.outputs(model), _encode_input))
        return replace(saved, exports=saved.export(case))

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file."""
        return cls(**json.loads(path.read_bytes()))

    def write(self, path: Path) -> None:
        """Write a file, with a line for each input, output and part of the model."""
        sections = []
        for name, section in vars(self).items():
            if name == "exports" and not section:
                continue
            lines = (f'"{k}":{json.dumps(v, separators=(",", ":"))}' for k, v in section.items())
            sections.append(f'"{name}":{{\n' + ",\n".join(lines) + "\n}")
        path.parent.mkdir(exist_ok=True)
        with atomic_write(path) as temporary:
            temporary.write_bytes(("{\n" + ",\n".join(sections) + "\n}\n").encode())

    @property
    def objects(self) -> list[dict[str, Any]]:
        """The entry of each object in the saved model."""
        return [entry for entry in tagged_entries(self.model) if OBJECT in entry]

    @property
    def components(self) -> set[str]:
        """What the saved model names, as ``kind/id``, or as ``kind/name`` in a parameter."""
        by_name = {
            f"{kind}/{name}"
            for kind, parameter in (("stump", "base_stumps"), ("search", "search"))
            for name in _names([entry["params"].get(parameter) for entry in self.objects])
        }
        by_name.discard("search/greedy")  # The default, which earlier files do not name.
        return by_name | {entry[OBJECT] for entry in self.objects}

    @property
    def versions(self) -> dict[str, int]:
        """The version of the file format, and of the state of each class that the model names."""
        states = {entry[OBJECT]: entry["version"] for entry in self.objects}
        return {"format": self.model["format_version"]} | states

    def restore(self, case: ReferenceCase) -> ReferenceCase:
        """Return a case with the stored inputs, and the stored methods, in place of its own."""
        return replace(_with_inputs(case, self.inputs), methods=tuple(self.outputs))

    def load_model(self) -> Any:
        """Load the saved model."""
        return from_document(self.model)

    def export(self, case: ReferenceCase) -> dict[str, str]:
        """Export the saved model in each of a case's formats."""
        exporters = {name: find_registered("exporter", name).make() for name in case.exporters}
        return {name: each.export(self.load_model()) for name, each in exporters.items()}

    def load_outputs(self) -> dict[str, Any]:
        """Return the saved predictions."""
        return decode(self.outputs, _decode_input)


def encode_inputs(case: ReferenceCase) -> dict[str, Any]:
    """Return a case's inputs in JSON types."""
    return encode({name: getattr(case, name) for name in INPUTS}, _encode_input)


def _names(base_stumps: Any) -> Iterator[str]:
    """Yield the names among stumps and (weight, stump) pairs, but no text within an object."""
    if isinstance(base_stumps, dict):
        base_stumps = base_stumps.get("$tuple")
    if isinstance(base_stumps, str):
        yield base_stumps
    elif isinstance(base_stumps, list):
        for item in base_stumps:
            yield from _names(item)


def _with_inputs(case: ReferenceCase, inputs: dict[str, Any]) -> ReferenceCase:
    return replace(case, **decode(inputs, _decode_input))


def _encode_input(value: Any) -> Any:
    if isinstance(value, Modalities):
        return {OBJECT: "modalities", "parts": encode(value.parts, _encode_input)}
    if isinstance(value, np.ndarray) and (names := value.dtype.names):
        return {OBJECT: "records", "parts": encode({n: value[n] for n in names}, _encode_input)}
    if is_frame(value):
        frame = nw.from_native(value, eager_only=True)
        columns = frame.to_dict(as_series=False)
        return {OBJECT: frame.implementation.value, "parts": encode(columns, _encode_input)}
    if nw.dependencies.is_into_series(value):
        return encode(nw.from_native(value, series_only=True).to_numpy(), _encode_input)
    raise TypeError(
        f"A reference file cannot store a {type(value).__name__}. Give the case arrays, frames, "
        "lists or Modalities, with None or NaN for missing values."
    )


def _decode_input(entry: dict[str, Any]) -> Any:
    parts = decode(entry["parts"], _decode_input)
    if entry[OBJECT] == "modalities":
        return Modalities(**parts)
    if entry[OBJECT] == "records":
        return np.asarray(
            np.rec.fromarrays(parts.values(), [(k, v.dtype) for k, v in parts.items()])
        )
    return nw.from_dict(parts, backend=entry[OBJECT]).to_native()
