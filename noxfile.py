"""Every check of the project, run on built wheels, as users install them.

``nox`` runs the default sessions, ``nox -t matrix`` the other combinations of plugins, Pythons,
dependency versions and installers, and ``nox -l`` lists them all.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import nox
from packaging.requirements import Requirement
from packaging.version import Version

nox.needs_version = ">=2025.10.14"
nox.options.default_venv_backend = "uv|venv"
nox.options.download_python = "never"
nox.options.error_on_missing_interpreters = False

ROOT = Path(__file__).resolve().parent
MEMBERS = [ROOT / "core", *sorted(path.parent for path in ROOT.glob("plugins/*/pyproject.toml"))]
PROJECTS = {path: nox.project.load_toml(path / "pyproject.toml")["project"] for path in MEMBERS}
NAMES = [project["name"] for project in PROJECTS.values()]
GROUPS = nox.project.load_toml(ROOT / "pyproject.toml")["dependency-groups"]
WHEELS = ROOT / ".nox" / "dist"
PYTEST = ("pytest", "-q", "--numprocesses=2", "--dist=loadfile")
QUICK_TESTS = ("tests/reference", "tests/test_combinations.py", "core/tests/data")

# Two test processes already fill two cores.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# uv compiles no bytecode, so without a cache every test's process would compile its imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# uv would otherwise install the workspace's sources in place of the wheels.
os.environ["UV_NO_SOURCES"] = "1"
_shared_env: dict[str, str] = {}


@nox.session(default=False)
def wheels(session: nox.Session) -> None:
    """Build each member's wheel, once for all sessions, in .nox/dist."""
    shutil.rmtree(WHEELS, ignore_errors=True)
    session.install("hatchling")
    for member in MEMBERS:
        with session.chdir(member):
            session.run("hatchling", "build", "-t", "wheel", "-d", str(WHEELS), silent=True)


@nox.session(default=False, requires=["wheels"], reuse_venv=False)
def everything(session: nox.Session) -> None:
    """Install all wheels with the newest dependencies: one environment, so numba compiles once."""
    session.install(*_wheels(extra="[test]"), *GROUPS["dev"])
    _shared_env["PATH"] = os.pathsep.join([session.bin, os.environ["PATH"]])


@nox.session(python=False, requires=["everything"])
def lint(session: nox.Session) -> None:
    """Check style, who may import whom, and that plugins use no private member of core."""
    session.run("ruff", "check", env=_shared_env)
    session.run("ruff", "format", "--check", env=_shared_env)
    session.run("lint-imports", "--no-cache", env=_shared_env)
    session.run("python", "-m", "tests.private_members", env=_shared_env)


@nox.session(python=False, requires=["everything"])
def types(session: nox.Session) -> None:
    """Check the type annotations of all sources."""
    projects = [*MEMBERS, *ROOT.glob("examples/*/")]
    session.run("mypy", *(str(p.relative_to(ROOT) / "src") for p in projects), env=_shared_env)


@nox.session(python=False, requires=["everything"])
def tests(session: nox.Session) -> None:
    """Test everything together. Arguments go to pytest."""
    session.run(*PYTEST, "--ignore=tests/docs", *session.posargs, env=_shared_env)


@nox.session(python=False, requires=["everything"])
def docs(session: nox.Session) -> None:
    """Build the site, and run the Python examples of every page."""
    session.run("mkdocs", "build", "--strict", "--quiet", env=_shared_env)
    session.run(*PYTEST, "--dist=worksteal", "tests/docs", env=_shared_env)


@nox.session(python=False, default=False, requires=["everything"])
def reference(session: nox.Session) -> None:
    """Check only the saved references. They are part of `tests`."""
    session.run(*PYTEST, "tests/reference", *session.posargs, env=_shared_env)


@nox.session(default=False, requires=["wheels"], tags=["matrix"])
@nox.parametrize("member", [nox.param(path, id=path.name) for path in MEMBERS])
def isolated(session: nox.Session, member: Path) -> None:
    """Check core alone, or with one plugin and nothing but its declared dependencies."""
    project = PROJECTS[member]
    session.install(*_wheels([member, *_members_among(project["dependencies"])]))
    (package,) = (path.parent.name for path in member.glob("src/*/__init__.py"))
    session.run("python", "-P", "tests/import_all.py", package)
    plugins = project.get("entry-points", {}).get("stumpworks", ["core"])
    session.run("stumpworks", "plugins", *plugins, "--check")
    if member.name == "core":
        session.run("python", "-m", "tests.reference.generate", "--check")
    if session.posargs:
        helpers = _members_among(project["optional-dependencies"]["test"])
        session.install(*_wheels([member, *helpers], "[test]"))
        session.run("pytest", str(member / "tests"), *session.posargs)


@nox.session(python=["3.11", "3.12", "3.13"], default=False, requires=["wheels"], tags=["matrix"])
def pythons(session: nox.Session) -> None:
    """Run the quick tests, or those given, on each Python that is on the PATH."""
    session.install(*_wheels(extra="[test]"), "pytest-xdist")
    _run_quick_tests(session)


