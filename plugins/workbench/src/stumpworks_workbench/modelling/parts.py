"""The parts of any model, calibrated or not, that the workbench reads."""

import heapq
from collections.abc import Iterator
from typing import Any

from sklearn.base import is_classifier, is_clusterer
from sklearn.utils.validation import check_is_fitted

from stumpworks import Rule
from stumpworks.toolkit import (
    BaseRuleTree,
    Tree,
    format_levels,
)
from stumpworks_conformal import ConformalClassifier, ConformalRegressor, positive_class


def is_calibrated(model: Any) -> bool:
    """Tell whether a model gives intervals or sets."""
    return isinstance(model, ConformalClassifier | ConformalRegressor)


def estimator_of(model: Any) -> Any:
    """Return the fitted estimator inside a calibrated model, or the model itself.

    A tree or an ensemble that does not predict by its rules is refused.
    """
    check_is_fitted(model)
    estimator = model.estimator_ if is_calibrated(model) else model
    if hasattr(estimator, "follows_rules"):
        estimator.check_follows_rules()
    return estimator


def is_tree(model: Any) -> bool:
    """Tell whether a model is a single tree."""
    return isinstance(estimator_of(model), BaseRuleTree)


def is_written(model: Any) -> bool:
    """Tell whether a model's rules come from a rules file."""
    return hasattr(estimator_of(model), "lines_")


def tree_of(model: Any) -> Any:
    """Return the fitted tree of a model, or raise if it is something else."""
    if not is_tree(model):
        name = type(estimator_of(model)).__name__
        raise ValueError(f"This needs a single stumpworks tree, and the model is a {name}.")
    return estimator_of(model)


def classes_of(model: Any) -> list[Any] | None:
    """Return the labels of a classifier with one target, and None for any other model."""
    classes = getattr(estimator_of(model), "classes_", None)
    return None if classes is None or isinstance(classes, list) else classes.tolist()


def positive_of(model: Any) -> Any:
    """Return a classifier's positive class, or None if it has none or does not know the rarer."""
    if is_calibrated(model):
        return getattr(model, "positive_", None)
    if (classes := classes_of(model)) is None:
        return None
    if is_tree(model):
        return positive_class(classes, model.root.observed or model.root.value)
    # An ensemble keeps no counts of its classes, so only their names can tell.
    guesses = {positive_class(classes, counts) for counts in ((0, 1), (1, 0))}
    return guesses.pop() if len(guesses) == 1 else None


def probability_columns(model: Any) -> dict[str, int]:
    """Return the names of the output's probabilities, and their columns in ``predict_proba``."""
    if not is_classifier(model) or classes_of(model) is None:
        return {}
    classes, positive = model.classes_.tolist(), positive_of(model)
    if positive is not None:
        return {"probability": classes.index(positive)}
    names = [f"probability_{label}" for label in classes]
    if len({name.casefold() for name in names}) < len(names):  # Databases ignore case.
        names = [f"{name}_{k}" for k, name in enumerate(names, 1)]
    return dict(zip(names, range(len(names)), strict=True))


def ranked_importances(model: Any, limit: int) -> list[tuple[str, float]]:
    """Return the name and share of the columns that matter most."""
    estimator = estimator_of(model)
    shares = sorted(enumerate(getattr(estimator, "feature_importances_", ())), key=lambda p: -p[1])
    names = estimator.get_credited_names()
    return [(names[j], share) for j, share in shares[:limit] if share]


def answers_by_rule(model: Any, rules: list[Rule]) -> dict[str, list[Any]] | None:
    """Return each output column's value in each rule, or None if one varies within a rule."""
    if (answers := _predictions_by_rule(model, rules)) is None:
        return None
    answers["leaf"] = [rule.leaf for rule in rules]
    shares = [rule.annotations.get("probability", rule.value) for rule in rules]
    if None in shares:
        return None
    answers |= {name: [p[k] for p in shares] for name, k in probability_columns(model).items()}
    if getattr(model, "decision_", None):
        answers["decision"] = [rule.annotations["decision"] for rule in rules]
    return answers


def _predictions_by_rule(model: Any, rules: list[Rule]) -> dict[str, list[Any]] | None:
    if not rules or rules[0].formula is not None:
        return None
    predictions, calibrated = [rule.prediction for rule in rules], is_calibrated(model)
    if is_clusterer(model):
        return {"prediction": list(map(int, predictions))}
    if isinstance(predictions[0], tuple):
        by_target = enumerate(zip(*predictions, strict=True), 1)
        return None if calibrated else {f"prediction_{k}": list(each) for k, each in by_target}
    answers = {"prediction": predictions}
    if not calibrated:
        return answers
    key = "set" if "set" in rules[0].annotations else "interval"
    values = [rule.annotations[key] for rule in rules]
    if any(value is None for value in values):
        return None
    if key == "set":
        return answers | {"set": [format_levels(labels) for labels in values]}
    return answers | {"lower": [v[0] for v in values], "upper": [v[1] for v in values]}


def splits_by_gain(tree: Tree) -> Iterator[int]:
    """Yield the split nodes in the order in which best-first growth would make them."""
    loss = tree.impurity * tree.weight
    waiting = [] if tree.is_leaf[0] else [(0.0, 0)]
    while waiting:
        _, node = heapq.heappop(waiting)
        yield node
        for child in int(tree.left[node]), int(tree.left[node]) + 1:
            if (left := tree.left[child]) >= 0:
                heapq.heappush(waiting, (loss[left] + loss[left + 1] - loss[child], child))


def path_of(tree: Any, row: Any) -> list[int]:
    """Return the nodes through which the model itself routes one row."""
    paths = tree.decision_path(row)
    if paths.shape[0] != 1:
        raise ValueError(f"Give exactly one row, such as X[:1]; got {paths.shape[0]}.")
    return sorted(paths.indices.tolist())
