"""Forward selection of a sum of standardised distances to a few patterns.

Weights fitted to a small node overfit, so each term gets the same spread and only its sign is
chosen.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from stumpworks import NoSplitFoundWarning
from stumpworks.toolkit import Threads
from stumpworks_ts.distances.exact import Matcher
from stumpworks_ts.search.candidates import Batch, Candidate
from stumpworks_ts.search.jitter import count_copies, with_copies
from stumpworks_ts.search.polishing import polish
from stumpworks_ts.search.progress import Progress
from stumpworks_ts.search.sample import Sample

_SHORTLIST = 16
_FINALISTS = 2
_WORTH_A_TERM = 0.01  # The share of the node's impurity that a further term has to remove.


class Term(NamedTuple):
    """A pattern with the gain of the sum that ends in it, its weight, and its trial distances."""

    candidate: Candidate
    weight: float
    distances: np.ndarray


def select_sum(
    sample: Sample,
    batches: Sequence[Batch],
    max_terms: int,
    polish_steps: int,
    rng: np.random.Generator,
    threads: Threads,
    progress: Progress,
) -> list[Term]:
    """Return the terms of the best sum.

    As for one pattern, terms are polished on some copies of the rows, and compared on others.
    """
    copies = count_copies(len(sample.X))
    soft_gain = sample.soft_gain.repeated(1 + copies)
    practice, trial = (with_copies(sample.X, copies, rng) for _ in range(2))
    on_practice, on_trial = np.zeros((2, len(trial)))
    scaled = [b._replace(distances=b.distances / _spread(b.distances)) for b in batches]

    def tried(start: tuple[Candidate, float]) -> Term:
        progress.tick()
        candidate, sign = start
        distances = Matcher(candidate.window, trial).match(candidate.patterns[0])[0]
        weight = float(sign / _spread(distances[None])[0, 0])
        gain = soft_gain.gains((on_trial + weight * distances)[None])[0]
        return Term(candidate._replace(gain=gain), weight, distances)

    def polished(job: tuple[Term, np.random.Generator]) -> Term:
        (candidate, weight, _), own_rng = job
        matcher, steps = Matcher(candidate.window, practice), polish_steps
        better = polish(candidate.patterns, matcher, soft_gain, steps, own_rng, weight, on_practice)
        return tried((candidate._replace(patterns=better, is_polished=True), np.sign(weight)))

    terms: list[Term] = []
    while len(terms) < max_terms:
        rest = on_trial[: len(sample.X)] if terms else None
        starts = filter(None, threads.map(partial(_best_addition, sample, rest), scaled))
        shortlist = sorted(starts, key=lambda start: -start[0].gain)[:_SHORTLIST]
        ranking = sorted(threads.map(tried, shortlist), key=lambda term: -term.candidate.gain)
        finalists = zip(ranking, rng.spawn(_FINALISTS if polish_steps else 0), strict=False)
        ranking += threads.map(polished, finalists)
        best = max(ranking, key=lambda term: term.candidate.gain, default=None)
        needed = terms[-1].candidate.gain + _WORTH_A_TERM if terms else 0.0
        if best is None or best.candidate.gain <= needed:
            break
        terms.append(best)
        _, window, (pattern,), *_ = best.candidate
        on_practice += best.weight * Matcher(window, practice).match(pattern)[0]
        on_trial += best.weight * best.distances
    if not terms:
        raise NoSplitFoundWarning("No pattern tells the rows apart.")
    return terms


def _best_addition(
    sample: Sample, rest: np.ndarray | None, batch: Batch
) -> tuple[Candidate, float] | None:
    """Return the pattern of a batch that adds most to the sum so far, and its sign."""
    window, patterns, origins, distances = batch
    if not len(patterns):
        return None
    sums = distances if rest is None else np.vstack([rest + distances, rest - distances])
    gains = sample.soft_gain.gains(sums)
    is_negative, at = divmod(int(gains.argmax()), len(patterns))
    return Candidate(gains.max(), window, patterns[[at]], origins[[at]]), 1.0 - 2 * is_negative


def _spread(distances: np.ndarray) -> np.ndarray:
    """Return a column of each pattern's standard deviation; 1 if it has none."""
    present = ~np.isnan(distances)
    counts = np.maximum(present.sum(axis=1, keepdims=True), 1)
    rises = np.where(present, distances - np.fmin.reduce(distances, axis=1, keepdims=True), 0.0)
    variances = np.vecdot(rises, rises)[:, None] / counts
    variances -= (rises.sum(axis=1, keepdims=True) / counts) ** 2
    return np.sqrt(np.where(variances > 0, variances, 1.0))
