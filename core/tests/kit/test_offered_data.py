"""An offer may supply the data on which the kit checks it."""

import numpy as np
import pytest

from stumpworks import BaseTransformer, NoSplitFoundWarning, Offer
from stumpworks.plugins.records import Plugin, Registration
from stumpworks.testing import CheckFailedError, list_checks, sample_data
from stumpworks.testing.check import run_checks


class SeventhColumn(BaseTransformer):
    def fit(self, X, y):
        if X.shape[1] < 7:
            raise NoSplitFoundWarning("There is no seventh column.")
        return self

    def transform(self, X):
        return X[:, 6:7]


def wide_data(task):
    X, y = sample_data(task)
    return np.hstack([X, X]), y


def check(**fields):
    offer = Offer("seventh", f"{__name__}:SeventhColumn", tasks=("regression",), **fields)
    plugin = Plugin("mine", "mine", "1", (Registration("transformer", offer, "mine", "mine"),))
    run_checks(each for each in list_checks(plugin) if each.subject.startswith("transformer"))


def test_the_kit_runs_on_the_offers_data():
    check(data=f"{__name__}:wide_data")
    with pytest.raises(CheckFailedError, match="split"):
        check()


def test_data_is_named_like_a_target():
    with pytest.raises(ValueError, match="module:attribute"):
        check(data=wide_data)
