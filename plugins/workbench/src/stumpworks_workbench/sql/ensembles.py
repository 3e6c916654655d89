"""A sum of trees: its scores, and the answers that follow from them."""

from collections.abc import Callable
from typing import Any

from stumpworks import MODEL_TYPE_REG
from stumpworks.toolkit import Node, format_levels
from stumpworks_workbench.modelling.parts import classes_of, estimator_of, is_calibrated
from stumpworks_workbench.sql.dialect import Dialect
from stumpworks_workbench.sql.splits import Splits
from stumpworks_workbench.sql.trees import tree_case

_TOP, _TOTAL = "stumpworks_top", "stumpworks_total"


def ensemble_scores(ensemble: Any, splits: Splits) -> dict[str, str]:
    """Return the SQL of each score by its name, adding the trees in the order of ``predict``."""
    double = splits.dialect.double
    terms = [[double(base)] for base in ensemble.base_score_.tolist()]
    for tree, first_slot in zip(ensemble.trees_, ensemble.tree_slots_, strict=True):
        root = Node(tree, ensemble.schema_, MODEL_TYPE_REG, tree.value[:, 0].tolist())
        case = tree_case(root, splits, "    ")
        for slot, values in enumerate(tree.value.T.tolist(), first_slot):
            terms[slot].append(case.filled({leaf: double(values[leaf]) for leaf in case.leaves}))
    return {f"stumpworks_score_{slot}": splits.dialect.sum(each) for slot, each in enumerate(terms)}


def ensemble_answers(model: Any, scores: list[str], dialect: Dialect) -> list[dict[str, str]]:
    """Return the columns of each SELECT after that of the scores. The last has the answers.

    What every class needs is a column of an earlier SELECT, so that it is written only once.
    """
    ensemble, classes = estimator_of(model), classes_of(model)
    if ensemble.link_ not in ("identity", "mean", "logistic", "softmax"):
        raise ValueError(f"The link {ensemble.link_!r} has no SQL form.")
    count = dialect.double(float(len(ensemble.trees_)))
    values = [f"{score} / {count}" for score in scores] if ensemble.link_ == "mean" else scores
    if classes is None:
        if len(values) > 1:
            if is_calibrated(model):
                raise ValueError("Intervals for several targets have no SQL form.")
            return [{f"prediction_{k}": value for k, value in enumerate(values, 1)}]
        interval = _interval(model, values[0], dialect) if is_calibrated(model) else {}
        return [{"prediction": values[0], **interval}]
    steps, top = [], dialect.call("GREATEST", scores)
    if ensemble.link_ == "logistic":
        exponent = dialect.call(
            "GREATEST", [dialect.call("LEAST", [f"-{scores[0]}", "700"]), "-700"]
        )
        share = f"1 / (1 + EXP({exponent}))"
        values = [f"(1 - {share})", share]
    elif ensemble.link_ == "softmax" and is_calibrated(model):
        steps.append({_TOP: top})
        top = dialect.column(_TOP)
        powers = [f"EXP({dialect.call('GREATEST', [f'{s} - {top}', '-700'])})" for s in scores]
        steps.append({_TOTAL: dialect.sum(powers)})
        values = [f"{power} / {dialect.column(_TOTAL)}" for power in powers]

    def of_winner(choices: list[str]) -> str:
        if ensemble.link_ == "logistic":
            return f"CASE WHEN {scores[0]} > 0 THEN {choices[1]} ELSE {choices[0]} END"
        pairs = zip(scores, choices, strict=True)
        return (
            f"CASE {top} {' '.join(f'WHEN {score} THEN {choice}' for score, choice in pairs)} END"
        )

    answers = {"prediction": of_winner(list(map(dialect.literal, classes)))}
    if is_calibrated(model):
        answers["set"] = _set(model, values, of_winner, dialect)
    return [*steps, answers]


def _interval(model: Any, prediction: str, dialect: Dialect) -> dict[str, str]:
    ends = {}
    for name, offset in zip(("lower", "upper"), model.marginal_offsets(), strict=True):
        ends[name] = f"{prediction} + {dialect.double(float(offset))}"
        for function, bound in zip(("GREATEST", "LEAST"), model.bounds or (), strict=False):
            if bound is not None:
                ends[name] = dialect.call(function, [ends[name], dialect.double(float(bound))])
    return ends


def _set(
    model: Any, shares: list[str], of_winner: Callable[[list[str]], str], dialect: Dialect
) -> str:
    """Join the members' names as ``predict`` writes them, such as {a, b}."""
    names = [dialect.literal(", " + format_levels([x])[1:-1]) for x in model.classes_.tolist()]
    thresholds = map(dialect.double, model.marginal_thresholds().tolist())
    joined = dialect.concatenate(
        [
            f"CASE WHEN 1 - {share} <= {threshold} THEN {name} ELSE '' END"
            for share, threshold, name in zip(shares, thresholds, names, strict=True)
        ]
    )
    if model.never_empty:
        joined = f"COALESCE(NULLIF({joined}, ''), {of_winner(names)})"
    return f"'{{' || SUBSTR({joined}, 3) || '}}'"
