"""Which checks a component or a plugin gets, and the ways to run them."""

from collections.abc import Callable, Iterable, Iterator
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
from stumpworks.testing.cases import ReferenceCase, sample_case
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
    >>> @parametrize_with_checks("my-plugin")  # doctest: +SKIP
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
    if each.kind == "scorer":
        scorer = each.make()
        data = offered_data(each.offer, scorer.task) if each.offer.data else ()
        yield from _component_checks(subject, scorer, *data)
    elif each.kind == "task":
        task = each.make()
        data = offered_data(each.offer, task.name if each.offer.data else _sample_task(task))
        yield from _checks(subject, tasks.CHECKS, tasks.task_case(task, *data))
    elif each.kind == "leaf_model":
        for name in each.offer.tasks:
            case = leaf_models.leaf_case(each.make(), name, *offered_data(each.offer, name))
            yield from _checks(f"{subject}/{name}", leaf_models.CHECKS, case)
    elif each.kind in formats.CHECKS:
        yield from _checks(subject, formats.CHECKS[each.kind], each)
    elif each.kind == "search":
        for task, data_type in product(each.offer.tasks, each.offer.data_types):
            if data := _data_for(each.offer, task, data_type, references):
                yield from _search_checks(subject, each.make(), task, data_type, *data)
    elif each.kind in ("transformer", "splitter", "stump"):
        for task in each.offer.tasks:
            stump = _as_stump(each.make(task=task))
            for data_type in each.offer.data_types:
                if data := _data_for(each.offer, task, data_type, references):
                    yield from _stump_checks(subject, stumps.Trial(stump, task, data_type, *data))


def _case_checks(subject: str, reference: Reference) -> Iterator[Check]:
    yield from _checks(subject, models.CHECKS, reference.case)


def _data_for(
    offer: Offer, task: str, data_type: str, references: list[Reference]
) -> tuple[Any, Any] | None:
    """Take the offer's data or a sample; for a plugin's own data type, that of a case."""
    if offer.data or data_type in MAKERS:
        X, y = offered_data(offer, task, data_type)
        return X, np.asarray(y)
    cases = [each.case for each in references if data_type in getattr(each.case.X, "parts", ())]
    if not cases:
        raise CheckFailedError(
            f"The kit has no {data_type!r} data. Give the offer `data`, or offer a reference case "
            f"whose X is Modalities({data_type}=...)."
        )
    suitable = [case for case in cases if _task_of(case.y) == task]
    return (suitable[0].X.parts[data_type], np.asarray(suitable[0].y)) if suitable else None


def _component_checks(
    name: str, component: Any, X: Any = None, y: Any = None, side_data: Any = None
) -> Iterator[Check]:
    if isinstance(component, BaseScorer):
        yield from _checks(name, scorers.CHECKS[component.task], scorers.Scoring(component, X, y))
    elif isinstance(component, BaseTask):
        X, y = sample_data(_sample_task(component)) if X is None else (X, y)
        yield from _checks(name, tasks.CHECKS, tasks.task_case(component, X, y, side_data))
    elif isinstance(component, BaseLeafModel):
        for task in component.tasks if X is None else [_task_of(y)]:
            case = leaf_models.leaf_case(
                component, task, *(sample_data(task) if X is None else (X, y))
            )
            yield from _checks(f"{name}/{task}", leaf_models.CHECKS, case)
    elif isinstance(component, BaseSearch):
        for task in TASKS if X is None else [_task_of(y)]:
            data = sample_data(task) if X is None else (X, y)
            yield from _search_checks(name, component, task, DATA_TYPE_TABULAR, *data)
    elif isinstance(component, ReferenceCase):
        yield from _checks(name, models.CHECKS, component)
    elif isinstance(component, SaveableModel):
        case = sample_case(component) if X is None else ReferenceCase(component, X, y)
        yield from _checks(name, models.CHECKS, case)
    elif X is not None:
        stump = _as_stump(component)
        task, data_type = stump.task or _task_of(y), stump.supported_data_types[0]
        yield from _stump_checks(name, stumps.Trial(stump, task, data_type, X, np.asarray(y)))
    else:
        stump = _as_stump(component)
        is_splitter = isinstance(component, BaseSplitter)
        for task in TASKS if stump.task is None else [stump.task]:
            for data_type in [DATA_TYPE_TABULAR] if is_splitter else stump.supported_data_types:
                data = sample_data(task, data_type)
                yield from _stump_checks(name, stumps.Trial(stump, task, data_type, *data))


def _search_checks(
    name: str, search: BaseSearch, task: str, data_type: str, X: Any, y: Any
) -> Iterator[Check]:
    trial = searches.SearchTrial(search, task, data_type, X, np.asarray(y))
    subject = f"{name}/{task}/{data_type}"
    yield from _checks(subject, searches.CHECKS, trial)
    yield from _checks(subject, models.CHECKS, trial.case())


def _stump_checks(name: str, trial: stumps.Trial) -> Iterator[Check]:
    subject = f"{name}/{trial.task}/{trial.data_type}"
    yield from _checks(subject, stumps.CHECKS + features.CHECKS, trial)
    yield from _checks(subject, models.CHECKS, trial.case)


def _as_stump(component: Any) -> BaseStump:
    if isinstance(component, BaseTransformer):
        return Stump(component)
    if isinstance(component, BaseSplitter):
        return Stump(splitter=component)
    if isinstance(component, BaseStump):
        return component
    raise TypeError(
        "The kit checks an instance of a transformer, splitter, stump, scorer or model; "
        f"got {component!r}."
    )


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
