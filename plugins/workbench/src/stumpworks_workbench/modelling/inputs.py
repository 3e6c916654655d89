"""The rows of a file, whether a table or series, as a model needs them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.base import is_clusterer

from stumpworks import DATA_TYPE_TABULAR, DATA_TYPE_TS, Recordings
from stumpworks.toolkit import Column, Schema
from stumpworks_conformal import columns_read
from stumpworks_workbench.files.by_schema import Batch, SchemaReader
from stumpworks_workbench.files.formats.opening import data_types_of, extension, open_series
from stumpworks_workbench.files.names import name_key, quoted
from stumpworks_workbench.files.options import ReadOptions, SeriesOptions
from stumpworks_workbench.files.values import as_text, numbers_among
from stumpworks_workbench.modelling.parts import classes_of, estimator_of
from stumpworks_workbench.modelling.recording_files import RecordingFile, find_layout
from stumpworks_workbench.modelling.saved import Reading
from stumpworks_workbench.modelling.targets import like_classes, target_column, with_targets
from stumpworks_workbench.recordings.reading import join_inputs, overridden

# In fewer rows, a column that had gaps in training may be empty by chance.
_LEAST_ROWS_OF_KNOWN_GAPS = 20
_AS_IN_TRAINING = SeriesOptions()


class Labelled(NamedTuple):
    """Inputs, their targets, and the columns that were copied beside them."""

    X: Any
    y: np.ndarray
    groups: pl.DataFrame


def read_series(
    path: Path, options: ReadOptions, labelled: bool = True
) -> tuple[Recordings, pl.Series | None]:
    """Read a file of series, and apply the user's markers of a missing value."""
    values, labels = open_series(path, options, labelled)
    numbers = numbers_among(options.na)
    for marker in numbers:
        values[marker == values] = np.nan
    X = Recordings(values, ids=range(1, len(values) + 1))
    if labels is None:
        return X, None
    markers = {*options.na, *numbers}
    return X, pl.Series("label", [None if y in markers else y for y in labels.tolist()])


