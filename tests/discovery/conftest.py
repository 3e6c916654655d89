"""Sound and faulty plugins, installed as real distributions in one folder."""

import shutil

import pytest

from stumpworks import list_plugins
from tests.installing import Site

PROJECT = """
[project]
name = "{name}-dist"
version = "1.2.3"
entry-points.stumpworks.{point} = "{name}"

[tool.hatch.build.targets.wheel]
packages = ["{name}"]
"""
HEAD = """
from stumpworks import Offer, hookimpl
STUMPWORKS_API = 1

@hookimpl
def stumpworks_transformers():
    yield Offer("{offered}", "{name}.numerics:Squares")
"""
NUMERICS = """
import numpy as np
from stumpworks import BaseTransformer, NoSplitFoundWarning, import_optional

class Squares(BaseTransformer):
    def fit(self, X, y=None, idx=None, context=None):
        if context and any(column.levels for column in context.columns):
            raise NoSplitFoundWarning("A category has no square.")
        return self

    def transform(self, X):
        {first}
        return np.square(X)
"""
HOOK = "@hookimpl\ndef stumpworks_stumps():\n    "
ENDINGS = {
    "good": "",
    "rival": "",
    "twin": "",
    "doubled": "",
    "needy": "",
    "on_import": "raise RuntimeError('no licence')",
    "exits": "raise SystemExit('goodbye')",
    "in_hook": HOOK + "raise KeyError('oops')",
    "misspelt": "@hookimpl\ndef stumpworks_stump(): ...",
    "undecorated": "def stumpworks_stumps(): ...",
    "future": "STUMPWORKS_API = 99",
    "with_default": "@hookimpl\ndef stumpworks_stumps(alpha=0.1): ...",
    "no_record": HOOK + "return [print]",
    "bare_record": HOOK + "return Offer('a', 'b:c')",
    "repeats": HOOK + "return [Offer('a', 'b:c')] * 2",
}


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("site"))
    for name, ending in ENDINGS.items():
        project = tmp_path_factory.mktemp(name)
        fields = {
            "name": name,
            "point": "doubled" if name == "twin" else name,
            "offered": {"rival": "good", "twin": "doubled"}.get(name, name),
            "first": "import_optional('not_installed_here', 'its-package')" * (name == "needy"),
        }
        (project / name).mkdir()
        (project / "pyproject.toml").write_text(PROJECT.format_map(fields))
        (project / name / "__init__.py").write_text(HEAD.format_map(fields) + ending)
        (project / name / "numerics.py").write_text(NUMERICS.format_map(fields))
        site.install(project)
    # As an editable install can leave it: one entry point, listed twice.
    points = site.folder / "good_dist-1.2.3.dist-info" / "entry_points.txt"
    points.write_text(points.read_text() + "good = good\n")
    shutil.copytree(points.parent, site.folder / "good_dist.egg-info")
    return site


@pytest.fixture
def only(site, monkeypatch):
    """Make this process discover some of the plugins, and no others."""

    def discover(names):
        patch.setenv("STUMPWORKS_PLUGINS", names)
        return {plugin.name: plugin for plugin in list_plugins(refresh=True)}

    with monkeypatch.context() as patch:
        patch.syspath_prepend(site.folder)
        yield discover
    list_plugins(refresh=True)
