"""Which checks a component or a plugin gets, and the ways to run them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from stumpworks.base.leaf_model import BaseLeafModel
from stumpworks.base.scorer import BaseScorer
from stumpworks.base.search import BaseSearch
from stumpworks.base.splitter import BaseSplitter
from stumpworks.base.stump import BaseStump
from stumpworks.base.task import BaseTask
from stumpworks.base.transformer import BaseTransformer
from stumpworks.components.stump import Stump
from stumpworks.constants import DATA_TYPE_TABULAR, MODEL_TYPE_CLF, MODEL_TYPE_REG
from stumpworks.io.model import SaveableModel
from stumpworks.plugins.discovery import CORE
from stumpworks.plugins.optional import import_optional
from stumpworks.plugins.records import Offer, Plugin, Registration
from stumpworks.plugins.registry import find_plugin
from stumpworks.testing.cases import ReferenceCase, sample_case, tree_for
from stumpworks.testing.check import Check, CheckFailedError, require, run_checks
from stumpworks.testing.kit import (
    features,
    formats,
    leaf_models,
    models,
    offers,
    scorers,
    searches,
    stumps,
    tasks,
)
from stumpworks.testing.reference import checks as reference_checks
from stumpworks.testing.reference.checks import Reference, references_of
from stumpworks.testing.samples import MAKERS, offered_data, sample_data

TASKS = (MODEL_TYPE_CLF, MODEL_TYPE_REG)
_SMALL_TREE = {"max_depth": 2, "min_samples_leaf": 8}


def check_component(component: Any, X: Any = None, y: Any = None, **side_data: Any) -> None:
    """Run the conformance kit on one component, which need not be registered.

    Parameters
    ----------
    component : object
        An unfitted component of any kind, a model, or a `ReferenceCase`.
    X, y : array-like, optional
        A few dozen rows to use in place of `sample_data`. ``X`` is of the component's first data
        type. If it serves both tasks, floats in ``y`` mean regression.
    **side_data
        For a task, its side data.

    Raises
    ------
    CheckFailedError
        With every check that failed, and what to change.
    """
    run_checks(_component_checks(type(component).__name__, component, X, y, side_data))


def check_plugin(plugin: str | Plugin) -> None:
    """Run the conformance kit on all that a plugin registers, and check its reference files.

    Parameters
    ----------
    plugin : str or Plugin
        The name of its entry point, or its record from `list_plugins`.

    Raises
    ------
    CheckFailedError
        With every check that failed, and what to change.
    """
    run_checks(list_checks(plugin))


def list_checks(subject: Any) -> list[Check]:
    """List the checks of a plugin, given as to `check_plugin`, or of a component."""
    if isinstance(subject, str | Plugin):
        return list(_plugin_checks(find_plugin(subject) if isinstance(subject, str) else subject))
    return list(_component_checks(type(subject).__name__, subject))


def parametrize_with_checks(*subjects: Any) -> Callable[..., Any]:
    """Make a pytest test run once for each check of some plugins or components.

    Examples
    --------
    >>> from stumpworks import MatrixTransformer
    >>> @parametrize_with_checks(MatrixTransformer())
    ... def test_conformance(check):
    ...     check()
    """
    checks = [check for subject in subjects for check in list_checks(subject)]
    return import_optional("pytest").mark.parametrize("check", checks, ids=str)


def _plugin_checks(plugin: Plugin) -> Iterator[Check]:
    yield from _checks(plugin.name, [offers.check_loads], plugin)
    if plugin.error is not None:
        return
    references = references_of(plugin)
    for each in plugin.registrations:
        if each.kind != "reference_case":
            subject = f"{each.kind}/{each.id}"
            yield from _checks(subject, [offers.check_offer], each)
            yield from _guarded(subject, _offer_checks(subject, each, references))
    for reference in references:
        subject = f"case/{reference.registration.id}"
        yield from _checks(subject, reference_checks.CASE_CHECKS, reference)
        yield from _guarded(subject, _case_checks(subject, reference))
    # Core's own cases are not shipped with it.
    if references or plugin.name != CORE:
        yield from _checks(plugin.name, reference_checks.PLUGIN_CHECKS, plugin)


def _offer_checks(subject: str, each: Registration, references: list[Reference]) -> Iterator[Check]:
    """Yield the checks of a registered component. Models are checked through their cases."""
    offer = each.offer
    if each.kind in formats.CHECKS:
        yield from _checks(subject, formats.CHECKS[each.kind], each)
    elif each.kind in ("scorer", "task"):
        component = each.make()
        task = component.task if each.kind == "scorer" else component.name
        yield from _component_checks(
            subject, component, *offered_data(offer, task) if offer.data else ()
        )
    elif each.kind in ("transformer", "splitter", "stump", "search", "leaf_model"):
        data_types = [DATA_TYPE_TABULAR] if each.kind == "leaf_model" else offer.data_types
        for task, data_type in product(offer.tasks, data_types):
            if data := _data_for(offer, task, data_type, references):
                yield from _tree_checks(subject, each.make(task=task), task, data_type, *data)


def _case_checks(subject: str, reference: Reference) -> Iterator[Check]:
    yield from _checks(subject, models.CHECKS, reference.case)


def _data_for(
    offer: Offer, task: str, data_type: str, references: list[Reference]
) -> tuple[Any, ...] | None:
    """Take the offer's data or a sample; for a plugin's own data type, that of a case."""
    if offer.data or data_type in MAKERS:
        return offered_data(offer, task, data_type)
    cases = [each.case for each in references if data_type in getattr(each.case.X, "parts", ())]
    if not cases:
        raise CheckFailedError(
            f"The kit has no {data_type!r} data. Give the offer `data`, or offer a reference case "
            f"whose X is Modalities({data_type}=...)."
        )
    suitable = [case for case in cases if _task_of(case.y) == task]
    return (suitable[0].X.parts[data_type], suitable[0].y) if suitable else None


def _component_checks(
    name: str, component: Any, X: Any = None, y: Any = None, side_data: Any = None
) -> Iterator[Check]:
    if isinstance(component, BaseScorer):
        yield from _checks(name, scorers.CHECKS[component.task], scorers.Scoring(component, X, y))
    elif isinstance(component, BaseTask):
        X, y = sample_data(_sample_task(component)) if X is None else (X, y)
        tree = tree_for(component, **_SMALL_TREE)
        yield from _checks(name, tasks.CHECKS, ReferenceCase(tree, X, y, None, side_data or {}))
    elif isinstance(component, ReferenceCase):
        yield from _checks(name, models.CHECKS, component)
    elif isinstance(component, SaveableModel):
        case = sample_case(component) if X is None else ReferenceCase(component, X, y)
        yield from _checks(name, models.CHECKS, case)
    else:
        served, data_types = _served_by(component)
        if X is not None:
            task = served[0] if len(served) == 1 else _task_of(y)
            yield from _tree_checks(name, component, task, data_types[0], X, y, side_data)
        for problem in product(served, data_types) if X is None else ():
            yield from _tree_checks(name, component, *problem, *sample_data(*problem))


def _served_by(component: Any) -> tuple[Sequence[str], Sequence[str]]:
    """Return the tasks and data types on which to check a part of a tree."""
    if isinstance(component, BaseLeafModel | BaseSearch):
        return getattr(component, "tasks", TASKS), [DATA_TYPE_TABULAR]
    stump = _as_stump(component)
    types = stump.supported_data_types[: 1 if isinstance(component, BaseSplitter) else None]
    return TASKS if stump.task is None else [stump.task], types


def _tree_checks(
    name: str, part: Any, task: str, data_type: str, X: Any, y: Any, side_data: Any = None
) -> list[Check]:
    """List the checks of a leaf model, a search or a kind of split, in a tree for one problem."""
    if isinstance(part, BaseLeafModel):
        tree = tree_for(task, leaf_model=part, **_SMALL_TREE)
        case = ReferenceCase(tree, X, y, None, side_data or {})
        return _checks(f"{name}/{task}", leaf_models.CHECKS, case)
    subject, problem = f"{name}/{task}/{data_type}", (task, data_type, X, np.asarray(y))
    if isinstance(part, BaseSearch):
        search = searches.SearchTrial(part, *problem)
        own, case = _checks(subject, searches.CHECKS, search), search.case()
    else:
        trial = stumps.Trial(_as_stump(part), *problem)
        own, case = _checks(subject, stumps.CHECKS + features.CHECKS, trial), trial.case
    return own + _checks(subject, models.CHECKS, case)


def _as_stump(component: Any) -> BaseStump:
    if isinstance(component, BaseTransformer):
        return Stump(component)
    if isinstance(component, BaseSplitter):
        return Stump(splitter=component)
    if isinstance(component, BaseStump):
        return component
    raise TypeError(f"The kit checks an instance of a component or of a model; got {component!r}.")


def _sample_task(task: BaseTask) -> str:
    require(not task.side_data, "The kit has no side data. Give the offer `data`, or pass some.")
    return MODEL_TYPE_CLF if task.name == MODEL_TYPE_CLF else MODEL_TYPE_REG


def _task_of(y: Any) -> str:
    return MODEL_TYPE_REG if np.asarray(y).dtype.kind == "f" else MODEL_TYPE_CLF


def _checks(subject: str, functions: Iterable[Callable[[Any], None]], argument: Any) -> list[Check]:
    return [Check.of(subject, function, argument) for function in functions]


def _guarded(subject: str, checks: Iterator[Check]) -> list[Check]:
    """List the checks or, if the subject cannot even be made, one check that says why."""
    try:
        return list(checks)
    except Exception as error:
        return _checks(subject, [offers.check_can_be_made], error)
