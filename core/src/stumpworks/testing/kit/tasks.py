"""Checks of a task, on a small tree and the data that its offer supplies."""

from dataclasses import replace

import numpy as np

from stumpworks.base.target import Limits
from stumpworks.data.rows import count_rows, take_rows
from stumpworks.engine.task_search import TaskScorer
from stumpworks.testing.cases import ReferenceCase, tree_for
from stumpworks.testing.check import require
from stumpworks.testing.kit import models


def check_splits(case: ReferenceCase) -> None:
    """Check that the tree splits, and that its leaves are worded as text."""
    rules = case.fit_model().list_rules()
    require(len(rules) > 1, "No split has a positive score. Check score, or offer clearer data.")
    require(all(isinstance(rule.description, str) for rule in rules), "describe must return text.")


def check_score(case: ReferenceCase) -> None:
    """Check the scores of random splits: alone or together, from either side, and their scale."""
    target = case.model.read_training(case.X, case.y, **case.fit_params).target
    if target.is_builtin:
        return
    scorer = TaskScorer(target, Limits())
    left = (np.random.default_rng(0).random((300, len(target.y))) < 0.5) @ scorer.rows
    scores = scorer.scores(left)
    require(
        np.allclose([scorer.scores(each[None])[0] for each in left[:8]], scores[:8]),
        "A split's score depends on the other splits. Sum along axis=1 only.",
    )
    require(
        np.allclose(scorer.scores(scorer.total - left), scores),
        "The score changes when the sides are swapped. Square it, or take the better side's.",
    )
    if freedom := scorer.task.degrees_of_freedom:
        require(
            freedom / 2 < scores.mean() < freedom * 1.5,
            f"Random splits score {scores.mean():.3g} on average, but a chi-squared statistic "
            f"would average {freedom}. Divide by the variance, or set degrees_of_freedom = None.",
        )


def check_weights(case: ReferenceCase) -> None:
    """Check that a whole-number weight is the same as repeating the row, in any order."""
    counts = 1 + np.arange(count_rows(case.X)) % 3
    rows = np.repeat(np.arange(len(counts)), counts)[::-1]
    tree = tree_for(case.model.task, max_depth=1, min_samples_leaf=1, min_weight_fraction_leaf=0.25)
    weighted = replace(case, model=tree, fit_params={**case.fit_params, "sample_weight": counts})
    side_data = {name: take_rows(values, rows) for name, values in case.fit_params.items()}
    X, y = take_rows(case.X, rows), take_rows(case.y, rows)
    first, second = weighted.fit_model(), ReferenceCase(tree, X, y, None, side_data).fit_model()
    require(
        np.allclose(first.predict_value(case.X), second.predict_value(case.X))
        and np.allclose(first.tree_.gains().sum(), second.tree_.gains().sum()),
        "Weighted rows give another tree than repeated ones. Use weight in fit and summarise. In "
        "statistics, use it only for what the node shares: the tree weights each row itself.",
    )


CHECKS = (check_splits, check_score, check_weights, *models.CHECKS)
