import re

from stumpworks import toolkit
from tests.markdown import ROOT


def test_the_guide_lists_exactly_the_toolkits_names():
    page = (ROOT / "docs" / "plugins" / "toolkit.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", page, re.MULTILINE))
    assert sorted(re.findall(r"`(\w+)`", first_cells)) == sorted(toolkit.__all__)
