"""What a command says while it runs, all of it on standard error, and how it is stopped."""

import io
import signal
import sys
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import click

import stumpworks

INTERRUPTED = 130
_SECONDS_OF_SILENCE = 2.0
_COMPILING = "Compiling the tree engine. This takes some seconds, and only the first time."


class Console:
    """Notes, warnings and progress.

    Attributes
    ----------
    notes : list of str
        Each different note and warning so far.
    """

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._started = self._last_line = time.monotonic()
        self._status = ""

    def note(self, *texts: str, label: str = "Note") -> None:
        """Tell the user something about their data, once."""
        for text in texts:
            if text not in self.notes:
                self.notes.append(text)
                self.say(f"{label}: {text}")

    def say(self, text: str) -> None:
        """Print a line that stays."""
        self.clear()
        click.echo(text, err=True)

    def progress(self, text: str) -> None:
        """Show the present step: in place on a terminal, and in a log only if the work is long."""
        now = time.monotonic()
        text = f"{text} ... ({now - self._started:.0f} s)"
        if sys.stderr.isatty():
            self.clear()
            click.echo(text, nl=False, err=True)
            self._status = text
        elif now - self._last_line > _SECONDS_OF_SILENCE:
            self._last_line = now
            self.say(text)

    def clear(self) -> None:
        """Erase the step that is on show."""
        if self._status:
            click.echo(f"\r{' ' * len(self._status)}\r", nl=False, err=True)
            self._status = ""


@contextmanager
def running(grows_trees: bool = False) -> Iterator[Console]:
    """Run a command's body: announce compilation, word warnings plainly, and end well on Ctrl-C."""
    console = Console()
    if isinstance(sys.stdout, io.TextIOWrapper):  # A narrow locale must not stop the rules.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        announce = cache(lambda: console.say(_COMPILING))
        if grows_trees:
            with stopping_at_once(), stumpworks.compiling_engine(announce):
                import stumpworks_workbench.commands.fitting  # noqa: F401  (It is slow to import.)
        from stumpworks.toolkit import on_compile

        with on_compile(announce), warnings.catch_warnings():
            warnings.showwarning = lambda text, *_, **__: console.note(str(text), label="Warning")
            yield console
    except KeyboardInterrupt:
        console.say("Stopped.")
        raise click.exceptions.Exit(INTERRUPTED) from None
    finally:
        console.clear()


@contextmanager
def stopping_at_once() -> Iterator[None]:
    """Let Ctrl-C end the process even inside compiled code. The block must write no file."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
