"""``stumpworks new-plugin``."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from string import Template

import click
import importlib_metadata

from stumpworks.commands.wheel import write_wheel
from stumpworks.io.cleanup import cleaning_up, scratch_folder
from stumpworks.plugins.discovery import ONLY_VARIABLE
from stumpworks.plugins.registry import list_plugins, list_registered

_TEMPLATE = Path(__file__).with_name("template")
_COMPILED = shutil.ignore_patterns("__pycache__")


@click.command()
@click.argument("name")
@click.option(
    "-o", "--output", type=click.Path(path_type=Path), help="The folder. By default, NAME."
)
def new_plugin(name: str, output: Path | None) -> None:
    """Write a package with a working stump called NAME, its tests and a reference case."""
    folder, fields = output or Path(name), _fields(name)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ValueError(f"{folder} exists and is not an empty folder. Choose another with -o.")
    # Drafted elsewhere, so that a failure leaves nothing behind.
    with scratch_folder() as scratch:
        draft = scratch / "draft"
        for source in _TEMPLATE.rglob("*.tmpl"):
            relative = source.relative_to(_TEMPLATE).with_suffix("").as_posix()
            target = draft / relative.replace("package", fields["package"])
            target.parent.mkdir(parents=True, exist_ok=True)
            text = Template(source.read_text(encoding="utf-8")).substitute(fields)
            target.write_text(text, encoding="utf-8")
        write_wheel(draft / fields["wheel"])
        click.echo("Fitting the reference case...", err=True)
        _write_references(draft, fields)
        _copy(draft, folder)
    click.echo(f'Wrote {folder}. In that folder, run: pip install -e ".[test]" && pytest')


def _fields(given: str) -> dict[str, str]:
    name = re.sub(r"^stumpworks[-_]", "", given)
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        raise ValueError(
            f"A name is lower-case letters and digits, joined by '-' or '_'; got {given!r}."
        )
    distribution = f"stumpworks-{name}".replace("_", "-")
    owners = {each.offer.name: each for each in list_registered("stump")}
    taken = [p for p in list_plugins() if name == p.name or distribution == p.distribution]
    if owner := owners.get(name) or next(iter(taken), None):
        raise ValueError(f"The name {name!r} is already used by {owner.distribution}.")
    version = importlib_metadata.version("stumpworks")
    return {
        "name": name,
        "distribution": distribution,
        "package": distribution.replace("-", "_"),
        "version": version,
        "wheel": f"vendor/stumpworks-{version}-py3-none-any.whl",
    }


def _copy(draft: Path, folder: Path) -> None:
    """Copy all of the draft or, if that is cut short, none of it."""
    written = [folder / each.name for each in draft.iterdir()] if folder.exists() else [folder]

    def undo() -> None:
        for path in filter(Path.exists, written):
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    with cleaning_up(undo):
        shutil.copytree(draft, folder, ignore=_COMPILED, dirs_exist_ok=True)
        written.clear()


def _write_references(draft: Path, fields: dict[str, str]) -> None:
    """Run ``stumpworks references`` in a process to which the draft looks installed."""
    name, package = fields["name"], fields["package"]
    metadata = draft.parent / f"{package}-0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: {fields['distribution']}\nVersion: 0\n")
    (metadata / "entry_points.txt").write_text(f"[stumpworks]\n{name} = {package}.plugin\n")
    path = os.pathsep.join([str(draft / "src"), str(draft.parent), *sys.path])
    process = subprocess.Popen(
        [sys.executable, "-m", "stumpworks", "references", "--plugin", name],
        env=os.environ | {"PYTHONPATH": path, ONLY_VARIABLE: name},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    with process, cleaning_up(process.kill):
        output, _ = process.communicate()
    if process.returncode:
        raise click.ClickException(f"The reference case failed:\n{output}")
