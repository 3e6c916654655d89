"""Files of series as a format of the commands, with its reference case."""

from pathlib import Path
from typing import Any

import numpy as np

from stumpworks import DATA_TYPE_TS, BaseReader
from stumpworks_ts.reading.files import read_series


class SeriesReader(BaseReader):
    """Reads ``.ts`` and UCR ``.tsv`` files with `read_series`."""

    data_type = DATA_TYPE_TS

    def read(self, path: Path, labelled: bool = True) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the series, and their labels or None."""
        return read_series(path, labelled=labelled)


def sample() -> tuple[Path, Any]:
    """Return a file with a missing value and a shorter series, and what it holds."""
    X = np.array([[[1, np.nan, 3.5]], [[4, 5, np.nan]]])
    return Path(__file__).with_name("references") / "sample.ts", (X, np.array(["up", "down"]))
