"""A tree in Graphviz's DOT language."""

from typing import Any

from matplotlib.colors import to_hex, to_rgb

from stumpworks import BaseStump, Rule
from stumpworks.toolkit import Node, format_condition
from stumpworks_workbench.modelling.parts import classes_of, is_calibrated, path_of, tree_of
from stumpworks_workbench.pictures import style
from stumpworks_workbench.pictures.labels import format_outcome, format_promise

# Graphviz reads backslash codes and HTML entities even inside quotes.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;", "\n": "\\n", "\r": "", "\0": ""})


def export_graphviz(model: Any, row: Any = None) -> str:
    """Write a tree as DOT text. Making it needs no Graphviz.

    A stump that overrides ``get_graphviz_rule`` words its own node with ``"textual_rule"``, and
    may give further attributes of the node, such as an image, as ``"graphviz_rule"``.

    Parameters
    ----------
    model : fitted tree, calibrated or not
        A calibrated tree shows each leaf's interval or set.
    row : one row, in any form that ``predict`` takes, optional
        Its path is highlighted.
    """
    tree, has_classes = tree_of(model), classes_of(model) is not None
    path = set() if row is None else set(path_of(tree, row))
    rules = {rule.leaf: rule for rule in model.list_rules()} if is_calibrated(model) else {}
    marked = {"color": style.HIGHLIGHT, "penwidth": 2.5}
    lines = [
        f'node [shape=box, style="rounded,filled", fillcolor="{style.FAINT}", fontname=Helvetica]',
        "edge [fontname=Helvetica]",
    ]
    for node in tree.root.walk():
        own = _leaf(node, rules.get(node.index), has_classes) if node.is_leaf else _split(node)
        lines.append(f"{node.index} {_attributes(own | (marked if node.index in path else {}))}")
        for child, answer in zip(node.children, ("yes", "no"), strict=False):
            edge = {"label": answer} | (marked if child.index in path else {})
            lines.append(f"{node.index} -> {child.index} {_attributes(edge)}")
    return "digraph tree {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _split(node: Node) -> dict[str, Any]:
    stump = node.tree.stumps[node.index].stump if node.index in node.tree.stumps else None
    if stump is None or type(stump).get_graphviz_rule is BaseStump.get_graphviz_rule:
        return {"label": format_condition(node.conditions[0])}
    rule = stump.get_graphviz_rule()
    return {"label": rule["textual_rule"], **rule.get("graphviz_rule", {})}


def _leaf(node: Node, rule: Rule | None, has_classes: bool) -> dict[str, Any]:
    lines = [
        format_outcome(rule or node),
        f"{node.n_samples:,} rows",
        format_promise(rule) if rule else "",
    ]
    label = "\n".join(filter(None, lines))
    if not has_classes:
        return {"label": label, "fillcolor": "white"}
    share = max(node.value)
    red, green, blue = (
        1 - 0.5 * share * (1 - c) for c in to_rgb(style.colour(node.value.index(share)))
    )
    return {"label": label, "fillcolor": to_hex((red, green, blue))}


def _attributes(attributes: dict[str, Any]) -> str:
    return "[" + ", ".join(f"{_name(k)}={_quoted(v)}" for k, v in attributes.items()) + "]"


def _name(name: str) -> str:
    return name if name.isidentifier() else _quoted(name)


def _quoted(value: Any) -> str:
    return f'"{str(value).translate(_ESCAPES)}"'
