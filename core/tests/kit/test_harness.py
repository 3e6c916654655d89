"""The reference harness, on a plugin whose behaviour the tests change."""

import importlib
import json
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

from stumpworks import MatrixTransformer, Offer, RuleTreeClassifier, RuleTreeRegressor, Stump
from stumpworks.commands.references import references_command
from stumpworks.plugins.records import Plugin, Registration
from stumpworks.testing import (
    CheckFailedError,
    ReferenceCase,
    check_plugin,
    list_checks,
    sample_case,
    sample_data,
)
from stumpworks.toolkit import Tree


class Toy:
    """A plugin with one case, ``small``, in a folder of its own."""

    def __init__(self, module, folder):
        self.module, self.file, self.offers = module, folder / "references" / "small.json", []
        self.use(sample_case(RuleTreeRegressor(max_depth=2)))
        self.offer("reference_case", Offer("small", "toy_cases:small"))

    def use(self, case):
        self.module.small = lambda: case

    def offer(self, kind, offer):
        self.offers.append(Registration(kind, offer, "toy", "toy-dist"))

    @property
    def plugin(self):
        return Plugin("toy", "toy-dist", "1", tuple(self.offers))

    def generate(self, *arguments, status=0):
        command = references_command(lambda: [self.plugin])
        result = CliRunner().invoke(command, arguments, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def failures(self):
        found = {}
        for check in list_checks(self.plugin):
            try:
                check()
            except CheckFailedError as error:
                found[check.name] = str(error)
        return found

    def edit_tree(self, name, node, change):
        saved = json.loads(self.file.read_text())
        values = saved["model"]["model"]["state"]["tree"][name]["data"]
        values[node] = change(values[node])
        self.file.write_text(json.dumps(saved))


@pytest.fixture
def toy(tmp_path, monkeypatch):
    (tmp_path / "toy_cases.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    yield Toy(importlib.import_module("toy_cases"), tmp_path)
    del sys.modules["toy_cases"]


def test_a_case_fails_until_its_file_is_written(toy):
    assert "stumpworks references --plugin toy --case small" in toy.failures()["refit"]
    toy.generate("--check", status=1)
    assert not toy.file.exists()
    toy.generate()
    check_plugin(toy.plugin)
    assert "toy:small: unchanged" in toy.generate("--check")


def test_files_are_byte_stable(toy):
    toy.generate()
    first = toy.file.read_bytes()
    toy.file.unlink()
    toy.generate()
    assert toy.file.read_bytes() == first


def test_rounding_error_is_no_change(toy):
    toy.generate()
    toy.edit_tree("value", 4, lambda value: value * (1 + 1e-14))
    edited = toy.file.read_bytes()
    assert toy.failures() == {}
    toy.generate()
    assert toy.file.read_bytes() == edited


def test_a_threshold_that_moves_no_row_is_still_another_tree(toy):
    toy.generate()
    toy.edit_tree("threshold", 2, lambda threshold: threshold + 1e-7)
    failures = toy.failures()
    assert list(failures) == ["refit"]
    assert "node 2 (Rr)" in failures["refit"]


def test_a_changed_fit_names_plugin_case_node_and_rows(toy):
    toy.generate()
    toy.use(sample_case(RuleTreeRegressor(max_depth=1)))
    failures = toy.failures()
    assert list(failures) == ["refit"]
    for part in "toy:small", "node 1 (Rl)", "is `a leaf`", "predict differs on 12 of 12 rows, [0,":
        assert part in failures["refit"]
    report = toy.generate()
    assert "--- old rules" in report
    assert "predict differs" in report
    assert toy.failures() == {}


def test_changed_routing_fails_the_saved_model(toy, monkeypatch):
    toy.generate()
    apply = Tree.apply
    monkeypatch.setattr(Tree, "apply", lambda *args: np.maximum(apply(*args), 4))
    assert "small.json predicts differently" in toy.failures()["saved_model"]
    assert "the old file is kept" in toy.generate()
    assert "small@1.json predicts differently" in toy.failures()["saved_model"]


def test_probabilities_are_held_though_labels_stay(toy, monkeypatch):
    toy.use(sample_case(RuleTreeClassifier(max_depth=1)))
    toy.generate()
    exact = RuleTreeClassifier.predict_proba
    monkeypatch.setattr(RuleTreeClassifier, "predict_proba", lambda *args: exact(*args).round(5))
    assert "predict_proba differs" in toy.failures()["saved_model"]


def test_inputs_are_stored_not_redrawn(toy):
    toy.generate()
    toy.use(ReferenceCase(RuleTreeRegressor(max_depth=2), *sample_data("regression", seed=1)))
    assert toy.failures() == {}
    assert "until --new-inputs" in toy.generate("--check")
    assert "the inputs are new" in toy.generate("--new-inputs")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_are_stored(toy, frame):
    X = frame({"size": [1.0, None, 3.0, 4.0], "colour": ["red", "blue", None, "red"]})
    toy.use(ReferenceCase(RuleTreeClassifier(), X, pd.Series(["a", "b", "c", "a"])))
    toy.generate()
    assert toy.failures() == {}
    assert "colour" in toy.file.read_text()


def test_a_model_of_an_older_format_is_kept_and_checked(toy, monkeypatch):
    toy.generate()
    old = toy.file.read_bytes()
    monkeypatch.setattr(RuleTreeRegressor, "state_version", 99)
    monkeypatch.setattr(RuleTreeRegressor, "migrate_state", lambda self, state, version: state)
    toy.generate()
    assert toy.file.with_name("small@1.json").read_bytes() == old != toy.file.read_bytes()
    assert toy.failures() == {}
    monkeypatch.setattr(RuleTreeRegressor, "migrate_state", lambda self, state, version: {})
    assert list(toy.failures()) == ["saved_model"]


def test_regenerating_cannot_hide_that_old_models_no_longer_load(toy, monkeypatch):
    toy.generate()
    monkeypatch.setattr(RuleTreeRegressor, "state_version", 99)
    assert "does not load" in toy.generate()
    assert "cannot read version" in toy.failures()["saved_model"]


def test_an_orphan_file_fails(toy):
    toy.generate()
    toy.file.with_name("gone.json").write_text("{}")
    assert "gone.json" in toy.failures()["no_orphan_files"]
    toy.generate("--check", status=1)


def test_a_component_without_a_case_fails(toy):
    toy.generate()
    toy.module.plain = lambda: Stump()
    toy.offer("stump", Offer("plain", "toy_cases:plain"))
    assert "the stump plain" in toy.failures()["every_component_has_a_case"]
    toy.use(replace(toy.module.small(), covers=["plain"]))
    assert toy.failures() == {}


def test_an_offer_must_describe_its_component(toy):
    toy.offer("splitter", Offer("both", "stumpworks:RegressionSplitter"))
    assert "offer tasks=('regression',)" in toy.failures()["offer"]


def test_a_component_with_arguments_needs_an_example(toy):
    toy.module.preset = lambda transformer: Stump(transformer)
    toy.offer("stump", offer := Offer("preset", "toy_cases:preset"))
    assert "`example`" in toy.failures()["can_be_made"]
    toy.offers.pop()
    toy.offer("stump", replace(offer, example={"transformer": MatrixTransformer()}))
    assert not toy.failures().keys() & {"can_be_made", "offer", "splits"}


def test_an_unknown_case_is_an_error(toy):
    assert "No installed plugin offers" in toy.generate("--case", "tiny", status=1)
