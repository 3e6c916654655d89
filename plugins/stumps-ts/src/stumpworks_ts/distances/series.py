"""Series with missing values, with padding, or too short for a pattern."""

import numpy as np

from stumpworks_ts.kernels.gaps import bridge_gaps


def extents(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where the values along the last axis start and stop; 0 and 0 if there are none."""
    present = ~np.isnan(rows)
    stops = rows.shape[-1] - present[..., ::-1].argmax(axis=-1)
    return present.argmax(axis=-1), stops * present.any(axis=-1)


def fill_and_extend(rows: np.ndarray, span: int = 1) -> np.ndarray:
    """Copy (rows, time) series, fill short missing runs, and extend the end until ``span`` fits."""
    rows = np.array(rows, np.float64, order="C")
    if span <= rows.shape[1] and not np.isnan(rows).any():
        return rows
    bridge_gaps(rows)
    starts, stops = extents(rows)
    short = np.flatnonzero(stops - starts < span)
    if short.size:
        starts, stops = starts[short, None], stops[short, None]
        rows = fit_length(rows, max(rows.shape[1], starts.max() + span))
        time = np.arange(rows.shape[1])
        held = (stops <= time) & (time < starts + span)
        rows[short] = np.where(held, rows[short[:, None], stops - 1], rows[short])
    return rows


def fit_length(rows: np.ndarray, length: int) -> np.ndarray:
    """Copy series, cut or padded with NaN along the last axis to a length."""
    fitted = np.full((*rows.shape[:-1], length), np.nan)
    fitted[..., : rows.shape[-1]] = rows[..., :length]
    return fitted
