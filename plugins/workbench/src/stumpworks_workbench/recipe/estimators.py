"""The recipe of ``stumpworks fit``, as a classifier and a regressor, each with its default tree."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from stumpworks import RuleTreeClassifier, RuleTreeRegressor
from stumpworks.toolkit import read_labels, read_values
from stumpworks_conformal import positive_class
from stumpworks_workbench.modelling.calibration import calibrator_for
from stumpworks_workbench.recipe.base import LEAST_ROWS, BaseAutoTree
from stumpworks_workbench.recipe.candidates import is_skewed
from stumpworks_workbench.recipe.sample import Sample

_READABLE_LEAVES, _LEAVES_OF_LARGE_TABLES, _LARGE_TABLE = 16, 32, 2000
_SHRINKAGE = 20.0


class AutoTreeClassifier(ClassifierMixin, BaseAutoTree):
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


class AutoTreeRegressor(RegressorMixin, BaseAutoTree):
    """A small regression tree that sizes, calibrates and tests itself, as ``fit`` does.

    A skewed target that is never negative gets no negative bound, and may get Poisson leaves.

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
        tree = RuleTreeRegressor(max_leaf_nodes=_READABLE_LEAVES, **settings)
        model = calibrator_for(tree, self.alpha, self.calibrate_by)
        return model.set_params(bounds=(0, None) if is_skewed(sample.y) else None)


def _one_target(values: np.ndarray) -> np.ndarray:
    if values.shape[1] != 1:
        raise ValueError(f"The recipe takes one target; y has {values.shape[1]}.")
    return values[:, 0]
