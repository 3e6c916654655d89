"""A model with the data to fit it on: what a plugin contributes, and what the kit runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone, is_regressor

from stumpworks.constants import DATA_TYPE_TABULAR, MODEL_TYPE_CLF, MODEL_TYPE_REG
from stumpworks.data.modalities import Modalities
from stumpworks.estimators.classifier import RuleTreeClassifier
from stumpworks.estimators.generic import RuleTree
from stumpworks.estimators.regressor import RuleTreeRegressor
from stumpworks.testing.samples import sample_data

METHODS = (
    "predict",
    "predict_proba",
    "predict_value",
    "decision_function",
    "predict_interval",
    "predict_set",
    "apply",
)


@dataclass(frozen=True, eq=False)
class ReferenceCase:
    """An unfitted model and its data.

    Parameters
    ----------
    model : estimator
        Any model that can be saved. Give it a ``random_state`` if it draws at random.
    X, y : array, frame, list of series or Modalities
        The training data. ``y`` is None for a clusterer.
    X_new : same type as X, optional
        The rows to predict. By default, the training rows.
    fit_params : dict
        Further arguments of ``fit``, such as ``sample_weight``. They are stored like ``X``.
    fit : callable, optional
        ``fit(model, X, y, **fit_params)`` returns the fitted model. By default, its own ``fit``.
    methods : sequence of str, optional
        The methods whose results, one for each row, are recorded. By default, whichever the
        model has of predict, predict_proba, predict_value, decision_function, predict_interval,
        predict_set and apply.
    covers : sequence of str
        The names of components that the case runs, but that its saved model does not name.
    exporters : sequence of str
        The names of text formats whose export of the saved model is recorded.
    """

    model: Any
    X: Any
    y: Any = None
    X_new: Any = None
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    fit: Callable[..., Any] | None = None
    methods: Sequence[str] | None = None
    covers: Sequence[str] = ()
    exporters: Sequence[str] = ()

    @property
    def queries(self) -> Any:
        """The rows to predict."""
        return self.X if self.X_new is None else self.X_new

    def fit_model(self) -> Any:
        """Return a fitted copy of the model."""
        fit = self.fit or type(self.model).fit
        return fit(clone(self.model), self.X, self.y, **self.fit_params)

    def outputs(self, model: Any, X: Any = None) -> dict[str, Any]:
        """Return each method's result on some rows; by default, on the `queries`."""
        names = self.methods or [name for name in METHODS if hasattr(model, name)]
        return {name: getattr(model, name)(self.queries if X is None else X) for name in names}


def tree_for(task: Any, **params: Any) -> Any:
    """Return an unfitted tree for any task, with a fixed seed."""
    trees = {MODEL_TYPE_CLF: RuleTreeClassifier, MODEL_TYPE_REG: RuleTreeRegressor}
    tree = trees[task]() if task in trees else RuleTree(task, significance=None)
    return tree.set_params(**{"random_state": 0} | params)


def sample_case(
    model: Any, data_type: str = DATA_TYPE_TABULAR, n_rows: int = 36, **options: Any
) -> ReferenceCase:
    """Make a case of a model and `sample_data`, with twelve further rows to predict.

    Parameters
    ----------
    model : estimator
        A regressor gets numeric targets, and any other model gets classes.
    data_type : {"tabular", "ts", "image", "text"}
        The type of the input.
    n_rows : int
        The number of training rows.
    **options
        Passed to `ReferenceCase`.
    """
    task = MODEL_TYPE_REG if is_regressor(model) else MODEL_TYPE_CLF
    X, y = sample_data(task, data_type, n_rows + 12)
    inputs = X if data_type == DATA_TYPE_TABULAR else Modalities(**{data_type: X})
    return ReferenceCase(model, inputs[:n_rows], y[:n_rows], inputs[n_rows:], **options)
