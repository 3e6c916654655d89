"""A weighted sum of the distances to a few shapelets."""

from collections import Counter
from typing import Any, Self

import numpy as np

from stumpworks import Pattern
from stumpworks.toolkit import SeriesFeature, SeriesFormat, Threads, check_number
from stumpworks_ts.search.progress import Progress
from stumpworks_ts.search.sample import Sample
from stumpworks_ts.search.sums import select_sum
from stumpworks_ts.transformers.base import SearchingTransformer
from stumpworks_ts.transformers.shapelet import ShapeletTransformer

MAX_TERMS = 8
_DIGITS = 2


class ShapeletSumTransformer(SearchingTransformer):
    """A weighted sum of the distances to a few shapelets, each with its own channel and length.

    Terms are added by forward selection, while they raise the soft gain on perturbed copies of the
    node's series. The sum is missing if any of its distances is.

    Parameters
    ----------
    n_candidates : int
        How many shapelets each node cuts from its series. Every term is chosen among the same ones.
    max_terms : int
        The most shapelets in a sum, up to 8.
    span, dilate, changes, normalise, metric, polish_steps, max_rows, random_state
        See `ShapeletTransformer`.

    Attributes
    ----------
    terms_ : list of ShapeletTransformer
        One for each distance.
    weights_ : list of float
        Their weights, rounded to two significant digits as the rule prints them. The first is 1.

    References
    ----------
    Grabocka, Schilling, Wistuba and Schmidt-Thieme, "Learning time-series shapelets", 2014.

    Examples
    --------
    >>> import numpy as np
    >>> from stumpworks import RuleTreeClassifier
    >>> X, y = np.random.default_rng(0).normal(size=(60, 2, 30)), np.arange(60) % 2
    >>> X[y == 1, :, 10:14] += [2, -2, 2, -2]
    >>> tree = RuleTreeClassifier(base_stumps="shapelet-sum", max_depth=1, random_state=0)
    >>> tree.fit(X, y).root.stump.transformer_.weights_[0]
    1.0
    """

    def __init__(
        self,
        n_candidates: int = 2000,
        *,
        max_terms: int = 3,
        span: int | tuple[int, int] | None = None,
        dilate: bool = True,
        changes: bool = True,
        normalise: bool | str = "both",
        metric: str = "euclidean",
        polish_steps: int = 40,
        max_rows: int = 512,
        random_state: Any = None,
    ) -> None:
        self.keep_parameters(locals())

    def match(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return (rows, terms) distances, and the (rows, terms, 1) offsets of the matches."""
        distances, offsets = zip(*(term.match(X) for term in self.terms_), strict=True)
        return np.hstack(distances), np.hstack(offsets)

    def locate_patterns(self, feature: int, X: np.ndarray) -> np.ndarray:
        """Return the offsets of `match`."""
        return self.match(X)[1]

    def patterns(self, feature: int) -> list[Pattern]:
        """Return the shapelet of each term."""
        return [term.patterns(0)[0] for term in self.terms_]

    def feature_id(self, feature: int) -> str:
        """Write the sum."""
        first, *others = (term.feature_id(0) for term in self.terms_)
        return first + "".join(
            f" {'-' if weight < 0 else '+'} {abs(weight):g} * {name}"
            for weight, name in zip(self.weights_[1:], others, strict=True)
        )

    def series_feature(self, feature: int) -> SeriesFeature:
        """Describe the sum, for exporters."""
        terms = zip(self.weights_, self.terms_, strict=True)
        return SeriesFeature(tuple((weight, term._distance(0)) for weight, term in terms))

    def source_columns(self, feature: int) -> dict[int, float]:
        """Credit the terms alike, since their weights give them a like spread."""
        credit: dict[int, float] = Counter()  # type: ignore[assignment]
        for term in self.terms_:
            for column, share in term.source_columns(0).items():
                credit[column] += share / len(self.terms_)
        return dict(credit)

    def get_state(self) -> dict[str, Any]:
        """Return the weights, and the state of each term."""
        terms = [term.get_state() for term in self.terms_]
        return {"shape": list(self.shape_), "weights": list(self.weights_), "terms": terms}

    def set_state(self, state: dict[str, Any]) -> Self:
        """Check and restore what `get_state` returned."""
        self._restore_input(state)
        if not 1 <= len(state["terms"]) == len(state["weights"]) <= MAX_TERMS:
            raise ValueError(f"a sum needs from 1 to {MAX_TERMS} terms, each with a weight")
        if not all(isinstance(term, dict) for term in state["terms"]):
            raise ValueError("a term is not the state of a shapelet")
        self.terms_ = [self._new_term().set_state(term) for term in state["terms"]]
        self.weights_ = [_rounded(weight) for weight in state["weights"]]
        if self.weights_ != state["weights"] or self.weights_[0] != 1:
            raise ValueError("the weights of a sum start with 1, and have two significant digits")
        if not np.isfinite(self.weights_).all():
            raise ValueError("a weight is not finite")
        if any(term.shape_ != self.shape_ for term in self.terms_):
            raise ValueError("the terms do not fit the rows")
        return self

    def _learn_wording(self, series: SeriesFormat, X: np.ndarray) -> None:
        for term in self.terms_:
            term._learn_wording(series, X)

    def _new_term(self) -> ShapeletTransformer:
        return ShapeletTransformer(**{name: getattr(self, name) for name in _TERM_PARAMETERS})

    def _check_parameters(self) -> None:
        check_number("max_terms", self.max_terms, 1, MAX_TERMS, whole=True)
        self._new_term()._check_parameters()

    def _search(
        self, sample: Sample, rng: np.random.Generator, threads: Threads, progress: Progress
    ) -> None:
        batches = self._new_term()._draw_batches(sample, rng, threads, progress)
        settings = self.max_terms, self.polish_steps
        found = select_sum(sample, batches, *settings, rng, threads, progress)
        self.weights_ = [_rounded(each.weight / found[0].weight) for each in found]
        self.terms_ = [self._new_term() for _ in found]
        for term, each in zip(self.terms_, found, strict=True):
            term.shape_ = self.shape_
            gain, term.window_, term.patterns_, term.origins_, term.is_polished_ = each.candidate
        n_tuned = sum(term.patterns_.size // 2 for term in self.terms_ if term.is_polished_)
        self.trust_ = sample.trust(gain, self.n_candidates ** len(found), n_tuned)

    def _feature(self, X: np.ndarray) -> np.ndarray:
        total = np.zeros(len(X))
        for weight, term in zip(self.weights_, self.terms_, strict=True):
            total += weight * term._feature(X)
        return total


_TERM_PARAMETERS = tuple(ShapeletTransformer().get_params())


def _rounded(weight: float) -> float:
    return float(f"{weight:.{_DIGITS}g}")
