"""Replacement of a file in one step."""

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from stumpworks.io.cleanup import cleaning_up

# These lead to whatever file the shell opened, which must not be replaced.
_STREAM = re.compile(r"/dev/std\w+|/(dev|proc/\w+)/fd/\d+")


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Return the file that `atomic_write` would replace, or raise if it cannot or must not."""
    target = Path(path).resolve()
    if _STREAM.fullmatch(Path(path).absolute().as_posix()):
        raise OSError(f"Cannot write {path}: it is a stream. Name a file.")
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise OSError(f"Cannot write {path}: its folder does not exist, or is not writable.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is not a regular file.")
    return target


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary file to write, which replaces ``path`` only if the block succeeds."""
    target = check_writable(path)
    temporary = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    with cleaning_up(lambda: temporary.unlink(missing_ok=True)):
        temporary.touch()
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        os.replace(temporary, target)
