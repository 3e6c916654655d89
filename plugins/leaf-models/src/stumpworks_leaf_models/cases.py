"""The reference cases, and the data for the kit's checks."""

import numpy as np
from scipy.special import expit

from stumpworks import MODEL_TYPE_REG, RuleTreeClassifier, RuleTreeRegressor
from stumpworks.testing import ReferenceCase


def least_squares() -> ReferenceCase:
    """Return a regressor whose terms clip numbers, fill missing ones and mark levels."""
    X, score, uniform = _table()
    return _case(RuleTreeRegressor, X, score + uniform)


def poisson() -> ReferenceCase:
    """Return a regressor of counts."""
    X, score, uniform = _table()
    return _case(RuleTreeRegressor, X, np.floor(np.exp(score / 2) + uniform), criterion="poisson")


def logistic() -> ReferenceCase:
    """Return a classifier of two classes."""
    X, score, uniform = _table()
    return _case(RuleTreeClassifier, X, (uniform < expit(score)) * 1)


def sample_table(task: str) -> tuple[np.ndarray, np.ndarray]:
    """Return enough rows for a split, with a numeric target or two classes."""
    X, score, uniform = (part[:200] for part in _table())
    return X, score + uniform if task == MODEL_TYPE_REG else (uniform < expit(score)) * 1


def _table() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw from NumPy's legacy generator, whose stream never changes."""
    rng = np.random.RandomState(0)
    X = np.column_stack([rng.normal(size=(700, 3)).round(2), rng.randint(4, size=700)])
    score = np.where(
        X[:, 0] > 0, 3 * X[:, 1].clip(max=0.5), X[:, 2] - 2 * X[:, 1] + 2 * (X[:, 3] == 1)
    )
    X[::17, 2] = np.nan
    return X, score, rng.uniform(size=700)


def _case(tree: type, X: np.ndarray, y: np.ndarray, **options: str) -> ReferenceCase:
    model = tree(max_leaf_nodes=3, leaf_model="linear", categorical_features=[3], **options)
    return ReferenceCase(model, X[:660], y[:660], X[660:])
