"""``stumpworks fit`` with no options, on each table."""

import json

from click.testing import CliRunner

from benchmarks.printing import print_header, print_row
from stumpworks.commands.main import main as command


def main(folder):
    print_header("Table", "Task inferred", "Rules", "Accuracy or R²", "Coverage", "Test rows")
    for entry in json.loads((folder / "index.json").read_text()):
        if "target" in entry:
            arguments = ["fit", str(folder / entry["path"]), "--target", entry["target"], "--json"]
            result = json.loads(CliRunner().invoke(command, arguments).stdout)
            scores, n_rows = result["test"]["scores"], result["test"]["n_rows"]
            task = result["task"] + ("" if result["task"] == entry["task"] else " (wrong)")
            score = scores.get("accuracy", scores.get("r2"))
            figures = f"{score:.3f}", f"{scores['coverage']:.3f}", f"{n_rows:,}"
            print_row([entry["name"], task, len(result["rules"]), *figures])