class ModelInput:
    """A file to which a fitted model is applied. ``notes`` grows as the file is read.

    ``reading`` is that of training, with the user's options on recordings applied.
    """

    def __init__(
        self,
        path: Path,
        model: Any,
        reading: Reading,
        options: ReadOptions,
        given: SeriesOptions = _AS_IN_TRAINING,
        target: str | None = None,
    ) -> None:
        self.path, self.model, self.reading = path, model, reading
        self.options = replace(options, na=(*reading.na, *options.na))
        self.schema: Schema = estimator_of(model).schema_
        self.notes: list[str] = []
        if self.schema.shapes.keys() - {DATA_TYPE_TABULAR, DATA_TYPE_TS}:
            taken = " and ".join(self.schema.shapes)
            raise ValueError(f"The model takes {taken} data, which only Python can give it.")
        kinds, is_cut = data_types_of(path, options), given != _AS_IN_TRAINING
        if self.schema.columns and DATA_TYPE_TABULAR not in kinds:
            raise ValueError(f"{path} holds series, but the model was fitted on a table.")
        self.has_recordings = (
            DATA_TYPE_TS in self.schema.shapes
            and DATA_TYPE_TABULAR in kinds
            and bool(reading.layout or is_cut or self.schema.columns or DATA_TYPE_TS not in kinds)
        )
        if self.has_recordings:
            self._apply(given, target or reading.target)
        elif is_cut:
            raise ValueError(
                "--series, --time, --window and --step need a model of series, and a table."
            )

    def batches(
        self,
        copy: Sequence[str] = (),
        target: Column | None = None,
        labelled: bool | None = None,
        optional: Sequence[str] = (),
        only_read: bool = False,
    ) -> Iterator[Batch]:
        """Stream the rows. ``labelled`` tells if a .tsv file of series starts with a label.

        With ``only_read``, the file may lack the columns on which no answer depends.
        """
        if self.has_recordings:
            assert self.reading.layout is not None
            file = RecordingFile(
                self.path,
                self.reading.layout,
                self.schema.columns,
                self.options,
                self.reading.habits,
            )
            yield from self._counting_short(file.batches(copy, target, optional))
            self.notes += file.notes
        elif self.schema.columns:
            unread = self._unread_columns() if only_read else []
            reader = SchemaReader(
                self.path,
                self.schema,
                self.options,
                self.reading.habits,
                target,
                copy,
                optional,
                unread,
            )
            yield from self._watching_gaps(reader)
            self.notes += reader.notes
        elif copy:
            raise ValueError(f"A file of series has no column {copy[0]!r}.")
        else:
            yield from self._counting_short([Batch(*self._series(labelled), pl.DataFrame())])

    def labelled(
        self, target: str | None, groups: Sequence[str] = (), optional: Sequence[str] = ()
    ) -> Labelled:
        """Read all the rows with their targets, which are typed like the model's classes.

        The columns in ``groups`` are copied, and so are those in ``optional`` that the file has.
        """
        name, classes = target or self.reading.target, classes_of(self.model)
        if is_clusterer(self.model):
            raise ValueError("The model finds clusters, so it has no target to compare with.")
        if getattr(estimator_of(self.model), "n_outputs_", 1) > 1:
            raise ValueError("The model has several targets, which only Python can give it.")
        if name is None and (self.schema.columns or self.has_recordings):
            raise ValueError("The model does not record its target's name. Pass --target.")
        column = target_column(name or "", classes)
        inputs, targets, copies = zip(*self.batches(groups, column, True, optional), strict=True)
        if targets[0] is None:
            raise ValueError(f"{self.path} has no labels.")
        X = join_inputs(inputs)
        X, y, copied = with_targets(X, pl.concat(targets), pl.concat(copies), self.notes)
        return Labelled(X, like_classes(y, classes), copied)

    def _apply(self, given: SeriesOptions, target: str | None) -> None:
        """Settle the layout of the file's recordings, and the column that keeps them together."""
        reading, length = self.reading, self.schema.shapes[DATA_TYPE_TS][-1]
        known = reading.layout or find_layout(self.path, self.schema, self.options, given, target)
        time = False if given.no_time else given.time
        layout = overridden(known, given.series, time, given.window, given.step)
        if layout.window not in (None, length):
            self.notes.append(
                f"The model was fitted on series of up to {length:,} steps. Its guarantee need "
                f"not hold for windows of {layout.window:,}."
            )
        entity = reading.entity if reading.entity != known.series else None
        self.reading = replace(reading, layout=layout, entity=entity or layout.unit_of_windows)

    def _unread_columns(self) -> list[str]:
        groups = getattr(self.model, "groups", None)
        reads_more = groups not in (None, "auto", "leaf", "class") or getattr(
            self.model, "tie_break", None
        )
        if reads_more or not self.schema.named:
            return []
        used = {column.name for column in columns_read(estimator_of(self.model))}
        return [name for name in self.schema.names if name not in used]

    def _watching_gaps(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Count the rows whose gaps the model never met, and refuse a column that is all gaps."""
        used = columns_read(estimator_of(self.model))
        complete = [column.name for column in used if not column.has_missing]
        allowed = set(map(name_key, self.options.allow_empty))
        empty = [column for column in used if name_key(column.name) not in allowed]
        n_rows, n_affected, gapped = 0, 0, set()
        # Looking ahead puts a refusal before the last batch, which is mostly the only one.
        for batch, following in pairwise(chain(batches, [None])):
            assert batch is not None
            n_rows, gaps = n_rows + len(batch.X), batch.X.null_count().row(0, named=True)
            empty = [column for column in empty if gaps[column.name] == len(batch.X)]
            if names := [name for name in complete if gaps[name]]:
                n_affected += int(np.any([batch.X[name].is_null() for name in names], 0).sum())
                gapped.update(names)
            for column in empty if following is None else ():
                if n_rows >= (_LEAST_ROWS_OF_KNOWN_GAPS if column.has_missing else 2):
                    raise ValueError(
                        f"Column {column.name!r} of {self.path} is empty, but the model reads it. "
                        f"Fill it, or pass --allow-empty {column.name!r}."
                    )
            yield batch
        if n_affected:
            self.notes.append(
                f"{n_affected:,} row(s) have a missing value in {quoted(sorted(gapped))}, which "
                "the model reads and which had none in training. No training row was like them."
            )

    def _counting_short(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        n_short = 0
        for batch in batches:
            n_short += estimator_of(self.model).is_too_short(batch.X).sum()
            yield batch
        if n_short:
            self.notes.append(
                f"{n_short:,} series are empty or, in some channel, far shorter than those of "
                "training. They get no prediction, and a set or interval that holds every outcome."
            )

    def _series(self, labelled: bool | None) -> tuple[Recordings, pl.Series | None]:
        X, y = read_series(self.path, self.options, labelled is not False)
        if labelled is not None or extension(self.path) != ".tsv":
            return X, y
        length = self.schema.shapes[DATA_TYPE_TS][-1]
        if X.shape[-1] == length:
            return X, y
        classes = set(as_text(pl.Series(classes_of(self.model) or [])))
        starts_with_classes = y is not None and set(as_text(y)) <= classes
        if X.shape[-1] != length - 1 or starts_with_classes:
            raise ValueError(
                f"Without its first column, the series of {self.path} are not as long as those of "
                "training, and that column may be a label. Pass --labelled or --unlabelled."
            )
        self.notes.append("By its width the file has no labels; if it has, pass --labelled.")
        return read_series(self.path, self.options, labelled=False)
