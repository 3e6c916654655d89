"""The examples in the docstrings of every package run, and print what they show."""

import doctest
import importlib

import pytest

from tests.markdown import ROOT

MODULES = sorted(
    ".".join(path.relative_to(source).with_suffix("").parts)
    for source in [ROOT / "core" / "src", *ROOT.glob("plugins/*/src")]
    for path in source.rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)


@pytest.mark.parametrize("name", MODULES)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(name), verbose=False)
    assert attempted
    assert not failed
