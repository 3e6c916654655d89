"""Kernels under a broken cache, with bounds checks, and on a numba whose private names changed."""

import os
import subprocess
import sys

import pytest

PROGRAM = """
import sys
import numpy as np
exec(sys.argv[1])
from stumpworks.engine.kernels.compiling import helper, kernel
from stumpworks.engine.kernels.numba_internals import on_compile
from stumpworks.engine.kernels.intrinsics import add_to_cell

@helper
def at(values, index):
    return values[index]

@kernel
def read(values, index):
    return at(values, index)

@kernel
def add(cells, index):
    add_to_cell(cells, index, (1.0, 2.0))

values = np.arange(8)[:4]  # So that an unchecked step past the end is harmless.
with on_compile(lambda: print("compiling")):
    print(eval(sys.argv[2]))
"""
# Runs numba's own source for a module, with one name changed throughout.
RENAMING = """
import re
from importlib.machinery import SourceFileLoader
usual = SourceFileLoader.get_code
def get_code(self, name):
    if name not in {modules}:
        return usual(self, name)
    return compile(re.sub(r"\\b{name}\\b", "renamed", self.get_source(name)), self.path, "exec")
SourceFileLoader.get_code = get_code
"""


@pytest.fixture
def run(tmp_path):
    def run(call="read(values, 3)", before="", **variables):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": "0"}
        command = [sys.executable, tmp_path / "program.py", before, call]
        ran = subprocess.run(command, env=env | variables, capture_output=True, text=True)
        return ran.stdout + ran.stderr

    (tmp_path / "program.py").write_text(PROGRAM)
    return run


def test_a_broken_cache_is_compiled_again_and_mended(run, tmp_path):
    assert run() == "compiling\n3\n"
    for pattern, kept in ("*.nbi", 0), ("*.nbc", 100):
        (path,) = tmp_path.rglob(pattern)
        path.write_bytes(path.read_bytes()[:kept])
        assert run() == "compiling\n3\n"
    assert run() == "3\n"


def test_code_that_was_saved_for_other_types_is_not_run(run, tmp_path):
    call = "int(read(values, 3)), float(read(values / 2, 3))"
    assert run(call) == "compiling\n(3, 1.5)\n"
    first, second = sorted(tmp_path.rglob("*.nbc"))
    second.write_bytes(first.read_bytes())
    assert [run(call), run(call)] == ["compiling\n(3, 1.5)\n", "(3, 1.5)\n"]


def test_a_cache_without_room_is_only_a_warning(run, tmp_path):
    pytest.importorskip("resource")
    output = run(before="import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))")
    assert output.startswith("compiling\n3\n")
    assert "cannot be cached: File too large" in output
    assert not list(tmp_path.rglob("*.tmp.*"))
    assert run() == "compiling\n3\n"


@pytest.mark.parametrize("call", ["read(values, 4)", "add(np.zeros(8)[:4], 2)"])
def test_bounds_checks_do_not_reuse_unchecked_code(run, call):
    assert "Error" not in run(call)
    assert "IndexError" in run(call, NUMBA_BOUNDSCHECK="1")


@pytest.mark.parametrize(
    ("name", "modules"),
    [("_cache", ["dispatcher"]), ("_nrt", ["options", "cpu"]), ("_load_overload", ["caching"])],
)
def test_kernels_run_and_are_cached_if_numba_renames_a_private_name(run, name, modules):
    before = RENAMING.format(name=name, modules=[f"numba.core.{each}" for each in modules])
    assert [run(before=before), run(before=before)] == ["compiling\n3\n", "3\n"]


# Permissions would not stop root, so numba's own test for a writable folder is made to fail.
READ_ONLY = """
import tempfile
def refuse(*_, **__):
    raise PermissionError
tempfile.TemporaryFile = refuse
"""


@pytest.mark.parametrize("folder", ["named", "beside the code"])
def test_what_was_compiled_ahead_serves_a_read_only_install(run, folder):
    variables = {} if folder == "named" else {"NUMBA_CACHE_DIR": ""}
    assert run(**variables) == "compiling\n3\n"
    assert run(before=READ_ONLY, **variables) == "3\n"


def test_a_named_processor_lets_another_machine_use_the_cache(run):
    elsewhere = "import llvmlite.binding as llvm; llvm.get_host_cpu_name = lambda: 'generic'"
    portable = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert [run(), run(before=elsewhere)] == ["compiling\n3\n"] * 2
    assert [run(**portable), run(before=elsewhere, **portable)] == ["compiling\n3\n", "3\n"]
