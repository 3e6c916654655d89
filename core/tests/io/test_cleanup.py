"""A process that is terminated while it writes leaves no partial file."""

import os
import signal
import subprocess
import sys
import time

import pytest

from stumpworks.toolkit import atomic_write

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows ends a process without a signal.")

WRITER = """
import signal, sys
from stumpworks.io.atomic import atomic_write
signal.signal(signal.{name}, signal.{handler})
with atomic_write("old.csv") as first, atomic_write("new.csv") as second:
    first.write_text("written"), second.write_text("written")
    print(flush=True)
    sys.stdin.read()
"""


def signalled(folder, name, handler):
    (folder / "old.csv").write_text("old")
    command = [sys.executable, "-c", WRITER.format(name=name, handler=handler)]
    with subprocess.Popen(
        command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        run.send_signal(signal.Signals[name])
    return run.returncode, {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_ends_the_process_and_leaves_the_folder_as_it_was(name, tmp_path):
    assert signalled(tmp_path, name, "SIG_DFL") == (-signal.Signals[name], {"old.csv": "old"})


def test_an_ignored_signal_stays_ignored(tmp_path):
    files = dict.fromkeys(["old.csv", "new.csv"], "written")
    assert signalled(tmp_path, "SIGHUP", "SIG_IGN") == (0, files)


def test_the_handler_lasts_only_while_writing(tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    with atomic_write(tmp_path / "file"):
        pass
    assert signal.getsignal(signal.SIGTERM) == before


def test_a_terminated_new_plugin_leaves_nothing(tmp_path):
    command = [sys.executable, "-m", "stumpworks", "new-plugin", "idea"]
    env = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=tmp_path, env=env) as run:
        while run.poll() is None and not any(tmp_path.glob("*/*.dist-info")):
            time.sleep(0.02)
        run.terminate()
    assert (run.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])
