"""A file as batches for a monitor, with whichever of a target, a time and entities it has."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl

from stumpworks import DATA_TYPE_TS
from stumpworks.toolkit import count_rows
from stumpworks_workbench.files.formats.opening import open_table
from stumpworks_workbench.files.names import name_key
from stumpworks_workbench.files.options import ReadOptions, SeriesOptions
from stumpworks_workbench.files.parsing.parser import Cells, Parser
from stumpworks_workbench.files.parsing.spellings import DATES, NUMBERS
from stumpworks_workbench.files.values import as_text, is_text
from stumpworks_workbench.modelling.entities import (
    IDENTIFIERS,
    entities_in,
    refuse_repeated_identifiers,
)
from stumpworks_workbench.modelling.inputs import ModelInput
from stumpworks_workbench.modelling.parts import classes_of, estimator_of, is_calibrated
from stumpworks_workbench.modelling.saved import Reading
from stumpworks_workbench.modelling.targets import like_classes, target_column

_ADVICE = "A time is a date or a number."


class MonitoredFile:
    """The rows of a file. Its target, time and entity are those of ``fit`` by default.

    An ``entity`` of False says that the rows are independent.
    """

    def __init__(
        self,
        path: Path,
        model: Any,
        reading: Reading,
        options: ReadOptions,
        given: SeriesOptions,
        target: str | None,
        entity: str | Literal[False] | None,
    ) -> None:
        schema = estimator_of(model).schema_
        # A column that has gone empty is an alarm here, and no reason to stop.
        options = replace(options, allow_empty=tuple(schema.names))
        is_series = DATA_TYPE_TS in schema.shapes  # Their --time is that of the steps.
        recorded = given if is_series else replace(given, time=None, no_time=False)
        self.source = source = ModelInput(path, model, reading, options, recorded, target)
        self.classes, self.time = classes_of(model), None if is_series else given.time
        self.entity = source.reading.entity if entity is None else entity
        self.target, self.optional = target or reading.target, []
        if is_series and self.entity is None:
            self.entity = False
        if is_series and not source.has_recordings:
            return
        table = open_table(path, schema.names, source.options, reading.habits.get("decimal"))
        self.parser = Parser(replace(table, unit="data row"), source.options, reading.habits)
        present = set(map(name_key, table.tidy_names()))
        if not (self.time or given.no_time) and name_key(reading.time or "") in present:
            self.time = reading.time
        if self.entity and not entity and name_key(self.entity) not in present:
            raise ValueError(
                f"The model counts each {self.entity!r} once, and {path} has no such column. Name "
                "it with --entity, or pass --no-entity if each row is of another one."
            )
        if self.entity is None:
            features = set(map(name_key, schema.names))
            self.optional = [name for name in IDENTIFIERS if name_key(name) not in features]
        if not target and name_key(self.target or "") not in present:
            cause = f"has no column {self.target!r}" if self.target else "has no --target"
            if is_calibrated(model):
                self.notes.append(f"{path} {cause}, so only its inputs were checked.")
            self.target = None

    @property
    def notes(self) -> list[str]:
        """What the user should know of the file. It grows as the file is read."""
        return self.source.notes

    def batches(self, progress: Callable[[str], None]) -> Iterator[tuple[Any, ...]]:
        """Yield the arguments of `Monitor.update`."""
        source, n_rows = self.source, 0
        target = target_column(self.target, self.classes) if self.target else None
        copy = [name for name in dict.fromkeys([self.time, self.entity]) if name]
        for X, y, copied in source.batches(copy, target, optional=self.optional, only_read=True):
            time = self._times(X, copied[self.time], n_rows) if self.time else None
            entities = self.entity and entities_in(copied, self.entity, source.path)
            if self.optional:
                refuse_repeated_identifiers(copied.drop(copy), X, np.zeros(count_rows(X)))
            yield X, self._targets(y), time, entities
            n_rows += count_rows(X)
            progress(f"Read {n_rows:,} rows")

    def _targets(self, y: pl.Series | None) -> np.ndarray | None:
        if y is None or not y.count():
            return None
        known = like_classes(y.drop_nulls(), self.classes)
        if not y.has_nulls():
            return known
        targets = np.full(len(y), None if self.classes else np.nan)
        targets[y.is_not_null().to_numpy()] = known
        return targets

    def _times(self, X: Any, values: pl.Series, n_before: int) -> pl.Series:
        """Read dates or numbers, in the style that the file shows or that training had."""
        if values.name in getattr(X, "columns", ()) and X[values.name].dtype.is_temporal():
            return X[values.name]
        if not is_text(values):
            return values
        records = pl.int_range(n_before + 1, n_before + len(values) + 1, eager=True)
        cells, parser = Cells(values.name, as_text(values), records), self.parser
        first = parser.unmarked(cells.values.drop_nulls().head(1))
        is_number = any(found.count() for found in NUMBERS.read(first, [*NUMBERS.styles]).values())
        notation = NUMBERS if is_number else DATES
        readings = parser.parse_plain(cells, notation) or parser.parse(cells, notation, _ADVICE)
        times = parser.read_each(lambda _: readings, [cells])[cells.name]
        if times.has_nulls():
            parser.refuse(cells, times.is_null(), "is no time. Each row needs one.")
        self.notes.extend(note for note in parser.source.notes if note not in self.notes)
        return times
