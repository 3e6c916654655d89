"""The generated, the example and the tutorial's plugin: each is built, installed and tested."""

import json
import runpy
import sys
import zipfile
from pathlib import Path
from unittest.mock import Mock

import pytest
from click.testing import CliRunner
from installer.sources import WheelFile

from stumpworks.commands.main import main
from stumpworks.commands.new_plugin import KINDS
from tests.installing import Site
from tests.markdown import ROOT, blocks


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


def run_its_tests(site, project):
    arguments = "-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", "pyproject.toml", "tests"
    return site.python(*arguments, cwd=project)


@pytest.mark.parametrize("kind", KINDS)
def test_a_generated_plugin_passes_as_written(kind, site, tmp_path):
    site.stumpworks("new-plugin", "my-idea", "--kind", kind, cwd=tmp_path)
    site.install(tmp_path / "my-idea")
    run_its_tests(site, tmp_path / "my-idea")
    (listed,) = json.loads(site.stumpworks("plugins", "my-idea", "--json"))
    assert listed["distribution"] == "stumpworks-my-idea"
    offered = {each["kind"] for each in listed["components"]}
    assert kind.replace("-", "_") in offered
    assert any((tmp_path / "my-idea").glob("src/*/references/*"))


def test_a_generated_plugin_brings_stumpworks_along_and_names_no_path(site, tmp_path, monkeypatch):
    site.stumpworks("new-plugin", "idea", cwd=tmp_path)
    monkeypatch.chdir((tmp_path / "idea").rename(tmp_path / "moved"))
    monkeypatch.delenv("STUMPWORKS_SOURCE", raising=False)
    monkeypatch.setitem(sys.modules, "nox", Mock(session=lambda **_: lambda function: function))
    runpy.run_path("noxfile.py")["tests"](session := Mock(posargs=[]))
    wheel, _ = session.install.call_args.args
    with WheelFile.open(wheel) as source:
        source.validate_record()
    with zipfile.ZipFile(wheel) as archive:
        contents = list(map(archive.read, archive.namelist()))
        archive.extractall(site.folder)
    contents += [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    for folder in ROOT, tmp_path, sys.prefix + "/lib":
        assert not any(str(folder).encode() in each for each in contents)
    assert str(site.folder) in site.python("-c", "import stumpworks; print(stumpworks.__file__)")
    assert "axis" in site.stumpworks("plugins", "core")


@pytest.mark.parametrize(
    ("name", "cause"),
    [("../up", "lower-case"), ("2d", "lower-case"), ("axis", "already"), ("core", "already")],
)
def test_a_bad_name_writes_nothing(name, cause, tmp_path):
    result = CliRunner().invoke(main, ["new-plugin", name, "-o", str(tmp_path)])
    assert (result.exit_code, cause in result.output) == (1, True)
    assert not any(tmp_path.iterdir())


def test_existing_files_are_never_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    result = CliRunner().invoke(main, ["new-plugin", "idea", "-o", str(tmp_path)])
    assert "not an empty folder" in result.output
    assert (tmp_path / "README.md").read_text() == "mine"


def test_the_example_plugin(site):
    project = ROOT / "examples" / "stumpworks-keyword"
    site.install(project)
    run_its_tests(site, project)
    ((_, example),) = blocks(project / "README.md", "python")
    assert 'text contains "refund"' in site.python("-c", example)


@pytest.mark.parametrize("name", ["survival", "uplift"])
def test_an_example_task(name, site):
    project = ROOT / "examples" / f"stumpworks-{name}"
    site.install(project)
    run_its_tests(site, project)
    (_, example), (_, shown) = blocks(project / "README.md", "python", "text")
    assert site.python("-c", example) == shown


def test_the_tutorial_ends_in_a_working_plugin(site, tmp_path):
    """The tutorial's files are the blocks whose first line is their path, as a comment."""
    project, page = tmp_path / "project", ROOT / "docs" / "plugins" / "tutorial.md"
    for _, code in blocks(page, "toml", "py"):
        path = project / code.partition("\n")[0].removeprefix("# ")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(code)
    site.install(project)
    site.stumpworks("references", "--plugin", "jump", cwd=project)  # Among its sources.
    run_its_tests(site, project)
    *_, (_, shown) = blocks(page, "text")
    assert site.python("try_it.py", cwd=project) == shown


def test_the_commands_use_outside_formats(site, tmp_path):
    for kind in "reader", "exporter":
        site.stumpworks("new-plugin", f"my-{kind}", "--kind", kind, cwd=tmp_path)
        site.install(tmp_path / f"my-{kind}")
    rows = [{"x": k % 50 / 7, "y": "high" if k % 50 > 24 else "low"} for k in range(200)]
    for name in "data.jsonl", "data.txt":
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
    site.stumpworks("fit", "data.jsonl", "--target", "y", "-o", "m.json", cwd=tmp_path)
    predicted = site.stumpworks(
        "predict", "m.json", "data.txt", "--reader", "my-reader", cwd=tmp_path
    )
    assert [line.split(",")[0] for line in predicted.splitlines()[1:]] == [r["y"] for r in rows]
    site.stumpworks("export", "m.json", "-o", "rules.md", cwd=tmp_path)
    assert (tmp_path / "rules.md").read_text().startswith("| If | Then |")
