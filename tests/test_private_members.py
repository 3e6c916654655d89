import importlib

from tests.private_members import faults

SOURCE = """
from stumpworks import RuleTreeRegressor

class Overrides(RuleTreeRegressor):
    def _route(self, X, others): ...

class Unrelated:
    def _values(self): ...

def reads(model):
    return model._predictions
"""


def test_overriding_and_reading_are_found(tmp_path, monkeypatch):
    (tmp_path / "leaning_plugin.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    found = faults(importlib.import_module("leaning_plugin"), {"_predictions"})
    assert [fault.split()[2] for fault in found] == ["_predictions,", "_route,"]
