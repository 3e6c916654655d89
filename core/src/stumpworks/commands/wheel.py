"""An installed distribution as a wheel. No index has ours, and their source may be gone."""

import base64
import hashlib
import importlib.resources
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import importlib_metadata

_WHEEL = "Wheel-Version: 1.0\nGenerator: stumpworks\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(distribution: str, folder: Path) -> str:
    """Pack a package's files and metadata, but not where it was installed. Return the file name."""
    installed, package = (
        importlib_metadata.distribution(distribution),
        distribution.replace("-", "_"),
    )
    root = Path(str(importlib.resources.files(package)))
    files = {
        file.relative_to(root.parent).as_posix(): file.read_bytes()
        for file in sorted(root.rglob("*"))
        if file.is_file() and "__pycache__" not in file.relative_to(root).parts
    }
    info = f"{package}-{installed.version}.dist-info"
    for name in "METADATA", "entry_points.txt":
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    path = folder / f"{package}-{installed.version}-py3-none-any.whl"
    folder.mkdir(parents=True, exist_ok=True)
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path.name


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
