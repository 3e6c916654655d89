"""The ``base_stumps`` parameter, turned into the candidates for each node."""

from collections.abc import Collection, Hashable
from numbers import Real
from typing import Any

from stumpworks.base.calling import call_with
from stumpworks.base.stump import BaseStump
from stumpworks.components.matrix import MatrixTransformer
from stumpworks.components.splitters import EXACT_SPLITTERS
from stumpworks.components.stump import Stump
from stumpworks.estimators.parameters import check_number
from stumpworks.plugins.registry import find_registered
from stumpworks.tree.training import CandidateStump

# None stands for `axis`, which the engine runs without an object.
Weighted = list[tuple[float, BaseStump | None]]


def read_stumps(base_stumps: Any, task: str, criterion: str) -> Weighted:
    """Resolve names, instances and (weight, stump) pairs."""
    if base_stumps is None:
        return [(1.0, None)]
    is_list = isinstance(base_stumps, list | tuple) and not _is_pair(base_stumps)
    stumps: Weighted = []
    for item in base_stumps if is_list else [base_stumps]:
        weight, given = item if _is_pair(item) else (1.0, item)
        stump = given
        if isinstance(given, str):
            stump = call_with(find_registered("stump", given).load(), task=task)
        if not isinstance(stump, BaseStump):
            raise TypeError(
                "base_stumps takes names and stump instances, such as Stump(transformer), alone "
                f"or in (weight, stump) pairs; got {given!r}."
            )
        if stump.task not in (None, task):
            raise ValueError(f"The stump {given!r} serves {stump.task}, not {task}.")
        if check_number("The weight of a stump", weight, 0):
            stumps.append((weight, None if _is_axis(stump, task, criterion) else stump))
    if not stumps:
        raise ValueError("base_stumps holds no stump with a weight above zero.")
    _check_exclusive([stump for _, stump in stumps])
    return stumps


def supported_types(stump: BaseStump | None) -> tuple[str, ...]:
    """Return the data types that a stump accepts."""
    return (MatrixTransformer if stump is None else stump).supported_data_types


def make_candidates(stumps: Weighted, data_types: Collection[str]) -> list[CandidateStump]:
    """List each stump once for each input that it supports. No stump or input may go unused."""
    candidates, unused = [], set(data_types)
    caches: dict[Hashable, dict[Any, Any]] = {}
    for weight, stump in stumps:
        usable = [name for name in data_types if name in supported_types(stump)]
        if not usable:
            raise ValueError(
                f"The stump {'axis' if stump is None else stump!r} takes "
                f"{' or '.join(supported_types(stump))} data, but was given "
                f"{' and '.join(data_types)} data."
            )
        unused -= set(usable)
        if stump is None:
            candidates.append(CandidateStump(weight=weight))
            continue
        for name in usable:
            cache = caches.setdefault((stump.cache_namespace(), name), {})
            candidates.append(CandidateStump(stump, name, weight / len(usable), cache))
    if unused:
        raise ValueError(f"No stump in base_stumps takes the {' or '.join(sorted(unused))} data.")
    return candidates


def _check_exclusive(stumps: list[BaseStump | None]) -> None:
    splitters = [stump._make_splitter() if isinstance(stump, Stump) else None for stump in stumps]
    exclusive = next((each for each in splitters if each is not None and each.exclusive), None)
    if exclusive is not None and len({Stump(None, s).cache_namespace() for s in splitters}) > 1:
        raise ValueError(
            f"{exclusive!r} cannot be combined with other splitters. "
            "Give every stump in base_stumps this same splitter: Stump(transformer, splitter)."
        )


def _is_pair(item: Any) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[0], Real)


def _is_axis(stump: BaseStump, task: str, criterion: str) -> bool:
    if type(stump) is not Stump or type(stump._make_transformer()) is not MatrixTransformer:
        return False
    splitter: Any = stump._make_splitter()
    return splitter is None or (
        type(splitter) is EXACT_SPLITTERS[task]
        and splitter.criterion in (None, criterion)
        and splitter.min_samples_leaf == 1
    )
