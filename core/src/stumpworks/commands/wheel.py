"""The running copy of stumpworks as a wheel. No index has it, and its source may be gone."""

import base64
import hashlib
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import importlib_metadata

_PACKAGE = Path(__file__).parents[1]
_WHEEL = "Wheel-Version: 1.0\nGenerator: stumpworks\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(path: Path) -> None:
    """Pack the package's files and metadata, but nothing that tells where it was installed."""
    files = {
        file.relative_to(_PACKAGE.parent).as_posix(): file.read_bytes()
        for file in sorted(_PACKAGE.rglob("*"))
        if file.is_file() and "__pycache__" not in file.relative_to(_PACKAGE).parts
    }
    core = importlib_metadata.distribution("stumpworks")
    info = f"stumpworks-{core.version}.dist-info"
    for name in "METADATA", "entry_points.txt":
        files[f"{info}/{name}"] = (core.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    path.parent.mkdir(parents=True, exist_ok=True)
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
