"""Every ensemble passes scikit-learn's checks, with no expected failure."""

from sklearn.utils.estimator_checks import parametrize_with_checks

import stumpworks_ensembles as ensembles

MODELS = [
    ensembles.ForestClassifier(8),
    ensembles.ForestRegressor(8),
    ensembles.BoostingClassifier(20),
    ensembles.BoostingRegressor(20),
    ensembles.AdditiveClassifier(10),
    ensembles.AdditiveRegressor(20),
]


@parametrize_with_checks(MODELS)
def test_estimator_checks(estimator, check):
    check(estimator)