@nox.session(python="3.11", default=False, requires=["wheels"], tags=["matrix"])
def lowest(session: nox.Session) -> None:
    """Run the quick tests, or those given, with each dependency at its declared lower bound."""
    bounds: dict[str, Version] = {}
    for project in PROJECTS.values():
        extras = project.get("optional-dependencies", {}).values()
        for requirement in map(Requirement, sum(extras, project["dependencies"])):
            for specifier in requirement.specifier:
                if specifier.operator == ">=" and requirement.name not in NAMES:
                    bound = Version(specifier.version)
                    bounds[requirement.name] = max(bound, bounds.get(requirement.name, bound))
    pins = [f"{name}=={bound}" for name, bound in bounds.items()]
    session.install(*_wheels(extra="[test]"), "pytest-xdist", *pins)
    _run_quick_tests(session)


@nox.session(venv_backend="venv", default=False, requires=["wheels"], tags=["matrix"])
@nox.parametrize("source", ["wheels", "git"], ids=["wheels", "git"])
@nox.parametrize("installer", ["pip", "uv"], ids=["pip", "uv"])
def install(session: nox.Session, installer: str, source: str) -> None:
    """Install from the wheels or from the last commit's git URL, and run the demo elsewhere."""
    targets = [f"git+{ROOT.as_uri()}"] if source == "git" else _wheels()
    with tempfile.TemporaryDirectory() as elsewhere, session.chdir(elsewhere):
        if installer == "uv":
            session.install("uv")
            command = "python", "-m", "uv", "pip", "install", "--quiet", *targets
            session.run(*command, env={"UV_NO_SOURCES": None})
        else:
            session.install("--no-compile", *targets)
        working = {each["distribution"] for each in _plugins(session) if not each["error"]}
        if absent := set(NAMES) - working:
            session.error(f"These are absent or broken: {absent}")
        session.run("stumpworks", "demo", silent=True)


@nox.session(python=False, default=False, requires=["everything"], tags=["matrix"])
def generated(session: nox.Session) -> None:
    """Write a new plugin, and run its own noxfile. `tests` runs its tests without that."""
    with tempfile.TemporaryDirectory() as elsewhere, session.chdir(elsewhere):
        session.run("stumpworks", "new-plugin", "fresh", env=_shared_env)
        python = "{}.{}".format(*sys.version_info)
        session.run(sys.executable, "-m", "nox", "-f", "fresh/noxfile.py", "--python", python)


@nox.session(default=False, requires=["wheels"], tags=["matrix"])
def spark(session: nox.Session) -> None:
    """Run the SQL tests in a local Spark, which needs Java 17. Arguments go to pytest."""
    session.install(*_wheels(extra="[test]"), *GROUPS["spark"])
    session.run("pytest", "-q", "--spark", "-m", "sql", *session.posargs)


@nox.session(python=False, default=False, requires=["everything"], tags=["matrix"])
def boundscheck(session: nox.Session) -> None:
    """Test every member's kernels with each index checked, or run the tests given."""
    folders = [str(member.relative_to(ROOT) / "tests") for member in MEMBERS]
    # Kernels that were cached without the checks must not be loaded, nor these ones later.
    with tempfile.TemporaryDirectory() as cache:
        env = _shared_env | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": cache}
        session.run(*PYTEST, *(session.posargs or folders), env=env)


@nox.session(default=False, requires=["wheels"])
def compat(session: nox.Session) -> None:
    """Check anyone's plugin against this checkout: nox -s compat -- PATH."""
    if len(session.posargs) != 1:
        session.error("Give the plugin's folder: nox -s compat -- PATH")
    folder = Path(session.invoked_from, session.posargs[0]).resolve()
    session.install(*_wheels(), "pytest", f"{folder}[test]")
    plugins = [each["name"] for each in _plugins(session) if each["distribution"] not in NAMES]
    if not plugins:
        session.error(f"{folder} adds no entry point to the group 'stumpworks'.")
    session.run("stumpworks", "plugins", *plugins, "--check")
    if (folder / "tests").is_dir():
        with session.chdir(folder):
            session.run("pytest", "-q", "tests")


# wildboar needs Python 3.12.
@nox.session(python="3.12", default=False, requires=["wheels"])
def bench(session: nox.Session) -> None:
    """Time every feature beside its peers, or those that match: nox -s bench -- PATTERN."""
    _run_benchmarks(session, "speed")


@nox.session(python="3.12", default=False, requires=["wheels"])
def accuracy(session: nox.Session) -> None:
    """Measure accuracy on a folder of real data: nox -s accuracy -- FOLDER [TOPIC]..."""
    _run_benchmarks(session, "accuracy")


def _run_benchmarks(session: nox.Session, package: str) -> None:
    session.install(*_wheels(extra="[test]"), *GROUPS["bench"])
    threads = {"OMP_NUM_THREADS": None, "OPENBLAS_NUM_THREADS": None}
    session.run("python", "-m", f"benchmarks.{package}", *session.posargs, env=threads)


def _wheels(members: list[Path] = MEMBERS, extra: str = "") -> list[str]:
    """List wheels by path, so that our names are never looked up on an index."""
    names = (PROJECTS[member]["name"].replace("-", "_") for member in members)
    return [f"{next(WHEELS.glob(f'{name}-*.whl'))}{extra}" for name in names]


def _members_among(requirements: list[str]) -> list[Path]:
    names = {Requirement(requirement).name for requirement in requirements}
    return [member for member in MEMBERS if PROJECTS[member]["name"] in names]


def _run_quick_tests(session: nox.Session) -> None:
    session.run(*PYTEST, *(session.posargs or QUICK_TESTS))
    with session.chdir(session.create_tmp()):
        session.run("stumpworks", "demo", silent=True)


def _plugins(session: nox.Session) -> list[dict]:
    return json.loads(session.run("stumpworks", "plugins", "--json", silent=True) or "")
