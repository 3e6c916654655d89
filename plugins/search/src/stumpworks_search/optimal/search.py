"""The optimal search."""

import math
import sys
import warnings

from sklearn.exceptions import ConvergenceWarning

from stumpworks import BaseSearch
from stumpworks.toolkit import Limits, Training, Tree, TreeBuilder, check_number
from stumpworks_search.lookahead.search import LookaheadSearch
from stumpworks_search.optimal.clock import Clock
from stumpworks_search.optimal.run import Run

_MOST_LEVELS = 12


class OptimalSearch(BaseSearch):
    """The tree of axis splits with the least training error, over all thresholds.

    It minimises the weighted error rate, or the mean squared error, plus ``ccp_alpha`` for each
    split, within ``max_depth``, ``max_leaf_nodes`` and the limits on the size of a leaf.

    Parameters
    ----------
    time_limit : float or None, default=60
        Seconds after which it returns the best tree so far, with a ``ConvergenceWarning``. That
        tree is no worse than the lookahead tree, whose own search is never cut short. The time
        spent on compiling does not count.
    max_levels : int, default=8
        Every subset is tried of a category with at most this many levels (2 to 12), counting
        "missing" as one. Of others, only single levels and runs of levels in the order of their
        mean target are tried, and the result is not proved.
    verbose : bool, optional
        Whether to write progress to standard error. By default, only a terminal gets it.

    Attributes
    ----------
    report_ : dict
        The model keeps it as ``search_``. It holds ``proved``, the tree's ``objective``, a
        ``lower_bound`` on that of any tree, their relative ``gap``, ``timed_out``, and the
        ``restricted_columns``, which have more than ``max_levels`` levels.

    References
    ----------
    The bisection of thresholds follows ConTree: Brița, van der Linden and Demirović, "Optimal
    Classification Trees for Continuous Feature Data Using Dynamic Programming with
    Branch-and-Bound", AAAI 2025.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from stumpworks import RuleTreeClassifier
    >>> search = OptimalSearch(time_limit=30)
    >>> tree = RuleTreeClassifier(max_depth=2, search=search).fit(*load_iris(return_X_y=True))
    >>> tree.search_["proved"]
    True
    """

    prunes = True

    def __init__(
        self, time_limit: float | None = 60.0, max_levels: int = 8, verbose: bool | None = None
    ) -> None:
        self.time_limit = time_limit
        self.max_levels = max_levels
        self.verbose = verbose

    def search(self, training: Training) -> Tree:
        """Return the best tree, or the best that was found in time."""
        _check_problem(training)
        check_number("max_levels", self.max_levels, 2, _MOST_LEVELS, whole=True)
        clock = self._start_clock()
        run = Run(training, self.max_levels, clock.stop)
        with clock.without_compilation():
            run.compile()
            # A quick search is over before the lookahead tree could help it.
            if not run.is_quick:
                run.consider(_lookahead_tree(training))
        finished = clock.run(run.solve, lambda: _describe(run.status()))
        run.adopt_solution()
        if run.is_quick and (run.restricted or not finished):
            run.consider(_lookahead_tree(training))
        status = run.status(finished)
        names = [training.schema.flat_column(j).name for j in run.restricted]
        self.report_ = status | {"timed_out": not finished, "restricted_columns": names}
        if self.verbose or not finished:
            clock.show(_describe(status))
        if not finished and not status["proved"]:
            warnings.warn(
                f"search='optimal' reached its time limit of {self.time_limit:g} s: "
                f"{_describe(status)}. Raise its time_limit, or ask for a smaller tree.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return run.tree.build()

    def _start_clock(self) -> Clock:
        if self.verbose not in (None, True, False):
            raise ValueError(f"verbose must be None, True or False; got {self.verbose!r}.")
        seconds = math.inf if self.time_limit is None else self.time_limit
        on_terminal = self.verbose is None and sys.stderr is not None and sys.stderr.isatty()
        if seconds != math.inf:
            check_number("time_limit", seconds, 0)
        return Clock(seconds, self.verbose or on_terminal)


def _lookahead_tree(training: Training) -> TreeBuilder:
    return TreeBuilder(training, LookaheadSearch().search(training))


def _describe(status: dict) -> str:
    if status["proved"]:
        return f"objective {status['objective']:.4g}, proved optimal"
    return "objective {objective:.4g}, lower bound {lower_bound:.4g}, gap {gap:.1%}".format(
        **status
    )


def _check_problem(training: Training) -> None:
    target, limits, unlimited = training.target, training.limits, Limits()
    if other := next((each.stump for each in training.stumps if each.stump is not None), None):
        raise ValueError(
            f"search='optimal' takes only the axis stump, not {other!r}. Try search='lookahead'."
        )
    refused = {
        f"criterion={target.criterion!r}": not target.n_classes
        and target.criterion != "squared_error",
        "several targets in classification": len(target.n_classes) > 1,
        "max_features": limits.max_features < training.flat.shape[1],
        "max_bins": limits.max_bins is not None,
        "min_impurity_decrease (ccp_alpha is the price of a split)": limits.min_impurity_decrease,
    }
    if names := [name for name, is_used in refused.items() if is_used]:
        raise ValueError(f"search='optimal' cannot be combined with {' or '.join(names)}.")
    size = limits.max_depth, limits.max_leaf_nodes, limits.ccp_alpha
    if size == (unlimited.max_depth, unlimited.max_leaf_nodes, 0):
        raise ValueError("search='optimal' needs max_depth, max_leaf_nodes or ccp_alpha.")
