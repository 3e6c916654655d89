"""The kit catches wrong SQL, wrong credit, and mishandled missing values and categories."""

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import check_array

from stumpworks import BaseTransformer, ClassificationSplitter, RegressionSplitter
from stumpworks.testing import CheckFailedError, check_component, list_checks, sample_data
from stumpworks.toolkit import categorical_positions


class Differences(BaseTransformer):
    formula = "{} - {}"

    def fit(self, X, y, context):
        numeric = self.usable(context.columns)
        self.pairs_ = np.column_stack([numeric[:-1], numeric[1:]])
        return self

    def usable(self, columns):
        return [j for j in range(len(columns)) if j not in categorical_positions(columns)]

    def transform(self, X):
        return X[:, self.pairs_[:, 0]] - X[:, self.pairs_[:, 1]]

    def source_columns(self, feature):
        return dict.fromkeys(self.pairs_[feature].tolist(), 0.5)

    def sql_expression(self, feature, column):
        return self.formula.format(*map(column, self.pairs_[feature]))

    def get_state(self):
        return {"pairs": self.pairs_}

    def set_state(self, state):
        self.pairs_ = state["pairs"]
        return self


class Indicators(BaseTransformer):
    def transform(self, X):
        return np.column_stack([X[:, 0], *(X[:, -1] == code for code in range(7))])

    def sql_expression(self, feature, column):
        return None if feature else f"GREATEST({column(0)}, {column(0)}::DOUBLE)"


class SubtractsCodes(Differences):
    def usable(self, columns):
        return list(range(len(columns)))


class OrdersCodes(BaseTransformer):
    def transform(self, X):
        return X > 2


class CutsCodes(RegressionSplitter):
    def fit(self, X, y, sample_weight, context):
        return super().fit(X, y, sample_weight=sample_weight, context=context)


class CrashesInFit(Differences):
    def fit(self, X, y, context):
        return super().fit(check_array(X), y, context)


class CrashesInTransform(Differences):
    def transform(self, X):
        return np.array([[round(value) for value in row] for row in super().transform(X)])


class CrashesOnPadding(BaseTransformer):
    supported_data_types = ("ts",)

    def transform(self, X):
        return np.nanargmax(X, axis=2)


def assert_caught(component, name, advice):
    checks = [check for check in list_checks(component) if check.name == name]
    assert checks
    for check in checks:
        with pytest.raises(CheckFailedError, match=advice):
            check()


@pytest.mark.parametrize("sound", [Differences, Indicators])
def test_a_sound_transformer_passes(sound):
    check_component(sound())


@pytest.mark.parametrize(
    ("formula", "advice"),
    [
        ("{1} - {0}", "arithmetic of transform"),
        ("1.000001 * ({} - {})", "arithmetic of transform"),
        ("COALESCE({} - {}, 0)", "NULL where it gives NaN"),
        ("({} - {}", "does not run"),
        ("{} -* {}", "does not run"),
        ("SUBTRACT({}, {})", "does not run"),
        ("{} - income", "does not run"),
        ("EXTRACT(YEAR FROM {})", "EXTRACT takes"),
    ],
)
def test_wrong_sql_is_caught(formula, advice):
    assert_caught(type("Wrong", (Differences,), {"formula": formula})(), "sql", advice)


@pytest.mark.parametrize(
    ("shares", "advice"),
    [
        (lambda feature: {feature + 2: 1.0}, "from 0 to 4"),
        (lambda feature: {-1: 1.0}, "from 0 to 4"),
        (lambda feature: {"X_0": 1.0}, "from 0 to 4"),
        (lambda feature: {0: 2.0, 1: -1.0}, "not negative"),
        (lambda feature: {0: np.nan}, "finite"),
        (lambda feature: {0: 0.0}, "not all 0"),
    ],
)
def test_wrong_credit_is_caught(shares, advice):
    wrong = type("Wrong", (Differences,), {"source_columns": staticmethod(shares)})
    assert_caught(wrong(), "source_columns", advice)


@pytest.mark.parametrize("wrong", [CrashesInFit, CrashesInTransform, CrashesOnPadding])
def test_a_crash_on_nan_is_caught(wrong):
    assert_caught(wrong(), "missing_values", "Any value may be NaN")


@pytest.mark.parametrize("wrong", [SubtractsCodes, OrdersCodes, CutsCodes])
def test_codes_taken_for_numbers_are_caught(wrong):
    assert_caught(wrong(), "categories", "only compare them for equality")


def test_the_authors_own_frame_is_checked_alike():
    X, y = sample_data()
    frame = pd.DataFrame(X).rename(columns="x{}".format).assign(job=list("abc") * 16)
    check_component(Differences(), frame, y)
    with pytest.raises(CheckFailedError, match="computes with codes"):
        check_component(SubtractsCodes(), frame, y)


@pytest.mark.parametrize("splitter", [RegressionSplitter(), ClassificationSplitter()])
def test_several_targets_pass(splitter):
    X, y = sample_data(splitter.task)
    check_component(splitter, X, np.column_stack([y, X[:, 0] > 0]))
    check_component(splitter, X, y[:, None])
