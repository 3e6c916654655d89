"""What a model learned of its input, against which every later input is checked."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from stumpworks.constants import DATA_TYPE_IMAGE, DATA_TYPE_TABULAR, DATA_TYPE_TS
from stumpworks.data.arrays import read_array
from stumpworks.data.column import CATEGORY, Column
from stumpworks.data.recordings import SeriesFormat, refuse_mixed_columns, with_names
from stumpworks.data.tables import (
    Table,
    are_plain_numbers,
    encode_table,
    learn_table,
    locate_columns,
    named_positions,
)

Data = dict[str, np.ndarray]
_GRIDS = (DATA_TYPE_TS, DATA_TYPE_IMAGE)
FLAT_TYPES = (DATA_TYPE_TABULAR, *_GRIDS)


@dataclass(frozen=True)
class Schema:
    """The columns and shapes of the training input.

    Attributes
    ----------
    columns : tuple of Column
        The columns of the table, if there was one.
    named : bool
        Whether they had names of their own.
    shapes : dict
        For each data type, in a fixed order, the shape of one row.
    gaps : tuple of str
        The series or image inputs that had missing values or unequal lengths.
    fingerprint : str or None
        That of the training rows as a whole, by which calibration refuses them.
    series : SeriesFormat
        The names of the series' channels, and their sampling interval.
    """

    columns: tuple[Column, ...] = ()
    named: bool = False
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    gaps: tuple[str, ...] = ()
    fingerprint: str | None = field(default=None, compare=False)
    series: SeriesFormat = field(default_factory=SeriesFormat)

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # It never changes, and may have thousands of columns.

    @classmethod
    def learn(cls, inputs: dict[str, Any], categorical: Any = None) -> tuple[Self, Data]:
        """Infer the schema of training inputs, keyed by data type, and encode them."""
        columns: tuple[Column, ...] = ()
        data, named, series = {}, False, with_names(inputs.get(DATA_TYPE_TS))
        refuse_mixed_columns(series)
        for data_type in sorted(inputs, key=lambda name: (name != DATA_TYPE_TABULAR, name)):
            if data_type == DATA_TYPE_TABULAR:
                table = Table(inputs[data_type])
                columns, data[data_type] = learn_table(table, categorical)
                named = table.named
            else:
                source = series if data_type == DATA_TYPE_TS else inputs[data_type]
                data[data_type] = read_array(data_type, source)
        shapes = {data_type: array.shape[1:] for data_type, array in data.items()}
        schema = cls(columns, named, shapes, series=SeriesFormat.learn(series))
        return schema.with_gaps_of(data), data

    def with_gaps_of(self, data: Data) -> Self:
        """Return the schema with a note of the series or images that have missing values."""
        found = [name for name in _GRIDS if name in data and np.isnan(data[name]).any()]
        return replace(self, gaps=tuple(dict.fromkeys([*self.gaps, *found]))) if found else self

    def extended(self, inputs: dict[str, Any], owner: str) -> Self:
        """Return the schema after a further batch, which may bring new levels or missing values."""
        if not self.columns or DATA_TYPE_TABULAR not in inputs:
            return self
        table = Table(inputs[DATA_TYPE_TABULAR])
        pairs = zip(self.columns, locate_columns(table, self.names, self.named, owner), strict=True)
        return replace(self, columns=tuple(column.extended(table.cells(j)) for column, j in pairs))

    def encode_afresh(self, inputs: dict[str, Any], owner: str) -> Data:
        """Encode inputs as training on them would have, with levels and origins of their own."""
        data = self.encode(inputs, owner, needed=())
        if self.columns:
            table = Table(inputs[DATA_TYPE_TABULAR])
            positions = locate_columns(table, self.names, self.named, owner)
            data[DATA_TYPE_TABULAR] = np.column_stack(
                [
                    column.encode(table.cells(j))
                    if column.ordered
                    else Column.learn(column.name, table.cells(j), column.kind == CATEGORY)[1]
                    for column, j in zip(self.columns, positions, strict=True)
                ]
            )
        return data

    def encode(
        self, inputs: dict[str, Any], owner: str, needed: Iterable[int] | None = None
    ) -> Data:
        """Check later inputs and encode them.

        Parameters
        ----------
        inputs : dict
            The inputs, by data type.
        owner : str
            The model's name, for messages.
        needed : iterable of int, optional
            The only columns of the table that will be read.
        """
        if inputs.keys() != self.shapes.keys():
            raise ValueError(
                f"{owner} was fitted on {' and '.join(self.shapes)} data, but was given "
                f"{' and '.join(inputs)} data."
            )
        return {
            data_type: self._encode_table(Table(inputs[data_type]), owner, needed)
            if data_type == DATA_TYPE_TABULAR
            else self._encode_array(data_type, inputs[data_type])
            for data_type in self.shapes
        }

    @cached_property
    def bare_type(self) -> str | None:
        """The only data type, if there is just one."""
        return next(iter(self.shapes)) if len(self.shapes) == 1 else None

    @cached_property
    def names(self) -> list[str]:
        """The names of the table's columns."""
        return [column.name for column in self.columns]

    @cached_property
    def has_origins(self) -> bool:
        """Whether any column holds integers that are too large for float64."""
        return any(column.origin for column in self.columns)

    @cached_property
    def n_flat_columns(self) -> int:
        """The width of `flatten`'s matrix."""
        return len(self.columns) + sum(math.prod(shape) for shape in self._grids.values())

    def flat_offset(self, data_type: str) -> int:
        """Return where an input's columns start in `flatten`'s matrix."""
        offset = 0
        for name, shape in self.shapes.items():
            if name == data_type:
                break
            offset += math.prod(shape) if name in FLAT_TYPES else 0
        return offset

    def flat_column(self, position: int) -> Column:
        """Describe one column of `flatten`'s matrix."""
        if position < len(self.columns):
            return self.columns[position]
        data_type = next(n for n in reversed(self._grids) if self.flat_offset(n) <= position)
        shape, position = self.shapes[data_type], position - self.flat_offset(data_type)
        name = flat_name(data_type, shape, position)
        if data_type == DATA_TYPE_TS and self.series != SeriesFormat():
            channel, step = divmod(position, shape[1])
            name = f"{self.series.channel_name(channel)} at {self.series.format_time(step)}"
        return Column(name, has_missing=data_type in self.gaps)

    def flat_positions(self, parameter: str, given: Any) -> list[int]:
        """Return the flat columns that a parameter gives by name, position or mask."""
        names = [self.flat_column(j).name for j in range(self.n_flat_columns)]
        return sorted(named_positions(parameter, given, names))

    def flatten(self, data: Data) -> np.ndarray:
        """Put the table, the images' pixels and the series' time points side by side."""
        if self.bare_type == DATA_TYPE_TABULAR:
            return data[DATA_TYPE_TABULAR]
        blocks = [data[DATA_TYPE_TABULAR]] if self.columns else []
        for data_type, shape in self._grids.items():
            array = data[data_type]
            if data_type in self.gaps:
                array = fit_length(array, shape[-1])
            elif array.shape[1:] != shape:
                raise ValueError(
                    f"The model tests fixed positions of {data_type} data of the shape {shape}, "
                    f"but was given the shape {array.shape[1:]}."
                )
            blocks.append(array.reshape(len(array), -1))
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)

    def get_state(self) -> dict[str, Any]:
        """Return the schema as plain data."""
        columns = [column.get_state() for column in self.columns]
        shapes = [[name, list(shape)] for name, shape in self.shapes.items()]
        state = {"columns": columns, "named": self.named, "shapes": shapes, "gaps": list(self.gaps)}
        if self.series != SeriesFormat():
            state |= {"channels": list(self.series.channels), "interval": self.series.interval}
            state["least_values"] = list(self.series.least_values)
        return state | ({"fingerprint": self.fingerprint} if self.fingerprint else {})

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Rebuild a schema from `get_state`, and check it."""
        columns = tuple(Column(**fields) for fields in state["columns"])
        shapes = {str(name): tuple(shape) for name, shape in state["shapes"]}
        sizes = [size for shape in shapes.values() for size in shape]
        ranks = {DATA_TYPE_TS: 2, DATA_TYPE_IMAGE: 3}
        if (
            not shapes
            or shapes.get(DATA_TYPE_TABULAR, (0,)) != (len(columns),)
            or (columns and next(iter(shapes)) != DATA_TYPE_TABULAR)
            or len({column.name for column in columns}) < len(columns)
            or any(column.kind == CATEGORY and not column.level_types for column in columns)
            or not all(type(size) is int and size > 0 for size in sizes)
            or any(math.prod(shape) >= 2**30 for shape in shapes.values())
            or any(len(shapes[name]) != rank for name, rank in ranks.items() if name in shapes)
        ):
            raise ValueError("the columns and shapes of its schema do not agree")
        fingerprint = str(state["fingerprint"]) if "fingerprint" in state else None
        channels, least = state.get("channels", ()), tuple(map(int, state.get("least_values", ())))
        series = SeriesFormat(tuple(map(str, channels)), state.get("interval"), least)
        series.check(shapes.get(DATA_TYPE_TS, (0,))[0])
        return cls(columns, bool(state["named"]), shapes, tuple(state["gaps"]), fingerprint, series)

    @cached_property
    def _grids(self) -> dict[str, tuple[int, ...]]:
        return {name: shape for name, shape in self.shapes.items() if name in _GRIDS}

    @cached_property
    def _plain(self) -> bool:
        return are_plain_numbers(self.columns)

    def _encode_table(self, table: Table, owner: str, needed: Iterable[int] | None) -> np.ndarray:
        needed = None if needed is None else list(needed)
        positions = locate_columns(table, self.names, self.named, owner, needed)
        if self._plain and isinstance(positions, range) and (matrix := table.floats()) is not None:
            return matrix
        return encode_table(table, self.columns, positions, needed)

    def _encode_array(self, data_type: str, source: Any) -> np.ndarray:
        shape = self.shapes[data_type]
        if data_type == DATA_TYPE_TS:
            source = self.series.conform(with_names(source))
        array = read_array(data_type, source, *shape[:1])
        # A series may have any length; an image's size is part of what was learned.
        fixed = {DATA_TYPE_TS: 1, DATA_TYPE_IMAGE: 3}.get(data_type, 0)
        if array.shape[1 : 1 + fixed] != shape[:fixed]:
            raise ValueError(
                f"The model was fitted on {data_type} data with {shape[0]} channel(s), in rows of "
                f"the shape {shape}, but was given rows of the shape {array.shape[1:]}. "
                "Check the axis order: channels come before time."
            )
        return array


def flat_name(data_type: str, shape: tuple[int, ...], position: int) -> str:
    """Name one time point or pixel, such as ``ts[0, 17]``."""
    return f"{data_type}[{', '.join(map(str, np.unravel_index(position, shape)))}]"


def fit_length(array: np.ndarray, length: int) -> np.ndarray:
    """Cut the last axis to a length, or pad it with NaN."""
    if array.shape[-1] >= length:
        return array[..., :length]
    padding = [(0, 0)] * (array.ndim - 1) + [(0, length - array.shape[-1])]
    return np.pad(array, padding, constant_values=np.nan)
