"""From the rules that were read to a tree, and to its leaves' formulas."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from stumpworks.toolkit import (
    Column,
    ColumnTest,
    Formula,
    Training,
    Tree,
    TreeBuilder,
    check_number,
    format_estimate,
    grow_tree,
    with_readable_splits,
)
from stumpworks_workbench.policy.partition import split_as_tree
from stumpworks_workbench.policy.reading import WrittenRule
from stumpworks_workbench.policy.stumps import written_stump

_LEAST_SHARE = 1e-9
_SHAPES = {"identity": "a plain sum", "log": "exp(...)", "logit": "P(...) = logistic(...)"}


def build_tree(
    training: Training, rules: list[WrittenRule], sizes: Any
) -> tuple[Tree, list[WrittenRule | None]]:
    """Return the tree, and the rule to which each of its nodes belongs."""
    root = TreeBuilder(training)
    if (nodes := split_as_tree(root, rules)) is None:
        root, nodes = TreeBuilder(training), []
        rules = rules if rules[-1].clause is None else [*rules, WrittenRule(0, None)]
        rest, width = root, len(training.schema.columns)
        for clause in (rule.clause for rule in rules if rule.clause):
            test = ColumnTest(0, 0.5, False)
            node, rest = rest.split(written_stump(clause.premise, Column(clause.text), test, width))
            nodes.append(node)
        nodes.append(rest)
    owners: dict[Any, WrittenRule] = {}
    for node, rule in zip(nodes, rules, strict=True):
        if rule.grow is not None and len(node.rows):
            size = rule.grow or (sizes[rule.line] if isinstance(sizes, Mapping) else sizes)
            size = check_number("grown_leaves", size, 1, whole=True)
            part = training.take(node.rows)
            part = part.derive(limits=replace(training.limits, max_leaf_nodes=size))
            node.graft(with_readable_splits(grow_tree(part), training))
        owners |= dict.fromkeys(node.branch.nodes(), rule)
    return root.build(), [owners.get(branch) for branch in root.branch.nodes()]


def with_levels(training: Training, levels: Mapping[str, Sequence[Any]]) -> Training:
    """Add levels after those of training, whose codes stay."""
    columns = tuple(
        replace(c, levels=tuple(dict.fromkeys([*c.levels, *levels[c.name]])))
        if c.name in levels and c.kind == "category" and not c.ordered
        else c
        for c in training.schema.columns
    )
    return training.derive(schema=replace(training.schema, columns=columns)) if levels else training


def as_formulas(rules: Mapping[int, WrittenRule], tree: Tree) -> dict[int, Formula]:
    """Express the constant and the open outcomes under the link of the others."""
    link = next(r.outcome.link for r in rules.values() if isinstance(r.outcome, Formula))
    formulas = {}
    for node, rule in rules.items():
        formula = given = rule.outcome
        if given is None:
            mean = tree.value.item(node, -1)
            odds = mean / max(1 - mean, _LEAST_SHARE) if link == "logit" else mean
            score = mean if link == "identity" else math.log(max(odds, _LEAST_SHARE))
            formula = Formula(float(format_estimate(score)), link=link)
        elif isinstance(given, float) and (link == "identity" or given > 0):
            formula = Formula(given if link == "identity" else math.log(given), link=link)
        if not isinstance(formula, Formula) or formula.link != link:
            raise ValueError(
                f"Rules, line {rule.line}: Its outcome must be open or {_SHAPES[link]}, as that "
                "of the first formula is."
            )
        formulas[node] = formula
    return formulas
