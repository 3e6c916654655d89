"""The checks of a plugin's reference files."""

import importlib.util
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from stumpworks.errors import ModelFileError
from stumpworks.io.document import KINDS
from stumpworks.plugins.discovery import CORE
from stumpworks.plugins.records import Plugin, Registration
from stumpworks.testing.cases import ReferenceCase
from stumpworks.testing.check import CheckFailedError, require
from stumpworks.testing.comparing import model_difference, output_difference
from stumpworks.testing.reference.files import Snapshot

FOLDER = "references"


@dataclass(frozen=True)
class Reference:
    """A registered case, and its files in the folder ``references`` beside its module."""

    registration: Registration

    @property
    def name(self) -> str:
        """The name of the case."""
        return self.registration.offer.name

    @cached_property
    def case(self) -> ReferenceCase:
        """The case, as its function makes it."""
        case = self.registration.make()
        require(isinstance(case, ReferenceCase), "The case's function must return a ReferenceCase.")
        return case

    @cached_property
    def path(self) -> Path:
        """The current file."""
        module = self.registration.offer.target.partition(":")[0]
        spec = importlib.util.find_spec(module)
        if spec is None or spec.origin is None:
            raise CheckFailedError(f"There is no module {module}. Correct the offer's target.")
        return Path(spec.origin).parent / FOLDER / f"{self.name}.json"

    @property
    def older_paths(self) -> list[Path]:
        """The files kept from earlier formats: ``NAME@1.json``, ``NAME@2.json``, ..."""
        kept = re.compile(rf"{re.escape(self.name)}@\d+\.json")
        return sorted(path for path in self.path.parent.glob("*") if kept.fullmatch(path.name))

    @property
    def command(self) -> str:
        """The command that writes the file."""
        plugin = self.registration.plugin
        program = (
            "python -m tests.reference.generate" if plugin == CORE else "stumpworks references"
        )
        return f"`{program} --plugin {plugin} --case {self.name}`"

    def read(self) -> Snapshot:
        """Read the current file."""
        require(self.path.exists(), f"There is no file {self.path}. Write it with {self.command}.")
        return Snapshot.read(self.path)


def references_of(plugin: Plugin) -> list[Reference]:
    """List a plugin's cases."""
    return [Reference(each) for each in plugin.registrations if each.kind == "reference_case"]


def check_saved_model(reference: Reference) -> None:
    """Check that the saved model, and those of older formats, load and predict as they did."""
    snapshots = {reference.path: reference.read()}
    for path, saved in (snapshots | {p: Snapshot.read(p) for p in reference.older_paths}).items():
        fault = saved_model_fault(saved, reference.case)
        require(
            not fault,
            f"The model saved in {path.name} {fault}. Users' saved models would break too. Undo "
            "the change, or raise state_version and convert the old state in migrate_state. Delete "
            "the file only if no release has written such models.",
        )


def saved_model_fault(saved: Snapshot, case: ReferenceCase) -> str | None:
    """Say how a saved model has stopped working, or return None."""
    try:
        model = saved.load_model()
    except ModelFileError as error:
        return f"does not load: {error}"
    difference = output_difference(saved.load_outputs(), saved.restore(case).outputs(model))
    return difference and f"predicts differently: {difference}"


def check_refit(reference: Reference) -> None:
    """Check that fitting the stored inputs again gives the saved model."""
    saved = reference.read()
    case = saved.restore(reference.case)
    model = case.fit_model()
    differences = [
        model_difference(saved.load_model(), model),
        output_difference(saved.load_outputs(), case.outputs(model)),
    ]
    require(
        not any(differences),
        f"A refit gives another model: {'; '.join(filter(None, differences))}. If that is "
        f"intended, run {reference.command}.",
    )


def check_exports(reference: Reference) -> None:
    """Check that the saved model is exported as it was."""
    saved = reference.read()
    require(
        saved.export(reference.case) == saved.exports,
        f"The saved model is exported differently. If that is intended, run {reference.command}.",
    )


def check_every_component_has_a_case(plugin: Plugin) -> None:
    """Check that each registered component appears in the saved model of some case."""
    named: set[str] = set()
    for reference in references_of(plugin):
        named.update(reference.case.covers, reference.read().components)
    absent = [
        f"the {each.kind} {each.offer.name}"
        for each in plugin.registrations
        if each.kind in KINDS
        and not named
        & {f"{each.kind}/{each.id}", f"{each.kind}/{each.offer.name}", each.offer.name}
    ]
    require(
        not absent,
        f"No reference case uses {', '.join(absent)}. Offer one in stumpworks_reference_cases. "
        "If a case runs a component that its saved model does not name, list that in `covers`.",
    )


def check_no_orphan_files(plugin: Plugin) -> None:
    """Check that each file among the references belongs to a case."""
    references = references_of(plugin)
    owned = {path for each in references for path in (each.path, *each.older_paths)}
    present = {path for each in references for path in each.path.parent.glob("*.json")}
    require(
        present <= owned,
        f"No case owns {', '.join(sorted(map(str, present - owned)))}. Offer the case again, or "
        "delete the file.",
    )


CASE_CHECKS = (check_saved_model, check_refit, check_exports)
PLUGIN_CHECKS = (check_every_component_has_a_case, check_no_orphan_files)
