"""Loading: parse the file, audit all that it names, and only then build."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from stumpworks.errors import ModelFileError, PluginError
from stumpworks.io.document import (
    FORMAT,
    FORMAT_VERSION,
    KINDS,
    MAX_FILE_BYTES,
    UNREGISTERED,
    count_packed,
    tagged_entries,
    unregistered_reference,
)
from stumpworks.io.saveable import Saveable
from stumpworks.io.values import OBJECT, decode
from stumpworks.plugins.registry import find_registered


def load(path: str | os.PathLike[str], trusted: Iterable[type] = ()) -> Any:
    """Load a saved model. Nothing that the file names is imported, except through the registry.

    Parameters
    ----------
    path : path-like
        A file written by a model's ``save``.
    trusted : iterable of classes
        The classes that the model uses and that no installed plugin registers.

    Raises
    ------
    ModelFileError
        If the file is damaged, too large, from a newer release, or needs absent plugins.
    """
    with Path(path).open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        if size > MAX_FILE_BYTES:
            raise ModelFileError(f"{path} is larger than the limit for a model, 1 GiB.")
        try:
            document = json.loads(file.read(size or MAX_FILE_BYTES), parse_constant=_refuse)
        except (ValueError, RecursionError) as error:
            raise ModelFileError(f"{path} is not a model file, or is damaged: {error}") from error
    return from_document(document, trusted)


def from_document(document: Any, trusted: Iterable[type] = ()) -> Any:
    """Build the model that a parsed file describes."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelFileError("This is not a stumpworks model.")
    version = document.get("format_version")
    if type(version) is not int or version < 1:
        raise ModelFileError(f"The model has no valid format version: {version!r}.")
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"The model has format version {version}, from a newer release; this one reads up "
            f"to version {FORMAT_VERSION}. Upgrade stumpworks."
        )
    try:
        model = document["model"]
        if model[OBJECT].partition("/")[0] not in ("model", UNREGISTERED) or "state" not in model:
            raise ValueError("it holds no fitted model")
        return build(model, _audit(model, document["requires"], trusted))
    except (ModelFileError, ImportError):
        raise
    except Exception as error:
        reason = f"the field {error} is absent" if isinstance(error, KeyError) else error
        raise ModelFileError(f"The model is damaged: {reason}") from error


def build(entry: dict[str, Any], classes: dict[str, type[Saveable]]) -> Any:
    """Construct one object, and those within it, from classes that are already approved."""

    def build_fitted(inner: dict[str, Any]) -> Any:
        if "state" not in inner:
            raise ValueError(f"its {inner[OBJECT]} is not fitted")
        return build(inner, classes)

    params = decode(entry["params"], lambda inner: build(inner, classes))
    state = decode(entry.get("state"), build_fitted)
    built = classes[entry[OBJECT]](**params)
    if "state" in entry:
        if entry["version"] < built.state_version:
            state = built.migrate_state(state, entry["version"])
        built.set_state(state)
    return built


def _audit(model: Any, requires: dict[str, str], trusted: Iterable[type]) -> dict[str, Any]:
    versions: dict[str, int] = {}
    entries = list(tagged_entries(model))
    count_packed(entries)
    for entry in (entry for entry in entries if OBJECT in entry):
        if type(entry["version"]) is not int or entry["version"] < 1:
            raise ValueError(f"{entry['version']!r} is not a state version")
        versions[entry[OBJECT]] = max(entry["version"], versions.get(entry[OBJECT], 0))
    classes = {unregistered_reference(cls): cls for cls in trusted}
    problems = []
    for reference, version in versions.items():
        kind, _, name = reference.partition("/")
        try:
            if kind in KINDS and ":" in name:
                classes[reference] = find_registered(kind, name).load()
        except PluginError as error:
            distribution = requires.get(name.partition(":")[0], "its plugin")
            problems.append(f"the {kind} {name} needs the distribution {distribution}. {error}")
            continue
        cls = classes.get(reference)
        if cls is None:
            problems.append(
                f"{name} is not registered by a plugin. If you trust it, import it and pass it "
                f"as trusted=[{name.rpartition(':')[2]}]."
            )
        elif not (isinstance(cls, type) and issubclass(cls, Saveable)):
            problems.append(f"{name} is not a class that a model can hold.")
        elif version > cls.state_version:
            problems.append(f"{name} was saved by a newer release of its plugin. Upgrade it.")
    if problems:
        raise ModelFileError("Cannot load the model:\n- " + "\n- ".join(problems))
    return classes


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not valid JSON")
