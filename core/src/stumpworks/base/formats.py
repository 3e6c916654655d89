"""The contracts of file formats: an exporter writes models, and a reader reads data."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from stumpworks.constants import DATA_TYPE_TABULAR


class BaseExporter(ABC):
    """Writes a fitted model in another format. Its settings are its constructor's parameters.

    Examples
    --------
    >>> class TextExporter(BaseExporter):
    ...     def export(self, model):
    ...         return model.format_rules()
    """

    @abstractmethod
    def export(self, model: Any) -> str | bytes:
        """Return the file's content, or raise a ValueError that names what has no such form."""

    def run(
        self, content: Any, table: Mapping[str, Sequence[Any]]
    ) -> Mapping[str, Sequence[Any]] | None:
        """Execute what `export` returned, so that the kit can compare it with ``predict``.

        Parameters
        ----------
        content : str or bytes
            The export.
        table : dict
            Each column's values by its name, with None where one is missing. For a model of
            series, each channel follows in order, with a list of samples for each row.

        Returns
        -------
        dict or None
            The output columns, ``"prediction"`` among them. None if it cannot be run here.
        """
        return None


class BaseReader(ABC):
    """Reads a file of data for the commands.

    Attributes
    ----------
    data_type : str
        What the file holds: ``"tabular"`` or ``"ts"``.
    typed : bool
        Whether a table has types of its own. If False, every cell is text or None, and the
        commands find numbers, dates and missing values in it as they do in a CSV file.

    Examples
    --------
    >>> class LinesReader(BaseReader):
    ...     typed = False
    ...     def read(self, path):
    ...         yield {"line": path.read_text(encoding="utf-8").splitlines()}
    """

    data_type: ClassVar[str] = DATA_TYPE_TABULAR
    typed: ClassVar[bool] = True

    @abstractmethod
    def read(self, path: Path, *args: Any, **kwargs: Any) -> Any:
        """Read a file, or raise a ValueError that names it and says what is wrong.

        After ``path``, the method is passed whichever it names of ``wanted`` (the names of the
        columns that are needed), ``labelled``, ``encoding``, ``sheet``, ``header``, ``decimal``
        and ``habit`` (the decimal mark of the training file).

        Returns
        -------
        iterable or tuple
            A table's batches of rows, each a data frame or a dictionary of columns. For series,
            ``(X, y)``: an array of the shape (rows, channels, length), and the labels or None.
        """
