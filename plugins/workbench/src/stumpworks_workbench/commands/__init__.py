"""The subcommands of ``stumpworks``.

Each imports its numerics only once it runs, so that ``--help`` and a mistyped option are quick.
"""
