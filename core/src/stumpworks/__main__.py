"""``python -m stumpworks``, which is the ``stumpworks`` command."""

from stumpworks.commands.process import run

if __name__ == "__main__":
    run()
