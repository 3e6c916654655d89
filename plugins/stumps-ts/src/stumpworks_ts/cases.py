"""The reference cases: one small tree for each stump."""

from functools import partial

from stumpworks import DATA_TYPE_IMAGE, DATA_TYPE_TS, RuleTreeClassifier, RuleTreeRegressor
from stumpworks.testing import ReferenceCase, sample_case


def _case(tree: type, stump: str, data_type: str = DATA_TYPE_TS) -> ReferenceCase:
    model = tree(base_stumps=stump, max_depth=2, min_samples_split=12, random_state=0)
    return sample_case(model, data_type, n_rows=24)


shapelet = partial(_case, RuleTreeClassifier, "shapelet")
shapelet_sum = partial(_case, RuleTreeClassifier, "shapelet-sum")
proximity = partial(_case, RuleTreeRegressor, "proximity")
exemplar = partial(_case, RuleTreeClassifier, "exemplar")
interval = partial(_case, RuleTreeRegressor, "interval")
patch = partial(_case, RuleTreeClassifier, "patch", DATA_TYPE_IMAGE)
