import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.utils import estimator_checks

from stumpworks.testing import parametrize_with_checks
from stumpworks_conformal import ConformalClassifier, ConformalRegressor

HELD_OUT = "Rows are held out at random, so repeating a row is not the same as weighting it."
EXEMPT = {
    "check_sample_weight_equivalence_on_dense_data": HELD_OUT,
    "check_sample_weight_equivalence_on_sparse_data": HELD_OUT,
}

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
    expected_failed_checks=lambda estimator: EXEMPT,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
