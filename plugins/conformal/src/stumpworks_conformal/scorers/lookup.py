"""The ``scorer`` parameter, turned into an object."""

import copy
from typing import Any

from stumpworks import BaseScorer
from stumpworks.toolkit import find_registered


def read_scorer(scorer: Any, task: str) -> BaseScorer:
    """Return a private copy of a scorer, given as an instance or by its registered name."""
    found = find_registered("scorer", scorer).load()() if isinstance(scorer, str) else scorer
    if not isinstance(found, BaseScorer):
        raise TypeError(f"scorer must be a registered name or a BaseScorer; got {scorer!r}.")
    if found.task != task:
        raise ValueError(f"The scorer {scorer!r} serves {found.task}, not {task}.")
    return copy.deepcopy(found) if found is scorer else found
