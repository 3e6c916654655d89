"""Rewriting of reference files, with an account of what changed."""

import difflib
from dataclasses import dataclass, replace
from typing import Any

from stumpworks.errors import ModelFileError
from stumpworks.testing.comparing import model_difference, output_difference
from stumpworks.testing.reference.checks import Reference
from stumpworks.testing.reference.files import Snapshot, encode_inputs


@dataclass(frozen=True)
class Update:
    """A case fitted afresh, beside its file.

    Attributes
    ----------
    changes : list of str
        What differs, line by line. Rounding error is no change, so that a file keeps its bytes
        on every platform.
    stale_inputs : bool
        Whether the case's function now gives other inputs than the stored ones, which were used.
    """

    reference: Reference
    old: Snapshot | None
    new: Snapshot
    changes: list[str]
    stale_inputs: bool = False

    def write(self) -> None:
        """Write the new file. The old one is kept beside it if its format is older."""
        path = self.reference.path
        if {"site-packages", "dist-packages"} & set(path.parts):
            raise ValueError(
                f"{path} is an installed copy. Install the plugin with `pip install -e`, so that "
                "the file is written among its sources."
            )
        if self.old and _raised_versions(self.old, self.new):
            numbers = (int(kept.stem.rpartition("@")[2]) for kept in self.reference.older_paths)
            self.old.write(path.with_stem(f"{path.stem}@{max(numbers, default=0) + 1}"))
        self.new.write(path)


def plan_update(reference: Reference, new_inputs: bool = False) -> Update:
    """Fit a case on its stored inputs or, if asked or it has no file yet, on its own."""
    case = reference.case
    if not reference.path.exists():
        return Update(reference, None, Snapshot.take(case), ["a new case"])
    old = reference.read()
    stale = encode_inputs(case) != old.inputs and not new_inputs
    new = Snapshot.take(replace(old.restore(case), methods=case.methods) if stale else case)
    return Update(reference, old, new, _changes(old, new), stale)


def _changes(old: Snapshot, new: Snapshot) -> list[str]:
    changes: list[Any] = _raised_versions(old, new)
    if old.inputs != new.inputs:
        changes.append("the inputs are new")
    if old.versions.keys() != new.versions.keys():
        changes.append("the model names other classes")
    if old.outputs.keys() != new.outputs.keys():
        changes.append(f"the methods went from {list(old.outputs)} to {list(new.outputs)}")
    else:
        changes.append(output_difference(old.load_outputs(), new.load_outputs()))
    try:
        models = old.load_model(), new.load_model()
    except ModelFileError as error:
        changes.append(f"a saved model does not load: {error}")
    else:
        if difference := model_difference(*models):
            before, after = map(_rules, models)
            rules = difflib.unified_diff(before, after, "old rules", "new rules", lineterm="")
            changes += [difference, *rules]
    return [change for change in changes if change]


def _raised_versions(old: Snapshot, new: Snapshot) -> list[str]:
    before, after = old.versions, new.versions
    return [
        f"{name} went from version {version} to {after[name]}"
        for name, version in before.items()
        if after.get(name, version) != version
    ]


def _rules(model: Any) -> list[str]:
    return model.format_rules().splitlines() if hasattr(model, "format_rules") else []
