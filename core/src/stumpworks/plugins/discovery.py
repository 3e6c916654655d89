"""Loading of entry points, each plugin whole or not at all."""

import difflib
import inspect
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import importlib_metadata
import pluggy

from stumpworks.plugins import builtin, hooks
from stumpworks.plugins.records import Offer, Plugin, Registration

CORE = "core"
ONLY_VARIABLE = "STUMPWORKS_PLUGINS"


def discover() -> list[Plugin]:
    """Load core's own offers and every installed plugin that the environment allows."""
    version = importlib_metadata.version(hooks.PROJECT)
    plugins = [read_plugin(CORE, hooks.PROJECT, version, lambda: builtin)]
    only = os.environ.get(ONLY_VARIABLE)
    allowed = None if only is None else {name.strip() for name in only.split(",")}
    # An editable install can list one entry point twice.
    points = importlib_metadata.entry_points(group=hooks.PROJECT)
    for (name, _), point in sorted({(p.name, p.value): p for p in points}.items()):
        if allowed is None or name in allowed:
            assert point.dist is not None
            plugins.append(read_plugin(name, point.dist.name, point.dist.version, point.load))
    return plugins


def read_plugin(name: str, distribution: str, version: str, load: Callable[[], Any]) -> Plugin:
    """Run a plugin's hooks, and keep either all of their offers or the first error."""
    try:
        registrations = tuple(
            Registration(kind, offer, name, distribution) for kind, offer in _offers(load())
        )
    except (Exception, SystemExit) as error:
        return Plugin(name, distribution, version, error=error)
    return Plugin(name, distribution, version, registrations)


def _offers(module: Any) -> Iterator[tuple[str, Offer]]:
    declared = getattr(module, "STUMPWORKS_API", None)
    if declared != hooks.API_VERSION:
        raise ValueError(
            f"this release needs STUMPWORKS_API = {hooks.API_VERSION} in the plugin's module, "
            f"and found {declared!r}"
        )
    # A manager for each plugin: a failure then has nothing to undo.
    manager = pluggy.PluginManager(hooks.PROJECT)
    manager.add_hookspecs(hooks)
    _check_hooks(manager, module)
    manager.register(module)
    for kind, hook in hooks.HOOKS.items():
        names = set()
        for offers in getattr(manager.hook, hook)():
            if not isinstance(offers, Iterable):
                raise TypeError(f"{hook} must yield its offers, or return a list of them")
            for offer in offers:
                if not isinstance(offer, Offer):
                    raise TypeError(f"{hook} must give Offer records, and gave {offer!r}")
                if offer.name in names:
                    raise ValueError(f"{hook} offers {offer.name!r} twice")
                names.add(offer.name)
                yield kind, offer


def _check_hooks(manager: pluggy.PluginManager, module: Any) -> None:
    """Refuse the mistakes that pluggy lets pass in silence."""
    for name, function in inspect.getmembers(module, inspect.isroutine):
        if (options := manager.parse_hookimpl_opts(module, name)) is None:
            if name.startswith(f"{hooks.PROJECT}_"):
                raise TypeError(f"{name} lacks the @hookimpl decorator")
        elif (hook := options.get("specname") or name) not in hooks.HOOKS.values():
            (nearest,) = difflib.get_close_matches(hook, hooks.HOOKS.values(), n=1, cutoff=0)
            raise TypeError(f"{hook} is not a hook. Did you mean {nearest}?")
        elif arguments := list(inspect.signature(function).parameters):
            raise TypeError(
                f"{name} declares the argument {arguments[0]!r}, but hooks are passed none, "
                "so a default would be used in silence"
            )
