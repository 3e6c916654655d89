"""The search for a node's pattern: screen many, test a few on altered rows, polish the best."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from stumpworks import NoSplitFoundWarning
from stumpworks.toolkit import Threads
from stumpworks_ts.distances.blas import single_threaded_blas
from stumpworks_ts.distances.exact import Matcher
from stumpworks_ts.distances.window import Window
from stumpworks_ts.search.candidates import Batch, Candidate, best_candidates, draw_batch
from stumpworks_ts.search.jitter import count_copies, with_copies
from stumpworks_ts.search.polishing import polish
from stumpworks_ts.search.progress import Progress
from stumpworks_ts.search.sample import Sample

_SHORTLIST = 48
_FINALISTS = 6


def draw_batches(
    sample: Sample,
    windows: Sequence[Window],
    n_candidates: int,
    rng: np.random.Generator,
    threads: Threads,
    progress: Progress,
) -> list[Batch]:
    """Draw and screen the candidates, with the budget shared among the windows."""

    def draw(job: tuple[int, np.random.Generator]) -> Batch:
        progress.tick()
        count = (n_candidates + job[0]) // len(windows)
        return draw_batch(sample, windows[job[0]], count, job[1])

    with single_threaded_blas():
        return threads.map(draw, enumerate(rng.spawn(len(windows))))


def select_pattern(
    sample: Sample,
    batches: Sequence[Batch],
    in_pairs: bool,
    polish_steps: int,
    rng: np.random.Generator,
    threads: Threads,
    progress: Progress,
) -> Candidate:
    """Return the best pattern or pair."""
    best = threads.map(lambda batch: best_candidates(batch, sample.soft_gain, in_pairs), batches)
    ranking = _ranked(list(chain.from_iterable(best)))[:_SHORTLIST]
    if polish_steps and ranking:
        copies = count_copies(len(sample.X))
        soft_gain = sample.soft_gain.repeated(1 + copies)
        training, validation = with_copies(sample.X, copies, rng, 2)

        def retried(candidate: Candidate) -> Candidate:
            progress.tick()
            gain = soft_gain.gains(_feature(candidate, validation)[None], at_zero=in_pairs)[0]
            return candidate._replace(gain=gain)

        def polished(job: tuple[Candidate, np.random.Generator]) -> Candidate:
            candidate, own_rng = job
            matcher = Matcher(candidate.window, training)
            patterns = polish(candidate.patterns, matcher, soft_gain, polish_steps, own_rng)
            return retried(candidate._replace(patterns=patterns, is_polished=True))

        ranking = _ranked(threads.map(retried, ranking))
        finalists = zip(ranking, rng.spawn(_FINALISTS), strict=False)
        ranking = _ranked(ranking + threads.map(polished, finalists))
    for candidate in ranking:
        if _can_split(_feature(candidate, sample.X), in_pairs, sample):
            return candidate
    raise NoSplitFoundWarning("No pattern tells the rows apart.")


def _ranked(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.gain)


def _feature(candidate: Candidate, X: np.ndarray) -> np.ndarray:
    """Return the exact distances to a pattern, or the difference of those to a pair."""
    matcher = Matcher(candidate.window, X)
    first, *second = (matcher.match(pattern)[0] for pattern in candidate.patterns)
    return first - second[0] if second else first


def _can_split(feature: np.ndarray, in_pairs: bool, sample: Sample) -> bool:
    return sample.allows(feature <= 0) if in_pairs else len(np.unique(feature)) > 1
