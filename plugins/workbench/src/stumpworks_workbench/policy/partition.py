"""The tree behind rules that divide all rows among them, as those of a printed tree do."""

import math
import operator
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate

import numpy as np

from stumpworks.toolkit import ColumnTest, TreeBuilder
from stumpworks_workbench.policy.features import Feature
from stumpworks_workbench.policy.premises import Junction, Test
from stumpworks_workbench.policy.reading import WrittenRule
from stumpworks_workbench.policy.stumps import written_stump
from stumpworks_workbench.policy.vocabulary import Subject

# For each feature, a set of its `Cells`, as the bits of an integer.
Box = dict[Feature, int]
_MISSING = 1


class Cells:
    """One value of a feature for each stretch that no test divides. The first is missing."""

    def __init__(self, subject: Subject, tests: Sequence[Test]) -> None:
        self.subject, column = subject, subject.column
        values = sorted({math.inf, *(bound for test in tests for _, bound in test.bounds)})
        if column.kind == "category":
            values = list(range(-1, len(column.levels)))
        self.values = np.array([math.nan, *values])
        # Rules say nothing of missing values if training had none.
        self.is_said = column.has_missing or any(test.missing is not None for test in tests)
        self.all = 2 ** len(self.values) - 1 - (0 if self.is_said else _MISSING)

    def passing(self, test: Test) -> int:
        """Return the cells that pass a test."""
        bits = np.packbits(test.passes(self.values), bitorder="little")
        return int.from_bytes(bits.tobytes(), "little")

    def parting(self, left: int, right: int) -> ColumnTest | None:
        """Return the test that sends these cells left and the others right, if there is one."""
        low, high = (self._values(side & ~_MISSING) for side in (left, right))
        column, missing_left = self.subject.column, bool(left & _MISSING)
        has_order = column.kind != "category" or column.ordered or -1 in low
        if low and not high and has_order:
            return ColumnTest(0, math.inf, missing_left)
        if low and has_order and low[-1] < high[0]:
            return ColumnTest(0, low[-1] + 0.5 * (column.kind == "category"), missing_left)
        if column.kind == "category" and -1 not in low:
            return ColumnTest(0, tuple(low), missing_left)
        return None

    def _values(self, cells: int) -> list[float]:
        bits = np.frombuffer(cells.to_bytes(len(self.values) // 8 + 1, "little"), np.uint8)
        return self.values[np.flatnonzero(np.unpackbits(bits, bitorder="little"))].tolist()


def split_as_tree(root: TreeBuilder, rules: Sequence[WrittenRule]) -> list[TreeBuilder] | None:
    """Split a node into a leaf for each rule, in their order; None if no tree has just those."""
    found: dict[Feature, tuple[Subject, list[Test]]] = {}
    for rule in rules:
        if rule.clause is None or not _is_box(rule.clause.premise, rule.clause.subjects):
            return None
        for subject, test in zip(rule.clause.subjects, rule.clause.premise.tests(), strict=True):
            found.setdefault(test.feature, (subject, []))[1].append(test)
    cells = {feature: Cells(*each) for feature, each in found.items()}
    boxes: list[Box] = [{} for _ in rules]
    for rule, box in zip(rules, boxes, strict=True):
        for test in rule.clause.premise.tests() if rule.clause else ():
            box[test.feature] = box.get(test.feature, -1) & cells[test.feature].passing(test)
    leaves, pending = [], [(root, boxes, {feature: each.all for feature, each in cells.items()})]
    while pending:
        node, boxes, region = pending.pop()
        if len(boxes) == 1:
            if any(region[feature] != passing for feature, passing in boxes[0].items()):
                return None
            leaves.append(node)
            continue
        if (cut := _find_cut(boxes, region, cells)) is None:
            return None
        feature, count, left, parting = cut
        first, second = _split(node, cells[feature], parting)
        pending.append((second, boxes[count:], region | {feature: region[feature] & ~left}))
        pending.append((first, boxes[:count], region | {feature: left}))
    return leaves


def _is_box(premise: Test | Junction, subjects: Sequence[Subject]) -> bool:
    """Tell whether all of some tests must hold, each of a kind that a tree prints."""
    parts = premise.parts if isinstance(premise, Junction) and premise.needs_all else (premise,)
    return all(
        isinstance(test, Test)
        and all(name in ("<=", ">") for name, _ in test.bounds)
        and (subject.column.kind == "category" or not test.among)
        for test, subject in zip(parts, subjects, strict=False)
    )


def _find_cut(
    boxes: list[Box], region: Box, cells: dict[Feature, Cells]
) -> tuple[Feature, int, int, ColumnTest] | None:
    """Find a test that sets the first rules apart: on the earliest feature, most evenly."""
    for feature in boxes[0]:
        sets = [box.get(feature, region[feature]) for box in boxes]
        before = list(accumulate(sets, operator.or_))
        after = list(accumulate(reversed(sets), operator.or_))[::-1]
        if reduce(operator.or_, sets) != region[feature] or not all(sets):
            return None
        counts = [k for k in range(1, len(sets)) if not before[k - 1] & after[k]]
        for count in sorted(counts, key=lambda k: abs(2 * k - len(sets))):
            if test := cells[feature].parting(before[count - 1], after[count]):
                return feature, count, before[count - 1], test
    return None


def _split(node: TreeBuilder, cells: Cells, test: ColumnTest) -> list[TreeBuilder]:
    (feature, column, _), training = cells.subject, node.training
    values = feature.values(training.unmasked_flat[node.rows])
    left = test.goes_left(values)
    if not cells.is_said:  # As in any tree, an unexpected missing value follows the most weight.
        weight = np.ones(len(left)) if node.target.weight is None else node.target.weight
        test = test._replace(missing_left=bool(weight[left].sum() > weight[~left].sum()))
    if feature.position is None:
        return node.split(written_stump(feature, column, test, len(training.schema.columns)), left)
    # The builder's check would refuse a threshold on the codes of levels, which growth also uses.
    children = node.split(ColumnTest(feature.position, () if column.levels else 0.0, False), left)
    node.branch.test = test._replace(column=feature.position)
    return children
