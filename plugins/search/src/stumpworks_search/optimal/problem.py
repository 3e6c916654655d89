"""The objective, in the kernels' units."""

import math

import numpy as np

from stumpworks.toolkit import TIE, Training
from stumpworks_search.optimal.kernels.layout import CLASSES, MEANS, SIGNED, Problem

# The total weight is scaled to just under this power of 2, so that twice a sum fits in 64 bits.
_WEIGHT_BITS = 60


def make_problem(training: Training, values: np.ndarray) -> tuple[Problem, float]:
    """Return the problem, and the error rate or mean squared error of one unit of its cost."""
    target, limits, n = training.target, training.limits, len(training.target.y)
    shift = _WEIGHT_BITS - math.frexp(target.total_weight)[1]
    scaled = np.ldexp(np.ones(n) if target.weight is None else target.weight, shift)
    weight = np.maximum(np.rint(scaled), 1)
    limited = limits.least_rows_to_split > 2 or limits.min_weight_leaf > 0
    labels, unit = np.zeros(n, np.uint32), 1 / weight.sum()
    if not target.n_classes:
        centred = target.y - np.average(target.y, axis=0, weights=weight / weight.sum())
        scale = float(abs(centred).max()) or 1.0
        sums = np.rint(weight * (centred / scale).T)
        kind, terms, base = MEANS, [weight, *sums], (sums * sums).sum(axis=0) / weight
        unit *= scale * scale / len(sums)
    elif target.n_slots == 2 and not limited:
        labels, base = target.labels.astype(np.uint32), np.ceil(weight / 2)
        kind, terms = SIGNED, [np.where(labels, base, -base)]
    else:
        kind, terms, base, labels = CLASSES, [weight], weight, target.labels.astype(np.uint32)
    problem = Problem(
        values=values,
        labels=labels,
        terms=np.array(terms + [np.ones(n)] * limited, np.int64),
        base=base,
        kind=kind,
        n_classes=sum(target.n_classes),
        price=min(limits.ccp_alpha / unit, 2 * base.sum()) if limits.ccp_alpha else 0.0,
        tie=TIE * base.sum() or 1.0,
        limited=bool(limited),
        min_rows_leaf=int(limits.min_samples_leaf),
        min_rows_split=int(limits.min_samples_split),
        min_weight_leaf=math.ceil(math.ldexp(limits.least_leaf_weight, shift)),
    )
    return problem, unit


def leaf_cost(problem: Problem, rows: np.ndarray) -> float:
    """Return the loss of a leaf of these rows."""
    terms = problem.terms[: len(problem.terms) - problem.limited, rows].astype(float)
    if problem.kind == SIGNED:
        score = abs(terms[0].sum())
    elif problem.kind == CLASSES:
        score = np.bincount(problem.labels[rows], terms[0]).max()
    else:
        score = (terms[1:].sum(axis=1) ** 2).sum() / terms[0].sum()
    return problem.base[rows].sum() - score
