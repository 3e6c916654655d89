"""Each page's Python blocks, and a guide's shell blocks, run in order in an empty folder."""

import os
import subprocess
import sys

import pytest

from tests.markdown import ROOT, blocks

PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(blocks(page, "python"))],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_examples_run(page, tmp_path):
    source, steps = "", list(blocks(page, "python"))
    for lines_before, code in blocks(page, "sh") if page.parent.name == "guides" else ():
        call = f"import subprocess; subprocess.run({['bash', '-ec', code]}, check=True)\n"
        steps.append((lines_before, call))
    for lines_before, code in sorted(steps):
        # Padded, so that a traceback gives the page's own line numbers.
        source += "\n" * (lines_before - source.count("\n")) + code
    script, folder = tmp_path / f"{page.stem}_page.py", tmp_path / "empty"
    script.write_text(source, encoding="utf-8")
    folder.mkdir()
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = os.environ | {"MPLBACKEND": "Agg", "PATH": path}
    run = subprocess.run([sys.executable, script], cwd=folder, env=env, capture_output=True)
    assert run.returncode == 0, run.stderr.decode()
