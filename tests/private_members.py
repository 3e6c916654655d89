"""Refuse a plugin's use of a private member of core: ``python -m tests.private_members``."""

import ast
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parents[1]
# The guide to extending documents these, so they are part of the contracts.
DOCUMENTED = {"_state", "_transient", "_make_transformer", "_make_splitter"}


def members(tree: ast.AST) -> set[str]:
    """Return the private names that the classes in some code define."""
    names = set()
    for cls in (node for node in ast.walk(tree) if isinstance(node, ast.ClassDef)):
        names |= {node.name for node in cls.body if isinstance(node, ast.FunctionDef)}
        fields = [
            n for s in cls.body if isinstance(s, ast.Assign | ast.AnnAssign) for n in ast.walk(s)
        ]
        names |= {n.id for n in fields if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        names |= {n.attr for n in attributes(cls) if isinstance(n.ctx, ast.Store)}
    return {name for name in names if name[0] == "_" and name[-1] != "_"} - DOCUMENTED


def attributes(tree: ast.AST) -> list[ast.Attribute]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]


def members_below(folder: Path) -> set[str]:
    return set().union(*(members(ast.parse(path.read_bytes())) for path in folder.rglob("*.py")))


def faults(module: ModuleType, only_in_core: set[str]) -> Iterator[str]:
    """Name each member of core that a module reads, or that one of its subclasses touches."""
    tree = ast.parse(inspect.getsource(module))
    found = {node.attr for node in attributes(tree)} & only_in_core
    for node in (each for each in tree.body if isinstance(each, ast.ClassDef)):
        touched = members(node) | {each.attr for each in attributes(node)}
        for base in getattr(module, node.name).__mro__:
            if base.__module__.startswith("stumpworks."):
                found |= touched & members(ast.parse(inspect.getsource(base)))
    return (f"{module.__name__} uses {name}, a private member of core." for name in sorted(found))


def main() -> str | None:
    in_core, found = members_below(ROOT / "core" / "src"), []
    for package in sorted(ROOT.glob("plugins/*/src/stumpworks_*")):
        only_in_core = in_core - members_below(package)
        for each in pkgutil.walk_packages([str(package)], f"{package.name}."):
            if not each.ispkg:
                found += faults(importlib.import_module(each.name), only_in_core)
    return "\n".join(found) or None


if __name__ == "__main__":
    sys.exit(main())
