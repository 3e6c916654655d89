"""What ``fit`` and ``demo`` made, and how they save and print it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from stumpworks_workbench.commands.console import Console
from stumpworks_workbench.commands.options import given_flags
from stumpworks_workbench.commands.printing import (
    model_as_json,
    print_broken_promise,
    print_evaluation,
    print_json,
    print_model,
    print_paragraphs,
    print_table,
)
from stumpworks_workbench.files.text import write_text
from stumpworks_workbench.modelling.dataset import Dataset
from stumpworks_workbench.modelling.evaluation import Evaluation
from stumpworks_workbench.modelling.saved import save_model


@dataclass(frozen=True)
class Outcome:
    """A fitted model, and all that is said about it."""

    dataset: Dataset
    model: Any
    summary: list[str]
    rows: dict[str, int]
    test: Evaluation
    recipe: Any
    y: Any
    test_inputs: Any
    learned_test: Evaluation | None = None

    def review(self) -> list[str]:
        """Return what is said of written rules: the findings, the comparison and the cautions."""
        if not (review := self.recipe.review_):
            return []
        findings = [finding.text for finding in review.findings]
        findings = findings or ["Every rule fires, and the data contradicts none."]
        return [*findings, review.compare(self.test, self.learned_test), *review.cautions]


def save_outcome(
    outcome: Outcome, console: Console, output: Path | None, report: Path | None
) -> None:
    """Write the model and the report."""
    dataset = outcome.dataset
    if output:
        save_model(outcome.model, dataset.reading, output)
    if report:
        # These load matplotlib and scikit-learn's forests, which is slow.
        from stumpworks_workbench.report.page import render_page
        from stumpworks_workbench.report.study import study_fit

        console.progress("Comparing with other models, and resampling")
        study = study_fit(outcome.recipe, dataset, outcome.y, outcome.test, outcome.test_inputs)
        console.progress("Writing the report")
        title = f"Predicting {dataset.y.name} from {dataset.name}"
        facts = outcome.summary + dataset.notes
        cautions = [note for note in console.notes if note not in facts] + outcome.review()
        told = title, facts, dataset.columns, cautions, study
        rows = dataset.X, outcome.y
        page = render_page(outcome.model, outcome.test, *told, rows=rows, flags=given_flags())
        write_text(page, report)
    console.clear()


def print_outcome(outcome: Outcome, console: Console, style: str, as_json: bool) -> None:
    """Print how the file was read, the rules, and the test."""
    dataset = outcome.dataset
    if as_json:
        reading = {"target": dataset.y.name, "columns": dataset.columns, "notes": console.notes}
        verdict = {"broken_promise": outcome.test.broken_promise}
        tested = {"rows": outcome.rows, "summary": outcome.summary, "test": outcome.test.figures()}
        if review := outcome.recipe.review_:
            tested["review"] = {
                "findings": [finding._asdict() for finding in review.findings],
                "rows_by_line": review.rows,
                "learned_tree": model_as_json(review.learned.model_)["rules"],
                "learned_test": outcome.learned_test and outcome.learned_test.figures(),
                "cautions": review.cautions,
            }
        print_json(verdict | model_as_json(outcome.model) | reading | tested)
        return
    print_broken_promise(outcome.test)
    shape = " x ".join(f"{size:,}" for size in dataset.shape or dataset.X.shape)
    click.echo(f"Read {dataset.name}: {shape} values.")
    if dataset.columns:
        rows = [(c.name, c.kind, c.missing or "", c.remarks) for c in dataset.columns]
        print_table(["column", "read as", "missing", ""], rows)
    click.echo("\n".join(["", *outcome.summary, ""]))
    print_model(outcome.model, style)
    click.echo()
    print_evaluation(
        outcome.test, "rows, by cross-validation" if outcome.test.n_folds else "test rows"
    )
    if outcome.recipe.review_:
        print_paragraphs(outcome.review())
