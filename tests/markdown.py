"""The fenced blocks of a Markdown page."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]
_FENCE = re.compile(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    """Yield the number of lines before each block of these languages, and its text."""
    text = page.read_text(encoding="utf-8")
    for match in _FENCE.finditer(text):
        if match[2] in languages:
            yield text.count("\n", 0, match.start(3)), textwrap.dedent(match[3])
