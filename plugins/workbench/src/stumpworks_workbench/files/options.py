"""What the user says about a file, where the file cannot say it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table.

    Attributes
    ----------
    na : tuple of str
        Markers of a missing value, besides the usual ones.
    decimal : {".", ","} or None
        The decimal mark. None leaves it to the file.
    date_order : {"dmy", "mdy"} or None
        The order in a date such as 01/02/2024. None leaves it to the file.
    encoding : str
        The encoding of a text file.
    sheet : str or None
        The sheet of a workbook. None takes the one that holds the wanted columns.
    """

    na: tuple[str, ...] = ()
    decimal: str | None = None
    date_order: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
