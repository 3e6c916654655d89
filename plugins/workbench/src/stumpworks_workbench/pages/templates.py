"""Filling a page's template, which escapes all text."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2


class Picture(NamedTuple):
    """An ``<svg>`` element, and how to read it."""

    title: str
    caption: str
    svg: str


def fill_template(name: str, filters: Mapping[str, Callable[..., str]], /, **fields: Any) -> str:
    """Return a page, given its template's path in this package and its own filters."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("stumpworks_workbench", ""),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(filters, percent="{:.1%}".format, count="{:,}".format)
    style = (files(__package__) / "page.css").read_text("utf-8")
    return environment.get_template(name).render(fields, style=style)
