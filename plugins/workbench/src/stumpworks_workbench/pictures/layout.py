"""Where each branch of a tree goes, in points: the root at the left, and a row for each leaf."""

from dataclasses import dataclass, field, replace
from itertools import count, islice

from stumpworks import Condition, Pattern
from stumpworks.toolkit import Node, format_condition
from stumpworks_workbench.modelling.parts import splits_by_gain
from stumpworks_workbench.pictures.labels import format_outcome
from stumpworks_workbench.pictures.patterns import patterns_of
from stumpworks_workbench.pictures.style import FONT_SIZE, text_width, wrap

LINE_HEIGHT = 1.25 * FONT_SIZE
THUMBNAIL = (58.0, 30.0)
_ROW, _PADDING = 25.0, 6.0
_WRAPPING = (44, 32, 24, 18)
_COMFORTABLE_WIDTH = 640.0
_LONGEST_LABEL = 170


@dataclass
class Branch:
    """A node, with the line that leads to it, which carries its condition.

    The line runs from ``start`` to ``fork`` at the height ``y``, counted downwards. Any patterns
    sit just before the fork.
    """

    node: Node
    condition: str
    patterns: list[Pattern] = field(default_factory=list)
    children: list["Branch"] = field(default_factory=list)
    label: str = ""
    start: float = 0.0
    label_end: float = 0.0
    fork: float = 0.0
    y: float = 0.0

    @property
    def height(self) -> float:
        """The room that the label and the patterns need."""
        outcome = "" if self.children else format_outcome(self.node)
        lines = max(self.label.count("\n"), outcome.count("\n")) + 1
        return max(_ROW, lines * LINE_HEIGHT + 9, (THUMBNAIL[1] + 16) * bool(self.patterns))


def lay_out(root: Node, max_leaves: int) -> tuple[list[Branch], float, float]:
    """Return the branches, each before its children, and their width and height.

    Only the splits that gain most are kept, up to ``max_leaves`` ends.
    """
    shown = set(islice(splits_by_gain(root.tree), max_leaves - 1))
    names = (f"P{number}" for number in count(1))
    branches, pending = [], [Branch(root, "")]
    while pending:
        branches.append(branch := pending.pop())
        if branch.node.index in shown:
            texts = [_wording(condition) for condition in branch.node.conditions]
            for pattern in patterns_of(branch.node):  # Its picture stands in for its long name.
                short = next(names)
                texts = [text.replace(pattern.name, short, 1) for text in texts]
                branch.patterns.append(replace(pattern, name=short))
            branch.children = list(map(Branch, branch.node.children, texts))
            pending += reversed(branch.children)
    for characters in _WRAPPING:
        if (width := _place_across(branches, characters)) <= _COMFORTABLE_WIDTH:
            break
    return branches, width, _place_down(branches)


def _wording(condition: Condition) -> str:
    text = format_condition(condition)
    if len(text) > _LONGEST_LABEL:  # The end, which has the threshold, must stay.
        text = f"{text[: _LONGEST_LABEL - 40]} … {text[-35:]}"
    for sign, drawn in ("<=", "≤"), (">=", "≥"), (">", ">"):
        text = text.replace(f" {sign} ", f" {drawn}\xa0")
    return text.replace(" missing)", "\xa0missing)")


def _place_across(branches: list[Branch], characters: int) -> float:
    for branch in branches:
        branch.label = wrap(branch.condition, characters)
        branch.label_end = (
            branch.start + text_width(branch.label) + (3 if branch.label else 0.5) * _PADDING
        )
        branch.fork = branch.label_end + len(branch.patterns) * (THUMBNAIL[0] + _PADDING)
        for child in branch.children:
            child.start = branch.fork
    return max(branch.fork for branch in branches)


def _place_down(branches: list[Branch]) -> float:
    """Give each subtree a band of its own, so that no two labels can overlap."""
    band: dict[int, float] = {}
    for branch in reversed(branches):
        band[id(branch)] = max(branch.height, sum(band[id(child)] for child in branch.children))
    top = {id(branches[0]): 0.0}
    for branch in branches:
        spare = band[id(branch)] - sum(band[id(child)] for child in branch.children)
        edge = top[id(branch)] + spare / 2
        for child in branch.children:
            top[id(child)], edge = edge, edge + band[id(child)]
    for branch in reversed(branches):
        highest = top[id(branch)] + branch.height / 2
        lowest = top[id(branch)] + band[id(branch)] - branch.height / 2
        middle = sum(child.y for child in branch.children) / 2 if branch.children else highest
        branch.y = min(max(middle, highest), lowest)
    return band[id(branches[0])]
