"""Compiles an exported C file and calls it, so that the kit can compare it with the model."""

import ctypes
import math
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stumpworks.toolkit import Column
from stumpworks_workbench.description.inputs import as_double

_WITHOUT_ANSWER = ("set", "decision", "lower", "upper")


def run_source(
    content: str, prefix: str, table: Mapping[str, Sequence[Any]]
) -> dict[str, list[Any]] | None:
    """Return the output columns, or None if there is no compiler."""
    if (compiler := shutil.which("cc")) is None:
        return None
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        library = str(Path(folder, "model.so"))
        options = ["-std=c99", "-pedantic-errors", "-shared", "-fPIC", "-o", library]
        command = [compiler, *options, "-x", "c", "-", "-lm"]
        subprocess.run(command, input=content.encode(), check=True)
        predict = getattr(ctypes.CDLL(library), f"{prefix}_predict")
    (row_type, _), (result_type, names) = (_struct(content, end) for end in ("row", "result"))
    cells = []
    for field, kind in row_type._fields_:
        if field == "channel":  # The channels are the table's last entries.
            cells += _as_channels(kind, list(table.values())[-kind._length_ :])
            break
        values = list(table.values())[int(field.rpartition("_")[2])]
        origin = re.search(rf"\b{field};  /\* an integer less (-?\d+)", content)
        column = Column(field, origin=int(origin[1]) if origin else 0)
        is_text = kind is ctypes.c_char_p
        cells.append([_as_bytes(x) if is_text else as_double(x, column) for x in values])
    results: dict[str, list[Any]] = {name: [] for name in names if name != "answered"}
    for row in zip(*cells, strict=True):
        predict(ctypes.byref(row_type(*row)), ctypes.byref(result := result_type()))
        for name, values in results.items():
            is_given = getattr(result, "answered", True) or name in _WITHOUT_ANSWER
            value = getattr(result, name) if is_given else None
            values.append(value.decode() if isinstance(value, bytes) else value)
    return results


def _struct(content: str, end: str) -> tuple[Any, list[str]]:
    """Read one of the source's two structs."""
    kinds: dict[str, Any] = {
        "double ": ctypes.c_double,
        "long long ": ctypes.c_longlong,
        "bool ": ctypes.c_bool,
        "const char *": ctypes.c_char_p,
        "char ": ctypes.c_char,
        "const double *": ctypes.POINTER(ctypes.c_double),
        "long ": ctypes.c_long,
    }
    for macro, value in re.findall(r"^#define (\w+_CHANNELS) (\d+)$", content, re.MULTILINE):
        content = content.replace(f"[{macro}]", f"[{value}]")
    body = re.findall(r"^typedef struct \{\n(.*?)^\}", content, re.DOTALL | re.MULTILINE)
    members = re.findall(
        r"^ +([a-z ]+[ *])(\w+)(?:\[(\d+)\])?;", body[end == "result"], re.MULTILINE
    )
    fields = [(name, kinds[kind] * int(n) if n else kinds[kind]) for kind, name, n in members]
    return type(end, (ctypes.Structure,), {"_fields_": fields}), [name for name, _ in fields]


def _as_channels(pointers: Any, channels: list[Any]) -> list[list[Any]]:
    """Return each row's field ``channel``, padded to one length, and each row's ``length``."""
    rows = list(zip(*channels, strict=True))
    lengths = [max(map(len, row)) for row in rows]

    def padded(series: Any, n: int) -> Any:
        values = [math.nan if x is None else x for x in series]
        return (ctypes.c_double * n)(*values, *[math.nan] * (n - len(values)))

    arrays = [pointers(*(padded(x, n) for x in row)) for row, n in zip(rows, lengths, strict=True)]
    return [arrays, lengths]


def _as_bytes(value: Any) -> bytes | None:
    return None if value is None else str(value).encode()
