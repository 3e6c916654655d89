"""One node's linear model: which terms it has, where they are clipped, and their coefficients."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import Formula, Term
from stumpworks_leaf_models.evaluation import factor, factors, score
from stumpworks_leaf_models.kernels.bounds import best_bounds
from stumpworks_leaf_models.least_squares import Basis, fit_glm
from stumpworks_leaf_models.problem import Problem
from stumpworks_leaf_models.rounding import round_range, round_to

# What a term and a bound must lower the deviance by, in units of the dispersion.
TERM_PRICE, BOUND_PRICE = 4.0, 6.0
_MAX_CANDIDATES = 100
_SPARE_TERMS = 2
PASSES = 2
INHERIT = 0
RESELECT = 0


class Regression(NamedTuple):
    """A node's formula, with the least squares that its split is chosen by.

    Attributes
    ----------
    formula : Formula
        The model, rounded. Its levels are codes.
    rows : ndarray
        The rows of the basis: the node's, or a sample.
    basis : Basis
        The candidate terms, and the deviance as a squared error near the model.
    dispersion : float
        The variance of the noise, on the scale of that error.
    """

    formula: Formula
    rows: np.ndarray
    basis: Basis
    dispersion: float


def fit_node(problem: Problem, rows: np.ndarray, parent: Formula | None) -> Regression:
    """Select a node's terms, fit them, and blend the result towards the parent's formula."""
    family, sample = problem.family, problem.sample(rows)
    y, weight = problem.y[sample], problem.weight[sample]
    most = min(problem.max_terms, max(round(weight.sum()) - 1, 0) // 3)
    terms = _screen(problem, sample, parent)
    if INHERIT and parent:
        terms += tuple(t for t in parent.terms if t.levels is None)
    values = factors(terms, problem.flat, sample)
    scores = np.full(len(y), family.score(weight @ y / weight.sum()))
    n_passes = PASSES if problem.knots or family.link != "identity" else 0
    for done in range(n_passes + 1):
        basis = Basis(values, *family.linearise(y, weight, scores))
        error, chosen = basis.select(most, 0.0)
        dispersion = family.dispersion or error / max(weight.sum() - len(chosen) - 1, 1)
        is_rough = done == 0 < n_passes
        chosen = basis.select(
            most + _SPARE_TERMS * is_rough, TERM_PRICE * dispersion * (not is_rough)
        )[1]
        if done == n_passes:
            break
        if family.link != "identity":
            scores = fit_glm(family, values[chosen - 1], y, weight)[1]
        if added := _with_better_bounds(problem, sample, terms, basis, chosen, dispersion):
            terms, values = terms + added, np.vstack([values, factors(added, problem.flat, sample)])
    selected = tuple(terms[k - 1] for k in chosen)
    return Regression(fit_terms(problem, rows, selected, parent), sample, basis, dispersion)


def fit_terms(
    problem: Problem, rows: np.ndarray, terms: tuple[Term, ...], parent: Formula | None
) -> Formula:
    """Fit, blend and round the coefficients of given terms."""
    family, y, weight = problem.family, problem.y[rows], problem.weight[rows]
    terms = tuple(_within_range(term, problem.flat[:, term.column][rows], weight) for term in terms)
    terms = tuple(sorted(terms, key=lambda term: term.column))
    values = factors(terms, problem.flat, rows)
    slopes, scores = fit_glm(family, values, y, weight)
    if parent and problem.blending:
        # The James-Stein share: large if the node improves on its parent by little more than noise.
        inherited, error = score(parent, problem.flat, rows), weight @ family.deviance(y, scores)
        before, size = weight @ family.deviance(y, inherited), weight.sum()
        # The parent's error counts as two rows, so that a tiny node has an estimate of the noise.
        noise = family.dispersion or (error + 2 * before / size) / max(size - len(terms) + 1, 2)
        chance = problem.blending * (problem.max_terms + 1) * noise
        if chance > 0:
            share = chance / max(before - error, chance)
            slopes, scores = fit_glm(
                family, values, y + share * (family.mean(inherited) - y), weight
            )
    rounded = [round_to(slope, slope) for slope in slopes.tolist()]
    intercept = weight @ (scores - np.array(rounded) @ values) / weight.sum()
    fitted = tuple(replace(t, coefficient=c) for t, c in zip(terms, rounded, strict=True) if c)
    spread = 1.0 if family.link != "identity" else float(np.ptp(y)) / 10 or intercept / 1e6
    return problem.clipped(round_to(intercept, spread), fitted)


def _screen(problem: Problem, rows: np.ndarray, parent: Formula | None) -> tuple[Term, ...]:
    """Keep, of many candidates, the parent's and those that go most with its residuals."""
    terms = problem.candidates
    if len(terms) <= _MAX_CANDIDATES:
        return terms
    y, weight = problem.y[rows], problem.weight[rows]
    residual = y - problem.family.mean(score(parent, problem.flat, rows)) if parent else y
    strengths = np.concatenate(
        [
            abs(
                Basis(factors(terms[k : k + 16], problem.flat, rows), residual, weight).gram[
                    -1, 1:-1
                ]
            )
            for k in range(0, len(terms), 16)
        ]
    )
    inherited = {(term.column, term.levels) for term in parent.terms} if parent else ()
    strengths[[(term.column, term.levels) in inherited for term in terms]] = np.inf
    return tuple(terms[k] for k in np.sort(np.argsort(-strengths, kind="stable")[:_MAX_CANDIDATES]))


def _with_better_bounds(
    problem: Problem,
    rows: np.ndarray,
    terms: tuple[Term, ...],
    basis: Basis,
    chosen: np.ndarray,
    dispersion: float,
) -> tuple[Term, ...]:
    """Backfit the range of each chosen term, and return those that are new."""
    slopes, residual = basis.residual(chosen)
    price, found = max(BOUND_PRICE * dispersion, 1e-9 * basis.gram[-1, -1]), []
    for slope, k in zip(slopes.tolist(), chosen.tolist(), strict=True):
        term = terms[k - 1]
        if term.levels is not None or (knots := problem.knots.get(term.column)) is None:
            continue
        values = problem.flat[:, term.column][rows].astype(np.float64, copy=False)
        if term.mentions_missing:
            values[np.isnan(values)] = term.missing
        partial, sums = residual + slope * basis.matrix[k], np.empty((len(knots) + 2, 5))
        moments = basis.centres[k - 1], basis.scales[k - 1]
        low, high = best_bounds(values, knots, *moments, partial, basis.roots, price, sums)
        if (low, high) == (term.low, term.high):
            continue
        term = replace(term, low=low, high=high, missing=min(max(term.missing, low), high))
        clipped = (values.clip(low, high) - moments[0]) / moments[1] * basis.roots
        clipped -= basis.roots * (clipped @ basis.roots / basis.gram[0, 0])
        residual = partial - clipped * (clipped @ partial / (clipped @ clipped or 1))
        if term not in terms:
            found.append(term)
    return tuple(found)


def _within_range(term: Term, values: np.ndarray, weight: np.ndarray) -> Term:
    """Narrow a numeric term to the node's values. If none is missing, their mean stands in."""
    if term.levels is not None:
        return term
    clipped = factor(term, values)
    low, high = round_range(float(clipped.min()), float(clipped.max()))
    missing = term.missing
    if not np.isnan(values).any():
        missing = round_to(weight @ clipped / weight.sum(), high - low)
    return replace(term, low=low, high=high, missing=min(max(missing, low), high))
