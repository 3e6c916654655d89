"""Whole columns of a table, with those of plain numbers converted batch by batch."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping

import polars as pl

from stumpworks_workbench.files.formats.source import Source
from stumpworks_workbench.files.parsing.guessing import may_be_codes
from stumpworks_workbench.files.parsing.parser import Parser
from stumpworks_workbench.files.parsing.spellings import NUMBERS, read_plain_numbers
from stumpworks_workbench.files.values import threads_for


def gather_columns(
    parser: Parser, converted: Mapping[str, str], reopen: Callable[[], Source]
) -> dict[str, pl.Series]:
    """Return all the rows of each column, by its key in a batch.

    Text takes several times the room of numbers. So each of the ``converted`` columns, whose names
    are given by key, becomes floats as it is read, for as long as its cells are beyond doubt. If a
    later cell needs judgement, the column's text is read again.
    """
    source, decimal = parser.source, parser.options.decimal
    # For each column that is plain so far, the decimal marks that it allows.
    marks = {key: list(decimal or NUMBERS.styles) for key in converted if not source.typed}
    parts: dict[str, list[pl.Series]] = defaultdict(list)

    def convert(text: pl.Series) -> pl.Series:
        if text.name in marks:
            readings = read_plain_numbers(text, marks.pop(text.name))
            numbers = next(iter(readings.values()), text)
            are_exact = numbers.dtype == pl.Float64 and math.isfinite(numbers.sum())
            if are_exact and not may_be_codes(text) and not parser.has_own_markers(text):
                marks[text.name] = list(readings)
                return numbers
        return text

    for rows in source.data_rows():
        with threads_for(len(rows)) as threads:
            for values in threads.map(convert, rows.get_columns()):
                parts[values.name].append(values)
    if mixed := [name for name, each in parts.items() if each[0].dtype != each[-1].dtype]:
        text = pl.concat(rows.select(mixed) for rows in reopen().data_rows())
        parts |= {name: [text[name]] for name in mixed}
    for key, (mark, *others) in marks.items():
        if not others:
            parser.styles[converted[key]] = mark
            parser.shown.add(mark)
    return {name: pl.concat(each) if len(each) > 1 else each[0] for name, each in parts.items()}
