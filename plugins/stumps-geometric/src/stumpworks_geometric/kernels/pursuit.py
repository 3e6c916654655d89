"""Growing a sparse sum, one term at a time.

A split gives each side a mean, and so each row a side that suits it: its response. Regression on
the responses moves the boundary, which gives new means. A move counts only if the gain rises.
"""

from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import TIE, helper
from stumpworks_geometric.kernels.regression import (
    MAX_LEVELS,
    differentiate,
    group_levels,
    newton_step,
    next_term,
    project,
)
from stumpworks_geometric.kernels.screening import Outcomes, best_cut, standardise

_BINS = 128
_LOGISTIC_STEPS = 3
_CLIMBS = 6
_PATIENCE = 2
_FIRST_SHARPNESS = 3.0
_SHARPENING = 1.6


class Pursuit(NamedTuple):
    """The columns of one node, and the space in which sums of them are grown.

    Attributes
    ----------
    Z : ndarray of shape (columns + 1, rows)
        The standardised columns, then ones. A category's row holds an indicator, which changes.
    categories, codes : ndarray
        The categories' positions, and their levels; `MAX_LEVELS` stands for a missing one.
    level_sets : ndarray of shape (columns,)
        As bit masks, the levels that the indicators stand for.
    appeal : ndarray of shape (columns,)
        Weighs the columns, and is used up by a pursuit.
    terms : ndarray
        The intercept's column, and then those of the sum.
    path, gains : ndarray
        At ``k``, the coefficients and the gain of the sum of the first ``k`` terms. But for the
        coefficients of its given terms, a pursuit must find zeros.
    """

    Z: np.ndarray
    categories: np.ndarray
    codes: np.ndarray
    level_sets: np.ndarray
    score: np.ndarray
    response: np.ndarray
    slopes: np.ndarray
    bins: np.ndarray
    table: np.ndarray
    level_sums: np.ndarray
    sides: np.ndarray
    system: np.ndarray
    trial: np.ndarray
    appeal: np.ndarray
    terms: np.ndarray
    path: np.ndarray
    gains: np.ndarray
    dropped: np.ndarray


def prepare(
    Z: np.ndarray, categories: np.ndarray, codes: np.ndarray, n_slots: int, max_terms: int
) -> Pursuit:
    """Allocate the space."""
    rows = Z.shape[1]
    return Pursuit(
        Z,
        categories,
        codes,
        level_sets=np.zeros(len(Z) - 1, np.int64),
        score=np.empty(rows),
        response=np.empty(rows),
        slopes=np.empty((2, rows)),
        bins=np.empty(rows + _BINS, np.uint32),
        table=np.empty((n_slots + 1, _BINS + 1)),
        level_sums=np.empty((MAX_LEVELS + 1, 3)),
        sides=np.empty(n_slots),
        system=np.empty((max_terms + 3, max_terms + 1)),
        trial=np.empty(max_terms + 1),
        appeal=np.empty(len(Z) - 1),
        terms=np.empty(max_terms + 1, np.int64),
        path=np.empty((max_terms + 1, max_terms + 1)),
        gains=np.empty(max_terms + 1),
        dropped=np.empty(max_terms, np.int64),
    )


@helper
def pursue(work: Pursuit, outcomes: Outcomes, n_given: int, local: bool) -> None:
    """Grow a sum from the best split of the sum of its first ``n_given`` terms.

    A ``local`` pursuit tilts that split. Otherwise the split only gives the first responses, and
    terms are chosen by logistic regression.
    """
    Z, appeal, terms, path, gains = work.Z, work.appeal, work.terms, work.path, work.gains
    if not _recut(work, outcomes, terms[: n_given + 1], path[n_given], 0.0):
        return
    for k in range(n_given if local else 0):
        appeal[terms[k + 1]] = 0.0
    for size in range(n_given + 1 if local else 1, len(terms)):
        held, coef = terms[:size], path[size]
        for k in range(size):
            coef[k] = path[size - 1, k] * (_FIRST_SHARPNESS if local else 1.0)
        coef[size] = 0.0
        _linearise(work, outcomes, held, coef, local)
        for k in range(len(work.categories)):
            j = work.categories[k]
            if appeal[j]:
                work.level_sets[j] = group_levels(
                    work.codes[k], outcomes.weight, work.slopes, work.level_sums, Z[j]
                )
        terms[size] = next_term(Z, held, work.slopes, work.system, appeal)
        if terms[size] < 0:
            break
        appeal[terms[size]], held = 0.0, terms[: size + 1]
        if not local:
            _fit_logistic(work, outcomes, held, coef)
        else:
            gains[size] = _climb(work, outcomes, held, coef)
    if not local:
        for size in range(2, len(terms)):
            if terms[size] < 0 or terms[size - 1] < 0:
                break
            gains[size] = _climb(work, outcomes, terms[: size + 1], path[size])


