"""Rewriting of reference files, with an account of what changed."""

import difflib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from stumpworks.errors import ModelFileError
from stumpworks.testing.comparing import model_difference, output_difference
from stumpworks.testing.reference.checks import Reference, saved_model_fault
from stumpworks.testing.reference.files import Snapshot, encode_inputs


@dataclass(frozen=True)
class Update:
    """A case fitted afresh, and how that differs from its file.

    Attributes
    ----------
    changes : list of str
        What differs, line by line. Rounding error is no change, so that a file keeps its bytes
        on every platform.
    kept : Snapshot or None
        The old file, if it must stay: its format is older, or its model has stopped working.
    stale_inputs : bool
        Whether the case's function now gives other inputs than the stored ones, which were used.
    """

    reference: Reference
    new: Snapshot
    changes: list[str]
    kept: Snapshot | None = None
    stale_inputs: bool = False

    def write(self) -> None:
        """Write the new file, and the old one beside it if that is kept."""
        path = self.reference.path
        if {"site-packages", "dist-packages"} & set(path.parts):
            raise ValueError(
                f"{path} is an installed copy. Install the plugin with `pip install -e`, so that "
                "the file is written among its sources."
            )
        if self.kept:
            numbers = (int(each.stem.rpartition("@")[2]) for each in self.reference.older_paths)
            self.kept.write(path.with_stem(f"{path.stem}@{max(numbers, default=0) + 1}"))
        self.new.write(path)


def plan_update(reference: Reference, new_inputs: bool = False) -> Update:
    """Fit a case on its stored inputs or, if asked or it has no file yet, on its own."""
    case = reference.case
    if not reference.path.exists():
        return Update(reference, Snapshot.take(case), ["a new case"])
    old = reference.read()
    # Written anew, so that only other values count as other inputs, and not another format.
    stored = encode_inputs(old.restore(case))
    stale = encode_inputs(case) != stored and not new_inputs
    new = Snapshot.take(replace(old.restore(case), methods=case.methods) if stale else case)
    reasons = _raised_versions(old, new)
    if fault := saved_model_fault(old, case):
        reasons.append(f"the old model {fault}")
    changes = [f"{reason}, so the old file is kept" for reason in reasons]
    changes += filter(None, _changes(replace(old, inputs=stored), new))
    return Update(reference, new, changes, old if reasons else None, stale)


def _changes(old: Snapshot, new: Snapshot) -> Iterator[str | None]:
    if old.inputs != new.inputs:
        yield "the inputs are new"
    if old.components != new.components:
        yield "the model names other components"
    if old.exports != new.exports:
        yield "the exports differ"
    if old.outputs.keys() != new.outputs.keys():
        yield f"the methods went from {list(old.outputs)} to {list(new.outputs)}"
    else:
        yield output_difference(old.load_outputs(), new.load_outputs())
    with suppress(ModelFileError):  # Reported as the reason to keep the old file.
        models = old.load_model(), new.load_model()
        if difference := model_difference(*models):
            before, after = map(_rules, models)
            yield difference
            yield from difflib.unified_diff(before, after, "old rules", "new rules", lineterm="")


def _raised_versions(old: Snapshot, new: Snapshot) -> list[str]:
    before, after = old.versions, new.versions
    return [
        f"{name} went from version {version} to {after[name]}"
        for name, version in before.items()
        if after.get(name, version) != version
    ]


def _rules(model: Any) -> list[str]:
    return model.format_rules().splitlines() if hasattr(model, "format_rules") else []
