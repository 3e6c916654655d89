"""E-processes against "this rate is at most its limit", for a change at an unknown time."""

from typing import Any, Self

import numpy as np
from scipy.special import betaln

# The alternatives, as odds ratios to the limit, and their prior. From 10% to 20% is 2.25.
_ODDS = np.array([1.15, 1.5, 2.25, 4, 10, 100])
_LOG_PRIOR = np.log([0.04, 0.1, 0.7, 0.08, 0.05, 0.03])
# The prior of the change: this much at the start, and half of the rest within 3 x so many trials.
_AT_START, _TRIALS = 0.15, 4000
# In a large step an alternative must fit nearby rates too, so it is a beta of this concentration.
_CONCENTRATION = 300
_NO_EVIDENCE = -1e9  # The logarithm of zero, in strict JSON.


def accumulate(start: Any, ratios: np.ndarray, stakes: Any, combine: Any = np.logaddexp) -> Any:
    """Return ``E[t] = combine(E[t - 1], stakes[t]) + ratios[t]`` along the first axis, in logs.

    The ratios are likelihood ratios of drift, and a stake is the prior of a change at that step.
    Their sum is Shiryaev's statistic; with ``np.maximum`` and stakes of 0 it is Page's CUSUM.
    """
    totals = np.cumsum(ratios, axis=0)
    return totals + combine(start, combine.accumulate(stakes - (totals - ratios), axis=0))


def likelihood_ratio(events: Any, trials: Any, drifted: Any, limit: Any) -> np.ndarray:
    """Return the log-likelihood ratio of a drifted rate to the limit."""
    on_event, otherwise = np.log(drifted / limit), np.log((1 - drifted) / (1 - limit))
    return events * on_event + (trials - events) * otherwise


def cusum(evidence: float, misses: np.ndarray, alpha: float) -> float:
    """Continue the CUSUM of a miss rate of 3 alpha, but at most halfway to 1, against alpha."""
    ratios = likelihood_ratio(1.0 * misses, 1, min(3 * alpha, (1 + alpha) / 2), alpha)
    return max(0.0, float(accumulate(evidence, ratios, 0.0, np.maximum)[-1]))


class RateTests:
    """One-sided tests of several rates, which stay valid however often one looks.

    While a rate is within its limit, its evidence ever reaches 1 / r with a probability of at most
    r (Ville's inequality). Rows come in steps, and their order within a step plays no part.

    Parameters
    ----------
    limits : ndarray of shape (tests,)
        The highest rate that is no drift.
    n_calibration : ndarray of shape (tests,)
        0 for a limit that is known. Otherwise the rate is a conformal miss rate from so many
        calibration rows, which scatters around the limit by a beta law. The evidence is then the
        lesser of that against the limit, and that against this law as updated by the rows so far.
    """

    def __init__(self, limits: np.ndarray, n_calibration: np.ndarray) -> None:
        self.limits = np.clip(limits, 1e-9, 1 - 1e-9)[:, None]
        odds = _ODDS * self.limits / (1 - self.limits)
        self.drifted = odds / (1 + odds)
        self.noisy = np.flatnonzero(n_calibration)
        total = n_calibration[self.noisy] + 1.0
        misses = np.floor(total * limits[self.noisy] + 1e-9).clip(1, total - 1)
        self.law = np.array([misses, total - misses])
        self.restart()

    def restart(self) -> None:
        """Forget all rows."""
        self.counts = np.zeros((2, len(self.limits)))
        self.against_limit = np.full(self.drifted.shape, _NO_EVIDENCE)
        self.against_law = self.against_limit[self.noisy]

    def update(self, events: np.ndarray, trials: np.ndarray) -> np.ndarray:
        """Take (steps, tests) counts, and return the logarithm of the evidence after each step."""
        new = np.array([events, trials], float)
        after = self.counts[:, None] + new.cumsum(axis=1)
        before, self.counts = after - new, after[:, -1]
        with np.errstate(divide="ignore"):
            stakes = np.log(_later(before[1]) - _later(after[1]))[..., None] + _LOG_PRIOR
        ratios = likelihood_ratio(new[0, ..., None], new[1, ..., None], self.drifted, self.limits)
        paths = accumulate(self.against_limit, ratios, stakes)
        self.against_limit, evidence = paths[-1], np.logaddexp.reduce(paths, axis=-1)

        (k, n), (past_k, past_n) = new[..., self.noisy, None], before[..., self.noisy, None]
        drifted, law = _CONCENTRATION * self.drifted[self.noisy], self.law[..., None]
        ratios = _beta_binomial(k, n, drifted, _CONCENTRATION - drifted)
        ratios -= _beta_binomial(k, n, law[0] + past_k, law[1] + past_n - past_k)
        paths = accumulate(self.against_law, ratios, stakes[:, self.noisy])
        self.against_law = paths[-1]
        lesser = np.minimum(evidence[:, self.noisy], np.logaddexp.reduce(paths, axis=-1))
        evidence[:, self.noisy] = lesser
        return evidence

    def get_state(self) -> dict[str, Any]:
        """Return the counts and the evidence, as lists."""
        return {name: getattr(self, name).tolist() for name in _SAVED}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        for name in _SAVED:
            setattr(self, name, read_array(state[name], getattr(self, name).shape))
        if (self.counts[0] < 0).any() or (self.counts[0] > self.counts[1]).any():
            raise ValueError("its counts are not counts")
        return self


_SAVED = "counts", "against_limit", "against_law"


def read_array(values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Return saved numbers in a shape, or raise."""
    array = np.array(values, np.float64).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array


def _later(trials: np.ndarray) -> np.ndarray:
    """Return the prior probability that the change comes after so many trials."""
    return np.where(trials > 0, (1 - _AT_START) / np.sqrt(1 + trials / _TRIALS), 1.0)


def _beta_binomial(k: Any, n: Any, a: Any, b: Any) -> np.ndarray:
    """Return the log probability of one sequence of n trials with k events."""
    return betaln(a + k, b + n - k) - betaln(a, b)
