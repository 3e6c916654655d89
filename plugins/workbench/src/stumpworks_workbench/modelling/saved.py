"""A model file, which for the commands also records how the training file was read."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from stumpworks import DATA_TYPE_TS, Modalities, ModelFileError, load
from stumpworks.toolkit import fingerprint_rows
from stumpworks_workbench.modelling.parts import is_calibrated
from stumpworks_workbench.recordings.layout import Layout

KEY, VERSION = "workbench", 1


@dataclass(frozen=True)
class Reading:
    """What later files need to know of the training file, besides the model's own schema.

    Attributes
    ----------
    target : str or None
        The name of the target column.
    na : list of str
        The user's own markers of a missing value.
    habits : dict
        The decimal mark and the order of dates, if the file showed them, and its columns' units.
    layout : Layout or None
        How the table held its recordings, if a model of series was fitted on one.
    entity, time : str or None
        The columns by which the rows were kept together, and put in order.
    fingerprint : str or None
        That of each recording's first window, by which they are known whatever the step.
    """

    target: str | None = None
    na: list[str] = field(default_factory=list)
    habits: dict[str, str] = field(default_factory=dict)
    layout: Layout | None = None
    entity: str | None = None
    time: str | None = None
    fingerprint: str | None = None


def save_model(model: Any, reading: Reading, path: Path) -> None:
    """Write an ordinary model file with one more entry, which `stumpworks.load` ignores."""
    model.save(path, extra={KEY: {"version": VERSION, **asdict(reading)}})


def load_model(path: Path, alpha: float | None = None) -> tuple[Any, Reading]:
    """Load a model, at another ``alpha`` if given. One saved from Python has an empty `Reading`."""
    model, content = load(path), path.read_bytes()
    if alpha is not None:
        if not is_calibrated(model):
            raise ValueError("--alpha needs a calibrated model: run `stumpworks calibrate` first.")
        model.set_params(alpha=alpha)
    entry = json.loads(content).get(KEY) if f'"{KEY}"'.encode() in content else None
    match entry:
        case None:
            return model, Reading()
        case {
            "version": 1,
            "target": str() | None as target,
            "na": list(na),
            "habits": dict(habits),
        } if all(isinstance(text, str) for text in [*na, *habits.values()]):
            texts = [entry.get(name) for name in ("entity", "time", "fingerprint")]
            if all(isinstance(text, str | None) for text in texts):
                with suppress(KeyError, TypeError, ValueError):
                    return model, Reading(target, na, habits, _layout(entry), *texts)
    raise ModelFileError(f"The {KEY!r} entry of {path} is damaged, or is from a newer release.")


def _layout(entry: dict[str, Any]) -> Layout | None:
    state = entry.get("layout")
    if names := entry.get("series_columns"):  # Files before format 3 have one channel.
        state = {"channels": [], "static": [], "columns": [names]}
    return None if state is None else Layout.from_state(state)


def fingerprint_recordings(X: Any) -> str:
    """Return the fingerprint of each recording's first window, which no step changes."""
    series = X.parts[DATA_TYPE_TS] if isinstance(X, Modalities) else X
    rows = np.flatnonzero(~np.isnan(series.values).all(axis=(1, 2)))
    firsts = series.values[rows[np.unique(series.ids[rows], return_index=True)[1]]]
    return fingerprint_rows(firsts, np.zeros(len(firsts)))
