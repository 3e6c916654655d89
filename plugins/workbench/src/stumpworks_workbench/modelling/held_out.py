"""Labelled rows of a later file with their entities, to test or calibrate a saved model."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from stumpworks.toolkit import SamplingUnits
from stumpworks_workbench.files.names import name_key
from stumpworks_workbench.files.values import column_named
from stumpworks_workbench.modelling.entities import (
    IDENTIFIERS,
    entities_in,
    refuse_repeated_identifiers,
)
from stumpworks_workbench.modelling.evaluation import SEEN_ROWS
from stumpworks_workbench.modelling.inputs import Labelled, ModelInput
from stumpworks_workbench.modelling.parts import is_calibrated
from stumpworks_workbench.modelling.saved import fingerprint_recordings


def read_test_rows(
    source: ModelInput, target: str | None, groups: Sequence[str], entity: str | None = None
) -> tuple[Labelled, SamplingUnits]:
    """Read labelled rows and their units, by ``entity`` or else by the column that ``fit`` used."""
    saved = [] if entity or not source.reading.entity else [source.reading.entity]
    X, y, copied = source.labelled(target, [*groups, entity] if entity else groups, saved)
    if saved and name_key(saved[0]) in map(name_key, copied.columns):
        entity = saved[0]
    elif saved:
        source.notes.append(f"Without {saved[0]!r}, the bounds take every row for a new entity.")
    is_same = is_calibrated(source.model) and source.model.was_fitted_on(X, y)
    if is_same or _are_training_recordings(source, X):
        source.notes.append(SEEN_ROWS)
    units = SamplingUnits.read(X, y, entities_in(copied, entity, source.path) if entity else None)
    by_name = {
        column.name: column for column in (column_named(copied, g, source.path) for g in groups)
    }
    return Labelled(X, y, pl.DataFrame(by_name)), units


def read_calibration_rows(
    source: ModelInput, target: str | None, entity: str | None, no_entity: bool
) -> tuple[Labelled, pl.Series | None]:
    """Read labelled rows and their entities. Without any, refuse an identifier that repeats."""
    recording = source.reading.layout.unit_of_windows if source.reading.layout else None
    if no_entity and not recording:
        return source.labelled(target), None
    if entity := recording if no_entity else entity or source.reading.entity:
        data = source.labelled(target, [entity])
        if _are_training_recordings(source, data.X):
            raise ValueError(
                "These are the recordings on which the model was fitted, so no guarantee would "
                "hold. Calibrate on new ones."
            )
        return data, entities_in(data.groups, entity, source.path)
    data = source.labelled(target, optional=IDENTIFIERS)
    refuse_repeated_identifiers(data.groups, data.X, data.y)
    return data, None


def _are_training_recordings(source: ModelInput, X: Any) -> bool:
    return (known := source.reading.fingerprint) is not None and known == fingerprint_recordings(X)
