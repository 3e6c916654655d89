"""Writing text. It is apart from the tables, whose libraries take long to import."""

import sys
from pathlib import Path

from stumpworks.toolkit import atomic_write


def write_text(text: str, path: Path | None) -> None:
    """Write UTF-8 text to a file, or to standard output for no path."""
    if path is None:
        sys.stdout.buffer.write(text.encode())
        return
    with atomic_write(path) as temporary:
        temporary.write_bytes(text.encode())
