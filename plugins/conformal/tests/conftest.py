import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin


class Echo(RegressorMixin, BaseEstimator):
    """Predicts its first column, so that a test chooses the residuals."""

    def fit(self, X, y):
        self.n_features_in_ = np.shape(X)[1]
        return self

    def predict(self, X):
        return np.asarray(X, float)[:, 0]


class EchoClasses(ClassifierMixin, BaseEstimator):
    """Takes its input for the probabilities."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.asarray(X, float)

    def predict(self, X):
        return self.classes_[np.argmax(X, axis=1)]


@pytest.fixture
def echo():
    return Echo().fit([[0.0]], None)


@pytest.fixture
def echo_classes():
    return lambda labels: EchoClasses().fit(None, labels)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def numbers(rng):
    """Draw rows whose noise is skewed, and grows with the first column."""

    def draw(n):
        X = rng.uniform(size=(n, 3))
        return X, 10 + 8 * X[:, 0] + 3 * X[:, 1] + (0.2 + 2 * X[:, 0]) * rng.exponential(size=n)

    return draw


@pytest.fixture
def animals(rng):
    def draw(n):
        X = rng.uniform(size=(n, 3))
        kinds = np.digitize(X[:, 0] + X[:, 1] / 3 + rng.normal(scale=0.15, size=n), [0.5, 0.9])
        return X, np.array(["ant", "bee", "cat"])[kinds]

    return draw
