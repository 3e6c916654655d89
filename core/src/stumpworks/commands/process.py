"""The command as a whole process. On a small file, most of its time is imports."""

import atexit
import gc

from stumpworks.commands.main import main


def run() -> None:
    """Run the command, without the start-up work that it does not need."""
    # Imports make a million objects that live to the end, so collecting among them is wasted.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    main(prog_name="stumpworks")
