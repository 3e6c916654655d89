import sys
from unittest import SkipTest

import pytest

from stumpworks.testing import list_checks, parametrize_with_checks


@parametrize_with_checks("workbench")
def test_conformance(check):
    check()


def test_the_checks_of_onnx_are_skipped_without_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    checks = {str(check): check for check in list_checks("workbench")}
    checks["exporter/workbench:onnx/offer"]()
    for name in "export", "predictions":
        with pytest.raises(SkipTest, match="onnx"):
            checks[f"exporter/workbench:onnx/{name}"]()
