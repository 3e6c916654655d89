"""``stumpworks new-plugin``.

A kind is a folder of ``templates``, written out together with ``_common``. Its ``kind.toml`` holds
the README's ``introduction`` and, under ``requires``, any plugins that the package needs.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from string import Template

import click

from stumpworks.commands.wheel import write_wheel
from stumpworks.io.cleanup import cleaning_up, scratch_folder
from stumpworks.plugins.discovery import CORE, ONLY_VARIABLE
from stumpworks.plugins.registry import find_plugin, list_plugins, list_registered

_TEMPLATES = Path(__file__).with_name("templates")
_COMPILED = shutil.ignore_patterns("__pycache__")
KINDS = sorted(path.parent.name for path in _TEMPLATES.glob("*/kind.toml"))


@click.command()
@click.argument("name")
@click.option(
    "--kind",
    type=click.Choice([*KINDS, "transformer"]),
    default="stump",
    show_default=True,
    help="The component. A stump and a transformer come together.",
)
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="The folder. By default, NAME."
)
def new_plugin(name: str, kind: str, output: Path | None) -> None:
    """Write a package with a working component called NAME, its tests and a reference case."""
    kind = "stump" if kind == "transformer" else kind
    folder, fields = output or Path(name), _names(name, kind)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} exists and is not an empty folder. Choose another with -o.")
    settings = tomllib.loads((_TEMPLATES / kind / "kind.toml").read_text(encoding="utf-8"))
    required = settings.get("requires", [])
    fields["introduction"] = Template(settings["introduction"]).substitute(fields)
    # Drafted elsewhere, so that a failure leaves nothing behind.
    with scratch_folder() as scratch:
        draft = scratch / "draft"
        fields |= _vendor(draft, required)
        for templates in _TEMPLATES / "_common", _TEMPLATES / kind:
            _render(templates, draft, fields)
        if not any(draft.rglob("references")):  # A reader's are among its templates.
            click.echo("Fitting the reference case...", err=True)
            _write_references(draft, fields, required)
        _copy(draft, folder)
    click.echo(f'Wrote {folder}. In that folder, run: pip install -e ".[test]" && pytest')


def _names(given: str, kind: str) -> dict[str, str]:
    name = re.sub(r"^stumpworks[-_]", "", given)
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise ValueError(
            f"A name is lower-case letters and digits, joined by '-' or '_'; got {given!r}."
        )
    distribution = f"stumpworks-{name}".replace("_", "-")
    owners = {each.offer.name: each for each in list_registered(kind.replace("-", "_"))}
    taken = [p for p in list_plugins() if name == p.name or distribution == p.distribution]
    if owner := owners.get(name) or next(iter(taken), None):
        raise ValueError(f"The name {name!r} is already used by {owner.distribution}.")
    return {"name": name, "distribution": distribution, "package": distribution.replace("-", "_")}


def _vendor(draft: Path, required: list[str]) -> dict[str, str]:
    """Pack core and the required plugins as wheels, and return the fields that name them."""
    plugins = [find_plugin(name) for name in (CORE, *required)]
    wheels = {
        each.distribution: f"vendor/{write_wheel(each.distribution, draft / 'vendor')}"
        for each in plugins
    }
    core, *further = wheels.values()
    return {
        "wheel": core,
        "wheels": " ".join(wheels.values()),
        "further": "".join(f'"{path}", ' for path in further),
        "dependencies": ", ".join(f'"{each.distribution}~={each.version}"' for each in plugins),
        "sources": "\n".join(f'{name} = {{ path = "{path}" }}' for name, path in wheels.items()),
    }


def _render(templates: Path, draft: Path, fields: dict[str, str]) -> None:
    for source in templates.rglob("*.tmpl"):
        relative = source.relative_to(templates).with_suffix("").as_posix()
        target = draft / relative.replace("package", fields["package"])
        target.parent.mkdir(parents=True, exist_ok=True)
        text = Template(source.read_text(encoding="utf-8")).substitute(fields)
        target.write_text(text, encoding="utf-8")


def _copy(draft: Path, folder: Path) -> None:
    """Copy all of the draft or, if that is cut short, none of it."""
    written = [folder / each.name for each in draft.iterdir()] if folder.exists() else [folder]

    def undo() -> None:
        for path in filter(Path.exists, written):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    with cleaning_up(undo):
        shutil.copytree(draft, folder, ignore=_COMPILED, dirs_exist_ok=True)
        written.clear()


def _write_references(draft: Path, fields: dict[str, str], required: list[str]) -> None:
    """Run ``stumpworks references`` in a process to which the draft looks installed."""
    name, package = fields["name"], fields["package"]
    metadata = draft.parent / f"{package}-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: {fields['distribution']}\nVersion: 0\n")
    (metadata / "entry_points.txt").write_text(f"[stumpworks]\n{name} = {package}.plugin\n")
    path = os.pathsep.join([str(draft / "src"), str(draft.parent), *sys.path])
    process = subprocess.Popen(
        [sys.executable, "-m", "stumpworks", "references", "--plugin", name],
        env=os.environ | {"PYTHONPATH": path, ONLY_VARIABLE: ",".join([name, *required])},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    with process, cleaning_up(process.kill):
        output, _ = process.communicate()
    if process.returncode:
        raise click.ClickException(f"The reference case failed:\n{output}")
