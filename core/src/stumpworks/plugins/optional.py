"""Import of packages that only some components need."""

from importlib import import_module
from types import ModuleType

from stumpworks.errors import MissingOptionalDependencyError


def import_optional(module: str, package: str | None = None) -> ModuleType:
    """Import a module when it is used, or say how to install it.

    Parameters
    ----------
    module : str
        The module to import.
    package : str, optional
        The name to give to pip, if it is not the module's top-level name.

    Raises
    ------
    MissingOptionalDependencyError
        If the module is not installed.
    """
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise  # It is installed, and one of its own imports is broken.
        raise MissingOptionalDependencyError(
            f"{module} is needed here but is not installed. "
            f"Install it with: pip install {package or module.partition('.')[0]}",
            name=module,
        ) from error
