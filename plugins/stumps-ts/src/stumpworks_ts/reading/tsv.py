"""The UCR archive's format: one series a line, its label first, with tabs between the fields."""

import re
from collections.abc import Iterator

import numpy as np

from stumpworks_ts.reading.fields import Case, is_missing, parse_number, parse_values

_LEAST_HEADER_STEPS = 8  # A shorter count may well be data.
_MOST_SECTIONS = 20  # Of labels such as 1.1 and 1.10, which are not one number.


def parse_tsv(lines: Iterator[str], labelled: bool) -> Iterator[Case]:
    """Yield the cases of a file's lines."""
    for position, line in enumerate(lines):
        fields = line.split("\t")
        if len(fields) < 2:
            raise ValueError("expected fields with tabs between them")
        if position == 0 and _is_header(fields):
            raise ValueError("this seems to be a header, which a file of series must not have")
        label = fields.pop(0).strip() if labelled else None
        if label is not None and is_missing(label):
            raise ValueError("the label is missing")
        yield Case([parse_values(fields)], label)


def _is_header(fields: list[str]) -> bool:
    """Recognise time steps numbered from 0 or 1, as a data frame names its columns."""
    steps = [field.strip() for field in fields[1:]]
    counts_up = any(steps == [str(t + first) for t in range(len(steps))] for first in (0, 1))
    return counts_up and len(steps) >= _LEAST_HEADER_STEPS


def typed_labels(labels: np.ndarray) -> np.ndarray:
    """Make integers of labels that are all whole numbers, and floats of other numbers."""
    try:
        numbers = np.array([parse_number(label) for label in labels])
    except ValueError:
        return labels
    if (numbers != np.rint(numbers)).any():
        dotted = {label for label in labels.tolist() if re.fullmatch(r"\d+\.\d*[1-9]\d*", label)}
        are_sections = len({label.rstrip("0") for label in dotted}) < len(dotted) <= _MOST_SECTIONS
        return labels if are_sections else numbers
    # Beyond 2**53, distinct labels could become one number.
    return numbers.astype(np.int64) if np.abs(numbers).max() < 2**53 else labels
