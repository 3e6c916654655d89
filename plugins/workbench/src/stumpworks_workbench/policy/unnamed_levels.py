"""A tree of written rules without the category levels that they do not name, for its file."""

import copy
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from stumpworks.toolkit import Schema, Tree
from stumpworks_workbench.policy.features import Feature
from stumpworks_workbench.policy.premises import Junction, Premise
from stumpworks_workbench.policy.stumps import WrittenTransformer


def without_unnamed_levels(
    schema: Schema, tree: Tree, whole: Collection[int]
) -> tuple[Schema, Tree]:
    """Drop those of each column that only premises read. The columns in ``whole`` keep theirs."""
    premises: dict[int, Premise] = {}
    others, named = {*whole, *tree.used_columns}, defaultdict[int, set[int]](set)
    for node, (stump, _) in tree.stumps.items():
        transformer = getattr(stump, "transformer_", None)
        if not isinstance(transformer, WrittenTransformer) or isinstance(
            transformer.source_, Feature
        ):
            others.update(stump.source_columns() or range(len(schema.columns)))
            continue
        premises[node] = transformer.source_
        for test in transformer.source_.tests():
            for j, _, codes in test.feature.terms:
                if schema.columns[j].kind == "category":
                    named[j].update(codes or map(int, test.among or ()))
    columns, new_codes = list(schema.columns), {}
    for j in named.keys() - others:
        columns[j] = columns[j].keeping(named[j])
        levels = schema.columns[j].levels
        new_codes[j] = {code: columns[j].levels.index(levels[code]) for code in named[j]}
    stumps = dict(tree.stumps)
    for node, premise in premises.items():
        changed: Any = copy.copy(stumps[node].stump)
        changed.transformer_ = copy.copy(changed.transformer_)
        changed.transformer_.source_ = _recoded(premise, new_codes)
        stumps[node] = stumps[node]._replace(stump=changed)
    return replace(schema, columns=tuple(columns)), replace(tree, stumps=stumps)


def _recoded(premise: Premise, new_codes: Mapping[int, Mapping[Any, int]]) -> Premise:
    if isinstance(premise, Junction):
        return premise._replace(parts=tuple(_recoded(part, new_codes) for part in premise.parts))
    feature, among = premise.feature, premise.among
    if among and (position := feature.position) is not None and position in new_codes:
        among = tuple(float(new_codes[position][code]) for code in among)
    terms = tuple(
        (j, factor, tuple(new_codes[j][code] for code in codes) if j in new_codes else codes)
        for j, factor, codes in feature.terms
    )
    return premise._replace(feature=feature._replace(terms=terms), among=among)
