"""``stumpworks demo``."""

from pathlib import Path

import click

from stumpworks_workbench.commands import options as shared
from stumpworks_workbench.commands.console import running, stopping_at_once

# The loader in scikit-learn, its arguments, the target's name, and the data's description.
_DATA: dict[str, tuple[str, dict[str, bool], str, str]] = {
    "cancer": ("load_breast_cancer", {}, "diagnosis", "the Wisconsin breast cancer data"),
    "diabetes": ("load_diabetes", {"scaled": False}, "progression", "Efron et al.'s diabetes data"),
}


@click.command()
@click.argument("name", type=click.Choice(list(_DATA)), default="cancer")
@click.option("-o", "--output", type=shared.OUTPUT, help="Where to save the model.")
@shared.report_option
@shared.style_option
@shared.json_option
def demo(name: str, output: Path | None, report: Path | None, style: str, as_json: bool) -> None:
    """Do what `fit` does, on real data that comes with scikit-learn.

    The cancer data has two classes, and the diabetes data a numeric target.
    """
    with running(grows_trees=True) as console:
        shared.check_outputs([output, report], [])
        import polars as pl
        from sklearn import datasets

        from stumpworks_workbench.commands.fitting import learn
        from stumpworks_workbench.commands.outcome import print_outcome, save_outcome
        from stumpworks_workbench.modelling.dataset import Dataset
        from stumpworks_workbench.modelling.saved import Reading

        loader, arguments, target, description = _DATA[name]
        bundle = getattr(datasets, loader)(**arguments)
        X = pl.DataFrame(bundle.data, list(map(str, bundle.feature_names)), orient="row")
        y = bundle.target_names[bundle.target] if "target_names" in bundle else bundle.target
        dataset = Dataset(description, X, pl.Series(target, y), Reading(target))
        with stopping_at_once():
            outcome = learn(dataset, None, {}, shared.Deciding(), console)
        save_outcome(outcome, console, output, report)
        print_outcome(outcome, console, style, as_json)
        console.say("\nNow your own data: stumpworks fit DATA --target COLUMN -o model.json")
