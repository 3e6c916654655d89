"""A sum of trees: its scores, and the answers that follow from them."""

from typing import Any

from stumpworks import MODEL_TYPE_REG
from stumpworks.toolkit import Node, format_levels
from stumpworks_workbench.modelling.parts import classes_of, estimator_of, is_calibrated
from stumpworks_workbench.sql.dialect import Dialect
from stumpworks_workbench.sql.splits import Splits
from stumpworks_workbench.sql.trees import tree_case

# Databases refuse an expression 1,000 deep, so a longer sum is made of several.
_LONGEST_SUM = 600


def ensemble_scores(ensemble: Any, splits: Splits) -> dict[str, str]:
    """Return the SQL of each score by its name, adding the trees in the order of ``predict``."""
    double = splits.dialect.double
    terms = [[double(base)] for base in ensemble.base_score_.tolist()]
    for tree, first_slot in zip(ensemble.trees_, ensemble.tree_slots_, strict=True):
        root = Node(tree, ensemble.schema_, MODEL_TYPE_REG, tree.value[:, 0].tolist())
        case = tree_case(root, splits, "    ")
        for slot, values in enumerate(tree.value.T.tolist(), first_slot):
            terms[slot].append(case.filled({leaf: double(values[leaf]) for leaf in case.leaves}))
    return {f"stumpworks_score_{slot}": _sum(each) for slot, each in enumerate(terms)}


def ensemble_answers(model: Any, scores: list[str], dialect: Dialect) -> dict[str, str]:
    """Return the SQL of the prediction, and of the interval or set of a calibrated model."""
    ensemble, classes = estimator_of(model), classes_of(model)
    if ensemble.link_ not in ("identity", "mean", "logistic", "softmax"):
        raise ValueError(f"The link {ensemble.link_!r} has no SQL form.")
    count = dialect.double(float(len(ensemble.trees_)))
    values = [f"{score} / {count}" for score in scores] if ensemble.link_ == "mean" else scores
    if classes is None:
        if len(values) > 1:
            if is_calibrated(model):
                raise ValueError("Intervals for several targets have no SQL form.")
            return {f"prediction_{k}": value for k, value in enumerate(values, 1)}
        interval = _interval(model, values[0], dialect) if is_calibrated(model) else {}
        return {"prediction": values[0], **interval}
    labels = list(map(dialect.literal, classes))
    if ensemble.link_ == "logistic":
        winner = f"CASE WHEN {scores[0]} > 0 THEN {labels[1]} ELSE {labels[0]} END"
        share = f"1 / (1 + EXP({dialect.call('LEAST', [f'-{scores[0]}', '700'])}))"
        values = [f"(1 - {share})", share]
    else:
        top = dialect.call("GREATEST", scores)
        choices = (
            f"WHEN {score} THEN {label}" for score, label in zip(scores, labels, strict=True)
        )
        winner = f"CASE {top} {' '.join(choices)} END"
        if ensemble.link_ == "softmax":
            powers = [f"EXP({dialect.call('GREATEST', [f'{s} - {top}', '-700'])})" for s in scores]
            values = [f"{power} / ({' + '.join(powers)})" for power in powers]
    if not is_calibrated(model):
        return {"prediction": winner}
    return {"prediction": winner, "set": _set(model, values, winner, dialect)}


def _sum(terms: list[str]) -> str:
    runs = [terms[start : start + _LONGEST_SUM] for start in range(0, len(terms), _LONGEST_SUM)]
    return " + ".join("(" + " + ".join(run) + ")" for run in runs)


def _interval(model: Any, prediction: str, dialect: Dialect) -> dict[str, str]:
    ends = {}
    for name, offset in zip(("lower", "upper"), model.marginal_offsets(), strict=True):
        ends[name] = f"{prediction} + {dialect.double(float(offset))}"
        for function, bound in zip(("GREATEST", "LEAST"), model.bounds or (), strict=False):
            if bound is not None:
                ends[name] = dialect.call(function, [ends[name], dialect.double(float(bound))])
    return ends


def _set(model: Any, shares: list[str], winner: str, dialect: Dialect) -> str:
    """Join the members' names as ``predict`` writes them, such as {a, b}."""
    members = []
    thresholds = model.marginal_thresholds().tolist()
    for label, share, threshold in zip(model.classes_.tolist(), shares, thresholds, strict=True):
        name = dialect.literal(", " + format_levels([label])[1:-1])
        members.append((f"1 - {share} <= {dialect.double(threshold)}", label, name))
    if model.never_empty:
        none = " AND ".join(f"NOT ({test})" for test, _, _ in members)
        members = [
            (f"{test} OR ({none} AND {winner} = {dialect.literal(label)})", label, name)
            for test, label, name in members
        ]
    joined = "\n    || ".join(
        f"CASE WHEN {test} THEN {name} ELSE '' END" for test, _, name in members
    )
    return f"'{{' || SUBSTR({joined}, 3) || '}}'"
