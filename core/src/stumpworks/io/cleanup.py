"""Cleanup that also runs when the process is terminated."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
_pending: list[Callable[[], object]] = []


@contextmanager
def cleaning_up(cleanup: Callable[[], object]) -> Iterator[None]:
    """Call ``cleanup`` when the block ends, even if SIGTERM or SIGHUP ends the process.

    A signal that the program handles or ignores is left alone. The cleanup may be called twice.
    """
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # No other may set a handler.
            for number in _SIGNALS:
                if signal.getsignal(number) == signal.SIG_DFL:
                    stack.callback(signal.signal, number, signal.signal(number, _terminate))
        _pending.append(cleanup)
        stack.callback(_pending.remove, cleanup)
        stack.callback(cleanup)
        yield


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder, which `cleaning_up` removes."""
    folder = Path(tempfile.mkdtemp())
    with cleaning_up(lambda: shutil.rmtree(folder, ignore_errors=True)):
        yield folder


def _terminate(number: int, _: object) -> None:
    # An exception would be lost if the signal came in a callback from compiled code.
    for cleanup in _pending[::-1]:
        with suppress(OSError):
            cleanup()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # The first process of a container survives its own signal.
