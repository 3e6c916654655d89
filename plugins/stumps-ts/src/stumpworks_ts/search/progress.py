"""A line on the terminal that shows a long fit is alive."""

import sys
import threading
import time

PATIENCE = 2.0  # Seconds before anything is shown.
_REFRESH = 0.2


class Progress:
    """The progress of one tree. It shows a line while a node is searched, and wipes it after.

    Only a fit on the main thread shows it: the members of a forest would write over each other.
    """

    def __init__(self) -> None:
        self.started = self.shown = time.monotonic()
        self.n_nodes = self.n_rows = self.width = 0
        on_terminal = sys.stderr is not None and sys.stderr.isatty()
        self.visible = on_terminal and threading.current_thread() is threading.main_thread()

    def open_node(self, n_rows: int) -> None:
        """Count a node."""
        self.n_nodes, self.n_rows = self.n_nodes + 1, n_rows
        self.tick()

    def tick(self) -> None:
        """Bring the line up to date, if it is due."""
        now = time.monotonic()
        is_due = not self.width or now - self.shown >= _REFRESH
        if self.visible and is_due and now - self.started >= PATIENCE:
            line = (
                f"Searching node {self.n_nodes} ({self.n_rows:,} rows), {now - self.started:.0f} s"
            )
            self.shown, self.width = now, len(line)
            print("\r" + line, end="", file=sys.stderr, flush=True)

    def close_node(self) -> None:
        """Wipe the line, for this node may be the last."""
        if self.width:
            print("\r" + " " * self.width + "\r", end="", file=sys.stderr, flush=True)
            self.width = 0
