"""Where each branch of a tree goes, in points: the root at the left, and a row for each leaf."""

from dataclasses import dataclass, field
from itertools import islice

from stumpworks import Condition, Pattern
from stumpworks.toolkit import Node
from stumpworks_workbench.modelling.parts import splits_by_gain
from stumpworks_workbench.pictures.labels import format_outcome, format_test
from stumpworks_workbench.pictures.patterns import grouped_patterns, short_names
from stumpworks_workbench.pictures.style import FONT_SIZE, text_width, wrap

LINE_HEIGHT = 1.25 * FONT_SIZE
THUMBNAIL = (84.0, 30.0)
# Room for a thumbnail's scale at its left, and for its caption above.
SCALE_WIDTH, CAPTION_HEIGHT = 25.0, 15.0
_ROW, _PADDING = 25.0, 6.0
_WRAPPING = (44, 32, 24, 18)
_COMFORTABLE_WIDTH = 640.0
_LONGEST_LABEL = 170


@dataclass
class Branch:
    """A node, with the line that leads to it, which carries its condition.

    The line runs from ``start`` to ``fork`` at the height ``y``, counted downwards. Any patterns
    sit just before the fork, one above the other, under their short names.
    """

    node: Node
    condition: str
    patterns: dict[str, list[Pattern]] = field(default_factory=dict)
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
        stack = (THUMBNAIL[1] + CAPTION_HEIGHT) * len(self.patterns)
        return max(_ROW, lines * LINE_HEIGHT + 9, stack + 8)


def lay_out(root: Node, max_leaves: int) -> tuple[list[Branch], float, float]:
    """Return the branches, each before its children, and their width and height.

    Only the splits that gain most are kept, up to ``max_leaves`` ends.
    """
    shown = set(islice(splits_by_gain(root.tree), max_leaves - 1))
    names = short_names(root)
    branches, pending = [], [Branch(root, "")]
    while pending:
        branches.append(branch := pending.pop())
        if branch.node.index in shown:
            groups = grouped_patterns(branch.node)
            own = {name: names[name] for name in groups}  # A picture stands in for a long name.
            branch.patterns = {own[name]: group for name, group in groups.items()}
            texts = [_wording(condition, own) for condition in branch.node.conditions]
            branch.children = list(map(Branch, branch.node.children, texts))
            pending += reversed(branch.children)
    for characters in _WRAPPING:
        if (width := _place_across(branches, characters)) <= _COMFORTABLE_WIDTH:
            break
    return branches, width, _place_down(branches)


def _wording(condition: Condition, names: dict[str, str]) -> str:
    text = format_test(condition, names)
    if len(text) > _LONGEST_LABEL:  # The end, which has the threshold, must stay.
        text = f"{text[: _LONGEST_LABEL - 40]} … {text[-35:]}"
    return text


def _place_across(branches: list[Branch], characters: int) -> float:
    for branch in branches:
        kept_whole = [len(x) for x in branch.condition.split(" ") if "distance\xa0" in x]
        branch.label = wrap(branch.condition, max([characters, *kept_whole]))
        branch.label_end = (
            branch.start + text_width(branch.label) + (3 if branch.label else 0.5) * _PADDING
        )
        room = SCALE_WIDTH + THUMBNAIL[0] + 1.5 * _PADDING
        branch.fork = branch.label_end + room * bool(branch.patterns)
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
