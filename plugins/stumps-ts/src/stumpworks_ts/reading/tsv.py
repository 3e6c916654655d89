"""The UCR archive's format: one series a line, its label first, with tabs between the fields."""

from collections.abc import Iterator

import numpy as np

from stumpworks_ts.reading.fields import Case, is_missing, parse_number, parse_values


def parse_tsv(lines: Iterator[str], labelled: bool) -> Iterator[Case]:
    """Yield the cases of a file's lines."""
    for line in lines:
        fields = line.split("\t")
        if len(fields) < 2:
            raise ValueError("expected fields with tabs between them")
        label = fields.pop(0).strip() if labelled else None
        if label is not None and is_missing(label):
            raise ValueError("the label is missing")
        yield Case([parse_values(fields)], label)


def typed_labels(labels: np.ndarray) -> np.ndarray:
    """Make integers of labels that are all whole numbers, and floats of other numbers."""
    try:
        numbers = np.array([parse_number(label) for label in labels])
    except ValueError:
        return labels
    if (numbers != np.rint(numbers)).any():
        return numbers
    # Beyond 2**53, distinct labels could become one number.
    return numbers.astype(np.int64) if np.abs(numbers).max() < 2**53 else labels
