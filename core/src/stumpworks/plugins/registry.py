"""Look-up of registered components by name or by class."""

import os
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from stumpworks.errors import PluginError
from stumpworks.plugins.discovery import ONLY_VARIABLE, discover
from stumpworks.plugins.records import Plugin, Registration


@cache
def _installed() -> tuple[Plugin, ...]:
    return tuple(discover())


def list_plugins(*, strict: bool = False, refresh: bool = False) -> list[Plugin]:
    """List the installed plugins, broken ones included, without importing their numerics.

    Parameters
    ----------
    strict : bool
        Raise a `PluginError` if any plugin is broken.
    refresh : bool
        Scan the entry points again. Otherwise a process scans them once.
    """
    if refresh:
        _installed.cache_clear()
    if strict:
        _raise_if_broken(_installed(), "Not every plugin works.")
    return list(_installed())


def find_plugin(name: str) -> Plugin:
    """Find an installed plugin, broken or not, by the name of its entry point."""
    matches = [plugin for plugin in _installed() if plugin.name == name]
    if len(matches) == 1:
        return matches[0]
    if matches:
        rivals = " and ".join(plugin.distribution for plugin in matches)
        raise PluginError(f"The plugin name {name!r} is used by {rivals}. Uninstall one.")
    names = ", ".join(plugin.name for plugin in _installed())
    raise PluginError(f"There is no plugin named {name!r}. Installed: {names}.{_limit()}")


def list_registered(kind: str) -> list[Registration]:
    """List what working plugins register of one kind, such as ``"stump"`` or ``"scorer"``."""
    return [each for plugin in _installed() for each in plugin.registrations if each.kind == kind]


def find_registered(kind: str, name: str, data_type: str | None = None) -> Registration:
    """Find a registration by its id, ``plugin:name``, or by its short name while that is unique.

    A format is also found by an extension, such as ``".csv"``. With ``data_type``, only what
    accepts that type is searched.

    Raises
    ------
    PluginError
        If the name is unknown or ambiguous. A broken plugin that may provide it is the cause.
    """
    known = [each for each in list_registered(kind) if data_type in (None, *each.offer.data_types)]
    matches = [each for each in known if name in (each.id, each.offer.name, *each.offer.extensions)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        rivals = " and ".join(f"{each.id} (from {each.distribution})" for each in matches)
        advice = "Use the full id" if len({m.id for m in matches}) > 1 else "Uninstall one"
        raise PluginError(f"The {kind} name {name!r} is ambiguous: {rivals}. {advice}.")
    choices = ", ".join(sorted({each.offer.name for each in known})) or "none"
    message = f"There is no {kind} named {name!r}. Installed: {choices}.{_limit()}"
    provider = name.rpartition(":")[0]
    _raise_if_broken([each for each in _installed() if provider in ("", each.name)], message)
    raise PluginError(message)


def resolve(kind: str, given: Any, base: type, built_in: Mapping[str, Any] | None = None) -> Any:
    """Return a component from a name or an instance. Built-in names need no scan of plugins."""
    component = given
    if isinstance(given, str):
        component = ((built_in or {}).get(given) or find_registered(kind, given).load())()
    if not isinstance(component, base):
        raise TypeError(f"A {kind} is a name or an instance of {base.__name__}; got {given!r}.")
    return component


def registration_of(cls: type, kinds: Iterable[str]) -> Registration | None:
    """Find the registration of exactly this class, importing no other."""
    for kind in kinds:
        for each in list_registered(kind):
            if each.offer.target.endswith(f":{cls.__qualname__}") and each.load() is cls:
                return each
    return None


def _limit() -> str:
    only = os.environ.get(ONLY_VARIABLE)
    return "" if only is None else f" {ONLY_VARIABLE}={only!r} limits which plugins load."


def _raise_if_broken(plugins: Iterable[Plugin], message: str) -> None:
    broken = [plugin for plugin in plugins if plugin.error is not None]
    for plugin in broken:
        message += (
            f" The plugin {plugin.name!r} (from {plugin.distribution}) failed to load: "
            f"{type(plugin.error).__name__}: {plugin.error}"
        )
    if broken:
        raise PluginError(message) from broken[0].error
