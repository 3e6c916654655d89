import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import estimator_checks

from stumpworks.testing import parametrize_with_checks
from stumpworks_conformal import ConformalClassifier, ConformalRegressor

pytestmark = pytest.mark.filterwarnings("ignore::stumpworks_conformal.CalibrationWarning")


@parametrize_with_checks("conformal")
def test_conformance(check):
    check()


@estimator_checks.parametrize_with_checks(
    [
        ConformalRegressor(),
        ConformalClassifier(),
        ConformalRegressor(Ridge(), cv=2),
        ConformalClassifier(LogisticRegression()),
    ],
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
