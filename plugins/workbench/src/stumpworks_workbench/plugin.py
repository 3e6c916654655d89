"""What the workbench offers: the commands, and a picture for notebooks."""

from collections.abc import Iterator

from stumpworks import Offer, hookimpl

STUMPWORKS_API = 1

_COMMANDS = {
    "calibrate": "Calibrate a model again on new labelled data.",
    "demo": "Fit and calibrate a tree on real data that is already installed.",
    "evaluate": "Measure score and coverage on new labelled data.",
    "export": "Write a model as SQL, Graphviz or a picture.",
    "fit": "Learn a small calibrated tree from a file, and print its rules.",
    "predict": "Predict each row of a file, with its interval or set.",
    "report": "Write one HTML file that explains a model.",
    "show": "Print a model's rules.",
}


@hookimpl
def stumpworks_commands() -> Iterator[Offer]:
    """Offer the commands, each in a module of its own name."""
    for name, summary in _COMMANDS.items():
        yield Offer(name, f"stumpworks_workbench.commands.{name}:{name}", summary)


@hookimpl
def stumpworks_displays() -> Iterator[Offer]:
    """Offer the picture of a tree to notebooks."""
    yield Offer("tree", "stumpworks_workbench.pictures.notebook:display_tree", "A tree's picture")