@helper
def _linearise(
    work: Pursuit, outcomes: Outcomes, terms: np.ndarray, coef: np.ndarray, local: bool
) -> None:
    """Work out the Newton step from some coefficients. See `newton_step`."""
    project(work.Z, terms, coef, work.score)
    differentiate(work.score, work.response, outcomes.weight, local, work.slopes)
    newton_step(work.Z, terms, coef, work.slopes, 1.0 - local, work.system)


@helper
def _fit_logistic(work: Pursuit, outcomes: Outcomes, terms: np.ndarray, coef: np.ndarray) -> None:
    for k in range(len(terms)):
        coef[k] /= 2  # Newton's method overshoots from a confident start.
    for _ in range(_LOGISTIC_STEPS):
        _linearise(work, outcomes, terms, coef, False)
        for k in range(len(terms)):
            coef[k] += work.system[len(terms), k]


@helper
def _climb(work: Pursuit, outcomes: Outcomes, terms: np.ndarray, coef: np.ndarray) -> float:
    """Tilt a split for as long as its gain rises, heeding an ever thinner margin."""
    gain, trial = _recut(work, outcomes, terms, coef, 0.0), work.trial
    sharpness, failures = _FIRST_SHARPNESS, 0
    for _ in range(_CLIMBS if gain else 0):
        for k in range(len(terms)):
            trial[k] = coef[k] * sharpness
        _linearise(work, outcomes, terms, trial, True)
        for k in range(len(terms)):
            trial[k] += work.system[len(terms), k]
        reached = _recut(work, outcomes, terms, trial, gain)
        for k in range(len(terms) if reached else 0):
            coef[k] = trial[k]
        gain, sharpness = max(gain, reached), sharpness * _SHARPENING
        failures = 0 if reached else failures + 1
        if failures == _PATIENCE:
            break
    return gain


@helper
def _recut(
    work: Pursuit, outcomes: Outcomes, terms: np.ndarray, coef: np.ndarray, to_beat: float
) -> float:
    """Scale a sum to unit deviation, with its best threshold at zero, and return its gain.

    The responses become those of that split. If it is no better than ``to_beat``, return 0.
    """
    score = work.score
    project(work.Z, terms, coef, score)
    mean, per_deviation = standardise(score, outcomes.weight)
    gain, cut, threshold, missing_left = best_cut(score, outcomes, work.bins, work.table)
    if not gain > to_beat * (1 + TIE):
        return 0.0
    for k in range(len(terms)):
        coef[k] *= per_deviation
    coef[0] -= mean * per_deviation + threshold
    _respond(work, outcomes, cut, missing_left)
    return gain


@helper
def _respond(work: Pursuit, outcomes: Outcomes, cut: int, missing_left: bool) -> None:
    """Place each row's outcome on the line from the left side's mean, 0, to the right's, 1."""
    table, contrast, n_slots = work.table, work.sides, len(work.sides)
    left = table[n_slots, cut] + missing_left * table[n_slots, _BINS]
    right = table[n_slots, _BINS - 1] + table[n_slots, _BINS] - left
    origin = length = 0.0
    for slot in range(n_slots):
        left_mean = (table[slot, cut] + missing_left * table[slot, _BINS]) / left
        contrast[slot] = (outcomes.mean[slot] - left_mean) * (left + right) / right
        origin += contrast[slot] * left_mean
        length += contrast[slot] ** 2
    for i in range(len(work.response)):
        work.response[i] = -origin / length
    for slot in range(n_slots):
        contrast[slot] /= length
    for target in range(len(outcomes.slot)):
        slots, values = outcomes.slot[target], outcomes.value[target]
        for i in range(len(work.response)):
            work.response[i] += contrast[slots[i]] * values[i]
