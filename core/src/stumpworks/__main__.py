"""``python -m stumpworks``, which is the ``stumpworks`` command."""

from stumpworks.commands.main import main

if __name__ == "__main__":
    main(prog_name="stumpworks")
