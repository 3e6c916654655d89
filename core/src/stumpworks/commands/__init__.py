"""The ``stumpworks`` command, to which plugins add subcommands."""
