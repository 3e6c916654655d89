"""Forward selection of a sum of standardised distances to a few patterns.

Weights fitted to a small node overfit, so each term gets the same spread and only its sign is
chosen.
"""

from collections.abc import Sequence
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
_NOISE = 2.0  # In polishing, over the root of the number of rows: fewer overfit sooner.
_WORTH_A_TERM = 0.01  # The share of the node's impurity that a further term has to remove.


class Term(NamedTuple):
    """A pattern with the gain of the sum that ends in it, its weight, and its distances."""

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
    pool, copies = _Pool(sample, batches), count_copies(len(sample.X))
    soft_gain = sample.soft_gain.repeated(1 + copies)
    training, validation = with_copies(sample.X, copies, rng, 2, drift=True)
    on_training, on_validation = np.zeros((2, len(validation)))
    noise = _NOISE / np.sqrt(len(sample.X))

    def tried(start: tuple[Candidate, float]) -> Term:
        progress.tick()
        candidate, sign = start
        distances = Matcher(candidate.window, validation).match(candidate.patterns[0])[0]
        weight = float(sign / _spread(distances[None])[0, 0])
        gain = soft_gain.gains((on_validation + weight * distances)[None])[0]
        return Term(candidate._replace(gain=gain), weight, distances)

    def polished(job: tuple[Term, np.random.Generator]) -> Term:
        (candidate, weight, _), own_rng = job
        problem = Matcher(candidate.window, training), soft_gain, polish_steps, own_rng
        better = polish(candidate.patterns, *problem, weight, on_training, noise)
        return tried((candidate._replace(patterns=better, is_polished=True), np.sign(weight)))

    terms: list[Term] = []
    while len(terms) < max_terms:
        shortlist = pool.shortlist(on_validation[: len(sample.X)] if terms else None)
        ranking = sorted(threads.map(tried, shortlist), key=lambda term: -term.candidate.gain)
        finalists = zip(ranking, rng.spawn(_FINALISTS if polish_steps else 0), strict=False)
        ranking += threads.map(polished, finalists)
        best = max(ranking, key=lambda term: term.candidate.gain)
        needed = terms[-1].candidate.gain + _WORTH_A_TERM if terms else 0.0
        if best.candidate.gain <= needed:
            break
        terms.append(best)
        _, window, (pattern,), *_ = best.candidate
        on_training += best.weight * Matcher(window, training).match(pattern)[0]
        on_validation += best.weight * best.distances
    if not terms:
        raise NoSplitFoundWarning("No pattern tells the rows apart.")
    return terms


class _Pool:
    """The screened candidates that may join a sum: the better quarter of each batch."""

    def __init__(self, sample: Sample, batches: Sequence[Batch]) -> None:
        self.soft_gain = sample.soft_gain
        self.batches = [batch for batch in batches if len(batch.patterns)]
        if not self.batches:
            raise NoSplitFoundWarning("No pattern is free of missing values.")
        alone = [self.soft_gain.gains(batch.distances) for batch in self.batches]
        self.kept = [np.argsort(-each, kind="stable")[: len(each) // 4 + 1] for each in alone]
        self.starts = np.cumsum([len(kept) for kept in self.kept[:-1]], dtype=np.intp)
        pairs = zip(self.batches, self.kept, strict=True)
        distances = np.concatenate([batch.distances[kept] for batch, kept in pairs])
        self.scores = distances / _spread(distances)

    def shortlist(self, rest: np.ndarray | None) -> list[tuple[Candidate, float]]:
        """Return the patterns that add most to a sum, at most one a batch, with their signs."""
        sums = [self.scores] if rest is None else [rest + self.scores, rest - self.scores]
        by_sign = np.array([self.soft_gain.gains(each) for each in sums])
        by_batch = np.split(by_sign, self.starts, axis=1)
        found = []
        for at in np.argsort([-gains.max() for gains in by_batch], kind="stable")[:_SHORTLIST]:
            (window, patterns, origins, _), gains = self.batches[at], by_batch[at]
            is_negative, rank = divmod(int(gains.argmax()), gains.shape[1])
            best = self.kept[at][rank : rank + 1]
            candidate = Candidate(gains.max(), window, patterns[best], origins[best])
            found.append((candidate, 1.0 - 2 * is_negative))
        return found


def _spread(distances: np.ndarray) -> np.ndarray:
    """Return a column of each pattern's standard deviation; 1 if it has none."""
    present = ~np.isnan(distances)
    counts = np.maximum(present.sum(axis=1, keepdims=True), 1)
    rises = np.where(present, distances - np.fmin.reduce(distances, axis=1, keepdims=True), 0.0)
    variances = np.vecdot(rises, rises)[:, None] / counts
    variances -= (rises.sum(axis=1, keepdims=True) / counts) ** 2
    return np.sqrt(np.where(variances > 0, variances, 1.0))
