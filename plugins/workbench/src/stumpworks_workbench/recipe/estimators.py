"""The recipe of ``stumpworks fit``, as scikit-learn estimators."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from stumpworks import (
    DATA_TYPE_TABULAR,
    DATA_TYPE_TS,
    Modalities,
    Recordings,
    RuleTreeClassifier,
    RuleTreeRegressor,
)
from stumpworks.toolkit import (
    SamplingUnits,
    Saveable,
    Schema,
    as_narwhals,
    check_number,
    count_rows,
    fingerprint_rows,
    gather_inputs,
    is_frame,
    read_labels,
    read_seed,
    read_values,
    read_weights,
    take_rows,
)
from stumpworks_conformal import positive_class
from stumpworks_workbench.modelling.calibration import calibrator_for
from stumpworks_workbench.recipe.building import Recipe
from stumpworks_workbench.recipe.candidates import fair_stumps, fixed_time_columns, stump_sets
from stumpworks_workbench.recipe.cross_conformal import build_from_every_row, needs_every_row
from stumpworks_workbench.recipe.sample import Sample
from stumpworks_workbench.recipe.series import (
    SeriesRecipe,
    are_series,
    for_windows,
    series_settings,
)
from stumpworks_workbench.recipe.validation import build_and_test

LEAST_ROWS = 5
_READABLE_LEAVES, _LEAVES_OF_LARGE_TABLES, _LARGE_TABLE = 16, 32, 2000
_SHRINKAGE = 20.0
_SKEWED = 1.0
_DELEGATED = {
    *("apply", "decide", "predict_interval", "predict_set", "coverage_table", "save"),
    *("explain", "format_rules", "guarantee", "list_rules", "print_rules", "promised_coverage"),
    *("classes_", "feature_names_in_", "n_features_in_"),
}

_PARAMETERS = """alpha : float, default=0.1
        Miscoverage rate: the target coverage is 1 - alpha.
    rules : str or Path, optional
        The text of a rules file, or its path. These rules are calibrated and tested in place of a
        learned tree, and the parameters of the search apply to those that are marked ``grow``.
    n_leaves : int, optional
        The number of rules to aim at. By default it is chosen.
    max_leaves : int, optional
        The most to try. By default 16; for classes 32 from 2,000 rows, or two for each class.
    min_leaf : int, optional
        The least number of training rows in a rule. By default, what calibration needs.
    stumps : sequence of str, default=()
        The kinds of split. By default ``axis``, with ``calendar`` if that validates better; for
        series, ``interval``, or ``shapelet-sum`` if that validates better.
    refine : bool, default=True
        Whether to go beyond the greedy search.
    increasing, decreasing : sequence of str, default=()
        Columns with which the prediction, or the positive class's probability, only rises or falls.
    sensitive : sequence of str, default=()
        Columns that no rule reads, and whose groups the splits keep mixed.
    penalty : float, optional
        How much that mixing counts.
    calibrate_by : {"rule", "class", "all"}, optional
        Within what the coverage has to hold. By default each class, or each rule of a regression.
    test : bool, default=True
        Whether `fit` also measures the recipe. Without that, every row serves the model.
    n_jobs : int, default=-1
        The number of threads. The model does not depend on it.
    random_state : int, default=0
        The seed that deals the rows."""

_ATTRIBUTES = """model_ : ConformalClassifier or ConformalRegressor
        The calibrated tree. Its methods for rules, intervals, sets and saving work here too.
    evaluation_ : Evaluation or None
        The scores and the coverage on rows that the model, or a fold's, did not see.
    review_ : Review or None
        With ``rules``: those that never fire or are contradicted, and a learned tree of their size.
    folds_ : list of (ndarray, ndarray)
        For each fold of the test, the positions of the rows that built its model and of its own.
    rows_ : dict
        The number of rows for "training", "calibration" and the "test".
    n_units_ : int
        The number of entities, or of rows that are no copies.
    max_leaves_ : int
        The largest size that was tried.
    fixed_times_ : list of str
        The columns that follow the time, which no rule cuts at a fixed value."""


class _AutoTree(Saveable):
    alpha: float
    rules: Any
    n_leaves: int | None
    max_leaves: int | None
    min_leaf: int | None
    stumps: Any
    refine: bool
    increasing: Any
    decreasing: Any
    sensitive: Any
    penalty: float | None
    calibrate_by: str | None
    test: bool
    n_jobs: int | None
    random_state: Any

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__doc__:
            text = cls.__doc__.replace("{parameters}", _PARAMETERS)
            cls.__doc__ = text.replace("{attributes}", _ATTRIBUTES)

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        cv_groups: Any = None,
        time: Any = None,
        groups: Mapping[str, Any] | None = None,
        progress: Callable[[str], None] | None = None,
    ) -> Self:
        """Choose, grow, calibrate and test a tree.

        Parameters
        ----------
        X : frame or array
            A table, or series.
        y : array-like of shape (rows,)
            The target.
        sample_weight : array-like, optional
            Weights for training and the scores. Calibration counts each row once.
        cv_groups, time : array-like, optional
            Each row's entity, whose rows stay together, and its time, which orders the parts.
        groups : dict, optional
            By name, a label for each row, by which `evaluation_` breaks down the coverage.
        progress : callable, optional
            It is told of each step.

        Returns
        -------
        self
        """
        given = {"X": X, "y": y, "sample_weight": sample_weight, "cv_groups": cv_groups}
        schema, data = Schema.learn(gather_inputs(X, {}))
        y = column_or_1d(y, warn=True) if getattr(y, "shape", ())[1:] == (1,) else y
        y, groups = self._read_target(y, count_rows(X)), dict(groups or {})
        X = X if hasattr(X, "shape") or isinstance(X, list) else np.asarray(X)
        if schema.bare_type == DATA_TYPE_TS and not isinstance(X, Recordings | Modalities):
            X = Recordings(X)  # The model then knows which series are too short.
        sample = Sample(
            X, y, read_weights(sample_weight, len(y)), SamplingUnits.read(X, y, cv_groups, time)
        )
        self.fixed_times_ = []
        if sample.units.time is not None and schema.columns:
            self.fixed_times_ = fixed_time_columns(
                schema, data[DATA_TYPE_TABULAR], sample.units.time
            )
        rows = np.arange(len(y))
        if sample.weight is not None and not sample.weight.all():
            if not (rows := np.flatnonzero(sample.weight)).size:
                raise ValueError("Every row has a weight of zero.")
            sample, groups = sample.take(rows), {k: take_rows(v, rows) for k, v in groups.items()}
        if len(sample.units) < LEAST_ROWS:
            kind = "entities" if cv_groups is not None else "labelled rows"
            raise ValueError(
                f"Fitting needs {LEAST_ROWS} {kind}, and there are {len(sample.units)} sample(s)."
            )
        recipe, sample = self._plan(schema, sample, progress or (lambda _: None))
        if self.rules is not None:
            from stumpworks_workbench.policy.recipe import PolicyRecipe  # It loads the parser.

            recipe = policy = PolicyRecipe.of(self, recipe, sample)
            self.fixed_times_ = [name for name in self.fixed_times_ if name not in policy.cuts]
        if needs_every_row(recipe, sample):
            built, evaluation, folds = build_from_every_row(recipe, sample, groups, self.test)
        elif self.test:
            built, evaluation, folds = build_and_test(recipe, sample, groups, self.n_jobs)
        else:
            built, evaluation, folds = recipe.build(sample), None, []
        self.folds_ = [(rows[training], rows[test]) for training, test in folds]
        self.model_, self.evaluation_, self.n_units_ = built.model, evaluation, len(sample.units)
        self.rows_ = built.rows | {"test": evaluation.n_rows if evaluation else 0}
        columns = getattr(self.model_, "feature_names_in_", None)
        self.model_.fingerprint_ = fingerprint_rows(X, y, columns)
        self.review_ = None
        if self.rules is not None:
            learned = policy.rival(self).fit(**given, time=time, progress=progress)
            self.review_ = policy.review(self.model_, sample, learned)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class or value."""
        check_is_fitted(self, "model_")
        return self.model_.predict(X)

    def __getattr__(self, name: str) -> Any:
        if name in _DELEGATED and "model_" in vars(self):
            return getattr(self.model_, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}, or is not fitted.")

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _read_target(self, y: Any, n_rows: int) -> np.ndarray:
        raise NotImplementedError

    def _make_model(self, sample: Sample, settings: dict[str, Any]) -> Any:
        """Return the unfitted calibrated model, around a tree with these settings."""
        raise NotImplementedError

    def _plan(
        self, schema: Schema, sample: Sample, progress: Callable[[str], None]
    ) -> tuple[Recipe, Sample]:
        """Check the parameters, and keep columns of time from the stumps that would cut them."""
        for name in "n_leaves", "max_leaves", "min_leaf":
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 1, whole=True)
        sets, sensitive = stump_sets(schema, _listed(self.stumps)), _listed(self.sensitive)
        if self.penalty is not None and not sensitive:
            raise ValueError("penalty needs the sensitive columns.")
        settings: dict[str, Any] = {
            "n_jobs": self.n_jobs,
            "random_state": read_seed(self.random_state),
        }
        if fixed := self.fixed_times_:
            if not sensitive and all(name in ("axis", "calendar") for name in sets[-1]):
                settings["axis_features"] = [name for name in schema.names if name not in fixed]
            elif is_frame(sample.X) and len(fixed) < len(schema.columns):
                sample = sample._replace(X=as_narwhals(sample.X).drop(fixed).to_native())
            else:
                raise ValueError(f"These stumps would cut {fixed[0]!r}, which follows the time.")
        rising, falling = _listed(self.increasing), _listed(self.decreasing)
        if both := set(rising) & set(falling):
            raise ValueError(f"{both.pop()!r} cannot be both increasing and decreasing.")
        if rising or falling:
            settings["monotonic_cst"] = dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)
            sets = sets[:1]
        if sensitive:
            sets = [fair_stumps(names, sensitive, self.penalty) for names in sets]
        model = self._make_model(sample, settings).set_params(random_state=settings["random_state"])
        if is_series := are_series(schema, _listed(self.stumps)):
            model.estimator.set_params(**series_settings(model.estimator, sample))
            sets = for_windows(sets, sample.X)
        self.max_leaves_ = self.n_leaves or self.max_leaves or model.estimator.max_leaf_nodes
        model.estimator.set_params(max_leaf_nodes=self.max_leaves_)
        improve, linear = self.refine and not sensitive, getattr(self, "linear_leaves", False)
        choices = not self.n_leaves, improve, linear, bool(schema.columns), self.min_leaf
        return (SeriesRecipe if is_series else Recipe)(model, sets, *choices, progress), sample


