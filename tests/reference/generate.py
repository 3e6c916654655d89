"""Run as ``python -m tests.reference.generate [--plugin NAME] [--case NAME] [--check]``."""

from stumpworks.commands.references import references_command
from tests.reference import plugins_with_cases

if __name__ == "__main__":
    references_command(plugins_with_cases)()
