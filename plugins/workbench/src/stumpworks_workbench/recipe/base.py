"""What the recipe's estimators share: from their parameters and rows to a tested model."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from stumpworks import DATA_TYPE_TABULAR, DATA_TYPE_TS, Modalities, Recordings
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
    read_seed,
    read_weights,
    take_rows,
)
from stumpworks_workbench.modelling.evaluation import Evaluation
from stumpworks_workbench.recipe.building import Built, Recipe
from stumpworks_workbench.recipe.candidates import fair_stumps, fixed_time_columns, stump_sets
from stumpworks_workbench.recipe.cross_conformal import build_from_every_row, needs_every_row
from stumpworks_workbench.recipe.sample import Folds, Sample
from stumpworks_workbench.recipe.series import SeriesRecipe, are_series
from stumpworks_workbench.recipe.validation import build_and_test

LEAST_ROWS = 5
_DELEGATED = {
    *("apply", "decide", "predict_interval", "predict_set", "coverage_table", "save"),
    *("explain", "format_rules", "guarantee", "list_rules", "print_rules", "target_coverage"),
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


class BaseAutoTree(Saveable):
    """A subclass reads the target, and makes the default model for it."""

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
        schema, data = Schema.learn(gather_inputs(X, {}))
        whole = self._read_sample(schema, X, y, sample_weight, cv_groups, time)
        self.fixed_times_ = []
        if whole.units.time is not None and schema.columns:
            times = whole.units.time
            self.fixed_times_ = fixed_time_columns(schema, data[DATA_TYPE_TABULAR], times)
        del data  # It is as large as X, and each tree encodes its own rows.
        rows, sample, groups = _weighted_rows(whole, dict(groups or {}))
        recipe, sample = self._plan(schema, sample, progress or (lambda _: None))
        built, evaluation, folds = self._run(recipe, sample, groups)
        self.folds_ = [(rows[training], rows[test]) for training, test in folds]
        self.model_, self.evaluation_, self.n_units_ = built.model, evaluation, len(sample.units)
        self.rows_ = built.rows | {"test": evaluation.n_rows if evaluation else 0}
        columns = getattr(self.model_, "feature_names_in_", None)
        self.model_.fingerprint_ = fingerprint_rows(whole.X, whole.y, columns, sketch=True)
        self.review_ = None
        if self.rules is not None:
            learned = recipe.rival(self)
            learned.fit(X, y, sample_weight, cv_groups=cv_groups, time=time, progress=progress)
            self.review_ = recipe.review(self.model_, sample, learned)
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

    def _read_sample(
        self, schema: Schema, X: Any, y: Any, weight: Any, entities: Any, time: Any
    ) -> Sample:
        y = column_or_1d(y, warn=True) if getattr(y, "shape", ())[1:] == (1,) else y
        y = self._read_target(y, count_rows(X))
        X = X if hasattr(X, "shape") or isinstance(X, list) else np.asarray(X)
        if schema.bare_type == DATA_TYPE_TS and not isinstance(X, Recordings | Modalities):
            X = Recordings(X)  # The model then knows which series are too short.
        return Sample(X, y, read_weights(weight, len(y)), SamplingUnits.read(X, y, entities, time))

    def _plan(
        self, schema: Schema, sample: Sample, progress: Callable[[str], None]
    ) -> tuple[Any, Sample]:
        """Return the recipe for a table, for series or for written rules, and what it reads."""
        recipe, sample = self._plan_table(schema, sample, progress)
        if are_series(schema, listed(self.stumps)):
            recipe = SeriesRecipe.of(recipe, sample)
        tree = recipe.model.estimator
        self.max_leaves_ = self.n_leaves or self.max_leaves or tree.max_leaf_nodes
        tree.set_params(max_leaf_nodes=self.max_leaves_)
        if self.rules is not None:
            from stumpworks_workbench.policy.recipe import PolicyRecipe  # It loads the parser.

            recipe = PolicyRecipe.of(self, recipe, sample)
            self.fixed_times_ = [name for name in self.fixed_times_ if name not in recipe.cuts]
        return recipe, sample

    def _plan_table(
        self, schema: Schema, sample: Sample, progress: Callable[[str], None]
    ) -> tuple[Recipe, Sample]:
        """Check the parameters, and keep columns of time from the stumps that would cut them."""
        for name in "n_leaves", "max_leaves", "min_leaf":
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 1, whole=True)
        sets, sensitive = stump_sets(schema, listed(self.stumps)), listed(self.sensitive)
        if self.penalty is not None and not sensitive:
            raise ValueError("penalty needs the sensitive columns.")
        seed = read_seed(self.random_state)
        settings: dict[str, Any] = {"n_jobs": self.n_jobs, "random_state": seed}
        if fixed := self.fixed_times_:
            if not sensitive and all(name in ("axis", "calendar") for name in sets[-1]):
                settings["axis_features"] = [name for name in schema.names if name not in fixed]
            elif is_frame(sample.X) and len(fixed) < len(schema.columns):
                sample = sample._replace(X=as_narwhals(sample.X).drop(fixed).to_native())
            else:
                raise ValueError(f"These stumps would cut {fixed[0]!r}, which follows the time.")
        if directions := _directions(listed(self.increasing), listed(self.decreasing)):
            settings["monotonic_cst"], sets = directions, sets[:1]
        if sensitive:
            sets = [fair_stumps(names, sensitive, self.penalty) for names in sets]
        recipe = Recipe(
            self._make_model(sample, settings).set_params(random_state=seed),
            sets,
            resize=not self.n_leaves,
            improve=self.refine and not sensitive,
            linear=getattr(self, "linear_leaves", False),
            is_table=bool(schema.columns),
            min_leaf=self.min_leaf,
            progress=progress,
        )
        return recipe, sample

    def _run(
        self, recipe: Recipe, sample: Sample, groups: Mapping[str, Any]
    ) -> tuple[Built, Evaluation | None, Folds]:
        if needs_every_row(recipe, sample):
            return build_from_every_row(recipe, sample, groups, self.test)
        if self.test:
            return build_and_test(recipe, sample, groups, self.n_jobs)
        return recipe.build(sample), None, []


def listed(names: Any) -> list[Any]:
    """Return one name, or several, as a list."""
    return [names] if isinstance(names, str) else list(names)


def _weighted_rows(
    sample: Sample, groups: Mapping[str, Any]
) -> tuple[np.ndarray, Sample, Mapping[str, Any]]:
    """Return the positions, the sample and the groups of the rows that have a weight, if enough."""
    rows = np.arange(len(sample.y))
    if sample.weight is not None and not sample.weight.all():
        if not (rows := np.flatnonzero(sample.weight)).size:
            raise ValueError("Every row has a weight of zero.")
        sample, groups = sample.take(rows), {k: take_rows(v, rows) for k, v in groups.items()}
    if len(sample.units) < LEAST_ROWS:
        kind = "entities" if sample.units.has_entities else "labelled rows"
        raise ValueError(
            f"Fitting needs {LEAST_ROWS} {kind}, and there are {len(sample.units)} sample(s)."
        )
    return rows, sample, groups


def _directions(rising: list[Any], falling: list[Any]) -> dict[Any, int]:
    if both := set(rising) & set(falling):
        raise ValueError(f"{both.pop()!r} cannot be both increasing and decreasing.")
    return dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)