class AutoTreeClassifier(ClassifierMixin, _AutoTree):
    """A small classification tree that sizes, calibrates and tests itself, as ``fit`` does.

    Parameters
    ----------
    {parameters}
    positive, cost, min_recall, min_precision, max_error, confidence
        The positive class and the decision, as in `ConformalClassifier`.

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> tree = AutoTreeClassifier().fit(*load_breast_cancer(return_X_y=True))
    >>> tree.evaluation_.scores["auc"] > 0.95
    True
    """

    def __init__(
        self,
        alpha: float = 0.1,
        *,
        rules: Any = None,
        n_leaves: int | None = None,
        max_leaves: int | None = None,
        min_leaf: int | None = None,
        stumps: Any = (),
        refine: bool = True,
        increasing: Any = (),
        decreasing: Any = (),
        sensitive: Any = (),
        penalty: float | None = None,
        calibrate_by: str | None = None,
        positive: Any = None,
        cost: float | None = None,
        min_recall: float | None = None,
        min_precision: float | None = None,
        max_error: float | None = None,
        confidence: float = 0.95,
        test: bool = True,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.keep_parameters(locals())

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the calibrated probability of each class."""
        check_is_fitted(self, "model_")
        return self.model_.predict_proba(X)

    def _read_target(self, y: Any, n_rows: int) -> np.ndarray:
        classes, codes = read_labels(y, n_rows)
        return classes[0][_one_target(codes)]

    def _make_model(self, sample: Sample, settings: dict[str, Any]) -> Any:
        (classes,), codes = read_labels(sample.y, len(sample.y))
        names = "positive", "cost", "min_recall", "min_precision", "max_error", "confidence"
        deciding = {name: getattr(self, name) for name in names}
        positive = positive_class(classes, np.bincount(codes[:, 0]), deciding["positive"])
        if np.count_nonzero(sample.y == positive) >= LEAST_ROWS:  # Else training may lack it.
            deciding["positive"] = positive
        if (directions := settings.get("monotonic_cst")) and positive == classes[0]:
            settings["monotonic_cst"] = {name: -sign for name, sign in directions.items()}
        usual = _READABLE_LEAVES if len(sample.y) < _LARGE_TABLE else _LEAVES_OF_LARGE_TABLES
        n_common = np.count_nonzero(np.bincount(codes[:, 0]) >= 2 * LEAST_ROWS)
        tree = RuleTreeClassifier(
            criterion="entropy",
            max_leaf_nodes=max(usual, 2 * int(n_common)),
            shrinkage=0.0 if directions else _SHRINKAGE * sample.mean_weight,
            **settings,
        )
        model = calibrator_for(tree, self.alpha, self.calibrate_by)
        return model.set_params(probability="auto", **deciding)


class AutoTreeRegressor(RegressorMixin, _AutoTree):
    """A small regression tree that sizes, calibrates and tests itself, as ``fit`` does.

    A skewed target that is never negative gets the Poisson loss, and no negative bound.

    Parameters
    ----------
    {parameters}
    linear_leaves : bool, default=True
        Whether rules may predict with a few linear terms, if that validates clearly better.

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> AutoTreeRegressor().fit(X, y).predict_interval(X[:3]).shape
    (3, 2)
    """

    def __init__(
        self,
        alpha: float = 0.1,
        *,
        rules: Any = None,
        n_leaves: int | None = None,
        max_leaves: int | None = None,
        min_leaf: int | None = None,
        stumps: Any = (),
        refine: bool = True,
        increasing: Any = (),
        decreasing: Any = (),
        sensitive: Any = (),
        penalty: float | None = None,
        calibrate_by: str | None = None,
        linear_leaves: bool = True,
        test: bool = True,
        n_jobs: int | None = -1,
        random_state: Any = 0,
    ) -> None:
        self.keep_parameters(locals())

    def _read_target(self, y: Any, n_rows: int) -> np.ndarray:
        return _one_target(read_values(y, n_rows))

    def _make_model(self, sample: Sample, settings: dict[str, Any]) -> Any:
        y = sample.y
        scaled = (y - y.mean()) / (y.std() or 1)
        # A target far from zero has no need of either, however skewed it is.
        is_skewed = 0 <= y.min() < y.std() and np.mean(scaled**3) > _SKEWED
        criterion = "poisson" if is_skewed and not _listed(self.sensitive) else "squared_error"
        tree = RuleTreeRegressor(criterion=criterion, max_leaf_nodes=_READABLE_LEAVES, **settings)
        model = calibrator_for(tree, self.alpha, self.calibrate_by)
        return model.set_params(bounds=(0, None) if is_skewed else None)


def _listed(names: Any) -> list[Any]:
    return [names] if isinstance(names, str) else list(names)


def _one_target(values: np.ndarray) -> np.ndarray:
    if values.shape[1] != 1:
        raise ValueError(f"The recipe takes one target; y has {values.shape[1]}.")
    return values[:, 0]
