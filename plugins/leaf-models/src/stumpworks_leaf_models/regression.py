"""One node's linear model: which terms it has, where they are clipped, and their coefficients."""

from typing import NamedTuple

import numpy as np

from stumpworks_leaf_models.kernels.bounds import backfit_bounds
from stumpworks_leaf_models.kernels.selection import FIRST_TERM, TARGET
from stumpworks_leaf_models.least_squares import Basis, GeneralisedModel
from stumpworks_leaf_models.problem import Clipped, Problem

# What a term and a bound must lower the deviance by, in units of the dispersion.
TERM_PRICE, BOUND_PRICE = 4.0, 6.0
_MAX_CANDIDATES = 100
_ROWS_PER_TERM, _LEAST_FREEDOM = 3, 5
# Bounds are fitted in passes. The first has spare terms, which may be good only when clipped.
_N_PASSES, _SPARE_TERMS = 2, 2


class Model(NamedTuple):
    """A node's model before rounding, with a summary of its rows.

    Attributes
    ----------
    terms : list of Clipped
        The terms.
    slopes, centres, scales, lows, highs : ndarray
        Each term's coefficient, and the mean, standard deviation and range of its values.
    level : float
        The score when every term is at its mean.
    deviance : float
        That of the node's rows.
    explained : float
        The share of the deviance of the node's mean that the model removes.
    """

    terms: list[Clipped]
    slopes: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    level: float
    deviance: float
    explained: float

    def scores(self, values: np.ndarray) -> np.ndarray:
        """Return the scores of the terms' values on some of the node's rows."""
        return self.level + self.slopes @ (values - self.centres[:, None])


class Regression(NamedTuple):
    """A node's model, with the least squares that its split is chosen by.

    Attributes
    ----------
    model : Model
        The model.
    rows : ndarray
        The rows of the basis: the node's, or a sample.
    basis : Basis
        The candidate terms, and the deviance as a squared error near the model.
    dispersion : float
        The variance of the noise, on the scale of that error.
    """

    model: Model
    rows: np.ndarray
    basis: Basis
    dispersion: float


def fit_node(problem: Problem, rows: np.ndarray, parent: Model | None) -> Regression:
    """Select a node's terms, fit them, and blend the result towards the parent's model."""
    family, sample = problem.family, problem.sample(rows)
    y, weight = problem.y.take(sample), problem.weight.take(sample)
    size, is_linear = weight.sum(), family.link == "identity"
    most = min(problem.max_terms, max(round(size) - 1, 0) // _ROWS_PER_TERM)
    terms = list(dict.fromkeys(_screen(problem, sample, parent) + (parent.terms if parent else [])))
    values = problem.values(terms, sample)
    scores = y if is_linear else np.full(len(y), family.score(weight @ y / size))
    basis = Basis(values, *family.linearise(y, weight, scores), _N_PASSES * (most + _SPARE_TERMS))
    for done in range(_N_PASSES + 1):
        error, chosen = basis.select(most, 0.0)
        dispersion = family.dispersion or error / max(size - len(chosen) - 1, 1)
        if done:
            chosen = basis.select(most, TERM_PRICE * dispersion, exchange=True)[1]
        else:
            chosen = basis.select(most + _SPARE_TERMS, 0.0)[1]
        if done == _N_PASSES:
            break
        selected = [terms[k] for k in (chosen - FIRST_TERM).tolist()]
        bounded = _fit_bounds(problem, sample, selected, basis, chosen, dispersion)
        terms += (added := [term for term in dict.fromkeys(bounded) if term not in terms])
        if not is_linear:
            scores = GeneralisedModel(family, problem.values(selected, sample), weight).fit(y)[1]
            basis = Basis(problem.values(terms, sample), *family.linearise(y, weight, scores))
        elif added:
            basis.extend(problem.values(added, sample))
        elif done:
            break
    selected = sorted(terms[k] for k in (basis.prune(chosen, weight) - FIRST_TERM).tolist())
    return Regression(_fit_terms(problem, rows, selected, parent), sample, basis, dispersion)


def _fit_terms(
    problem: Problem, rows: np.ndarray, terms: list[Clipped], parent: Model | None
) -> Model:
    """Fit and blend the coefficients of given terms, on all of a node's rows."""
    family, y, weight = problem.family, problem.y.take(rows), problem.weight.take(rows)
    values = problem.values(terms, rows)
    model = GeneralisedModel(family, values, weight)
    coefficients, scores, deviance = model.fit(y)
    if parent and problem.blending:
        inherited = parent.scores(problem.values(parent.terms, rows))
        before = weight @ family.deviance(y, inherited)
        # A node too small to estimate the noise makes up its degrees of freedom from the parent.
        freedom = max(model.total - len(terms) - 1, 0)
        lacking = max(_LEAST_FREEDOM - freedom, 0)
        noise = family.dispersion or (deviance + lacking * before / model.total) / (
            freedom + lacking
        )
        if (chance := problem.blending * (problem.max_terms + 1) * noise) > 0:
            # The James-Stein share: large if the node beats its parent by little more than chance.
            share = chance / max(before - deviance, chance)
            start = coefficients if np.ptp(y) else None
            coefficients, scores, _ = model.fit(y + share * (family.mean(inherited) - y), start)
            deviance = weight @ family.deviance(y, scores)
    null = weight @ family.deviance(y, np.full(len(y), family.score(weight @ y / model.total)))
    slopes = coefficients[1:] / np.where(model.scales > 0, model.scales, np.inf)
    summary = model.centres, model.scales, values.min(axis=1), values.max(axis=1)
    explained = float(1 - deviance / null) if 0 < null > deviance else 0.0
    return Model(terms, slopes, *summary, coefficients.item(0), deviance, explained)


def _screen(problem: Problem, rows: np.ndarray, parent: Model | None) -> list[Clipped]:
    """Keep, of many candidates, those that go most with the residuals of the parent's model."""
    if len(terms := problem.candidates) <= _MAX_CANDIDATES:
        return terms
    residual, weight = problem.y[rows], problem.weight[rows]
    if parent:
        residual -= problem.family.mean(parent.scores(problem.values(parent.terms, rows)))
    blocks = (problem.values(terms[k : k + 16], rows) for k in range(0, len(terms), 16))
    products = [Basis(block, residual, weight).gram[TARGET, FIRST_TERM:] for block in blocks]
    order = np.argsort(-abs(np.concatenate(products)), kind="stable")
    return [terms[k] for k in np.sort(order[:_MAX_CANDIDATES])]


def _fit_bounds(
    problem: Problem,
    rows: np.ndarray,
    terms: list[Clipped],
    basis: Basis,
    chosen: np.ndarray,
    dispersion: float,
) -> list[Clipped]:
    """Return the numeric terms with the ranges that suit them, found one after another."""
    parts, residual = basis.residual(chosen)
    price, found = max(BOUND_PRICE * dispersion, basis.least_gain), []
    for term, part, moments in zip(terms, parts, basis.moments[chosen].tolist(), strict=True):
        if (knots := problem.knots.get(term.source)) is not None:
            values, sums = problem.unclipped(term.source, rows), np.empty((len(knots) + 2, 5))
            ends = backfit_bounds(values, knots, *moments, part, residual, basis.roots, price, sums)
            found.append(Clipped(term.source, *ends))
    return found
