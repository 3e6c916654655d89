"""What a job has to compile after `stumpworks compile`, and what predicting imports."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from stumpworks.commands.main import main

# Kernels come from the suite's cache. One that `compile` did not call would be missing in an image.
AFTER_COMPILING = """
import gc
from numba.core.dispatcher import Dispatcher
from stumpworks.commands.main import main

def run(command):
    main(command.split(), standalone_mode=False)
    kernels = [each for each in gc.get_objects() if issubclass(type(each), Dispatcher)]
    return {(each.__name__, types) for each in kernels for types in each.signatures}

ahead = run("compile workbench")
assert len(ahead) > 10
for command in [
    "demo",
    "fit data.csv --target churn --drop spend -o churn.json",
    "fit data.csv --target spend --drop churn -o spend.json",
    "predict spend.json data.csv",
]:
    assert not (more := run(command) - ahead), (command, [name for name, _ in more])
"""
PREDICTING = """
import sys
import numpy as np
import sklearn.base  # It imports pandas, where that is installed.
before = set(sys.modules)
from stumpworks import load

model = load(sys.argv[1])
X = np.array([[4500.0, 30, "Zürich"], [900.0, None, "Bern"]], object)
for method in "predict", sys.argv[2]:
    assert len(getattr(model, method)(X)) == 2
print(*{name.partition(".")[0] for name in set(sys.modules) - before})
"""
HEAVY = {"matplotlib", "PIL", "jinja2", "sqlglot", "onnx", "polars", "python_calamine", "pyarrow"}


def test_jobs_after_compiling_ahead_compile_nothing(customers, tmp_path):
    customers.write_csv(tmp_path / "data.csv")
    command = [sys.executable, "-c", AFTER_COMPILING]
    ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


def test_an_unknown_plugin_is_named():
    result = CliRunner().invoke(main, ["compile", "forests"])
    assert result.exit_code == 1
    assert "no plugin 'forests'" in result.output


@pytest.mark.parametrize(
    ("target", "method"), [("churn", "predict_set"), ("spend", "predict_interval")]
)
def test_predicting_imports_no_library_for_pictures_sql_or_files(
    customers, tmp_path, target, method
):
    data, model = tmp_path / "data.csv", tmp_path / "model.json"
    customers["income", "age", "city", target].write_csv(data)
    result = CliRunner().invoke(main, ["fit", str(data), "--target", target, "-o", str(model)])
    assert result.exit_code == 0, result.output
    command = [sys.executable, "-X", "utf8", "-c", PREDICTING, model, method]
    imported = set(subprocess.check_output(command, text=True).split())
    assert "stumpworks_conformal" in imported
    assert not imported & HEAVY
