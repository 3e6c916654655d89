"""Real distributions, built and installed in a folder that only chosen processes see."""

import os
import subprocess
import sys
import tempfile

import installer
from hatchling.builders.wheel import WheelBuilder
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile
from installer.utils import SCHEME_NAMES


class Site:
    def __init__(self, folder):
        self.folder = folder

    def install(self, project):
        """Build a project's wheel, and install it without its dependencies."""
        scheme = dict.fromkeys(SCHEME_NAMES, str(self.folder))
        destination = SchemeDictionaryDestination(scheme, sys.executable, "posix")
        with tempfile.TemporaryDirectory() as built:
            (wheel,) = WheelBuilder(str(project)).build(directory=built, versions=["standard"])
            with WheelFile.open(wheel) as source:
                installer.install(source, destination, {})

    def python(self, *arguments, only=None, cwd=None, status=0):
        """Run Python with the folder on its path, check its exit status, and return its output."""
        env = os.environ | {"PYTHONPATH": str(self.folder)}
        if only is not None:
            env["STUMPWORKS_PLUGINS"] = only
        command = [sys.executable, *arguments]
        run = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True)
        assert run.returncode == status, run.stdout + run.stderr
        return run.stdout + run.stderr

    def stumpworks(self, *arguments, **options):
        """Run the command."""
        return self.python("-m", "stumpworks", *arguments, **options)
