"""Misplaced quotes, which Arrow reads without complaint."""

from pathlib import Path
from typing import Any, NamedTuple

import polars as pl


class Quotes(NamedTuple):
    """The checks on one text file, whose rows have ``width`` cells."""

    path: Path
    separator: str
    width: int

    def checked(self, table: Any) -> pl.DataFrame:
        """Convert an Arrow table of text: mend padded quotes, and refuse those left open."""
        frame = pl.DataFrame(table)
        for position, column in enumerate(table.columns):
            if _holds(column, b"\n"):
                self._refuse_swallowed_rows(frame[:, position], position)
            if _holds(column, b'"'):
                frame.replace_column(position, _unquoted(frame[:, position]))
        return frame

    def _refuse_swallowed_rows(self, column: pl.Series, position: int) -> None:
        """Catch the stray quotes that leave every row at the right width."""
        values = column.filter(column.str.contains("\n", literal=True))
        suspects = list(filter(self._runs_on, values)) if position == self.width - 1 else []
        if all(self._joins_rows(value, position) for value in values):
            suspects.extend(values)
        if suspects:
            raise ValueError(
                f"{self.path} has a quote that is not closed, before {suspects[0][:40]!r}: "
                "the rows after it would be read as part of that value."
            )

    def _runs_on(self, value: str) -> bool:
        """Tell whether a value of the last column goes on with whole rows."""
        widths = {line.count(self.separator) + 1 for line in value.splitlines()[1:] if line}
        return widths == {self.width} and (self.width > 2 or value.endswith("\n"))

    def _joins_rows(self, value: str, position: int) -> bool:
        """Tell whether a value is the rest of its row, any whole rows, and the start of another."""
        # Prose has a space after its commas.
        unspaced = value.replace(self.separator + " ", "").split("\n")
        counts, full = [line.count(self.separator) for line in unspaced], self.width - 1
        expected = [full - position, *[full] * (len(counts) - 2), position]
        return counts == expected and sum(counts) > 1


def _holds(column: Any, character: bytes) -> bool:
    """Search an Arrow column's characters in one piece, which is far quicker than cell by cell."""
    return any(character in bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)


def _unquoted(cells: pl.Series) -> pl.Series:
    """Remove the quotes of a value that follows padding, which Arrow takes for part of it."""
    inner = cells.str.extract(r'^[ \t]+"((?:[^"]|"")*)"[ \t]*$').str.replace_all('""', '"')
    return inner.zip_with(inner.is_not_null(), cells).alias(cells.name)
