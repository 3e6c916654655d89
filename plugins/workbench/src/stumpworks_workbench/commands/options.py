"""The arguments and options that several commands share."""

import functools
import shlex
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from stumpworks_workbench.files.options import ReadOptions, SeriesOptions

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)
_LEAST_ALPHA = 1e-12


def _check_alpha(_: click.Context, __: click.Parameter, alpha: float | None) -> float | None:
    if alpha is not None and not _LEAST_ALPHA <= alpha < 1:
        raise click.BadParameter(
            f"it lies between 0 and 1, and is at least {_LEAST_ALPHA}. For 90% coverage, pass 0.1."
        )
    return alpha


model_argument = click.argument("model_file", metavar="MODEL", type=INPUT)
data_argument = click.argument("data", type=INPUT)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
report_option = click.option("--report", type=OUTPUT, help="Also write an HTML report.")
target_option = click.option(
    "--target", metavar="COLUMN", help="The target, if its name is not that of training."
)
entity_option = click.option(
    "--entity", metavar="COLUMN", help="Count each entity's rows as one. By default as in fit."
)
no_entity_option = click.option(
    "--no-entity", is_flag=True, help="The rows are independent, whatever repeats."
)
group_option = click.option(
    "--group", "groups", metavar="COLUMN", multiple=True, help="Give coverage by this column too."
)
style_option = click.option(
    "--style",
    type=click.Choice(["tree", "list"]),
    help="Print an indented tree, or one if/then line a rule (the default for written rules).",
)
alpha_option = functools.partial(
    click.option,
    "--alpha",
    type=float,
    callback=_check_alpha,
    help="Miscoverage rate: the share of rows whose interval or set may miss.",
)
calibrate_by_option = click.option(
    "--calibrate-by",
    type=click.Choice(["rule", "class", "all"]),
    help="Guarantee coverage within each rule, within each class, or over all rows.",
)

_READING = (
    click.option(
        "--na", metavar="TEXT", multiple=True, help="A further marker of a missing value."
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="Day or month first."),
    click.option(
        "--last-year",
        type=click.IntRange(1100, 9999),
        metavar="YEAR",
        help="The latest year that two digits can stand for.",
    ),
    click.option(
        "--header/--no-header", default=None, help="Without one, the columns are 1, 2, 3 and so on."
    ),
    click.option(
        "--allow-empty", metavar="COLUMN", multiple=True, help="Let a model read this empty column."
    ),
    click.option("--encoding", metavar="NAME", default="utf-8", help="If it is not UTF-8."),
    click.option("--reader", metavar="NAME", help="The format, if the extension does not tell it."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
_STEPS: dict[str, Any] = {"type": click.IntRange(1), "metavar": "N"}
_SERIES = (
    click.option("--series", metavar="COLUMN", help="The id that a recording's rows share."),
    click.option(
        "--time",
        metavar="COLUMN",
        help="The recordings' time stamps. Other rows train, calibrate and test in this order.",
    ),
    click.option("--no-time", is_flag=True, help="Take no column for the time."),
    click.option("--window", **_STEPS, help="Cut each recording into windows of so many steps."),
    click.option(
        "--step",
        **_STEPS,
        help="Start a window every N steps. By default as fit did, or where the last one ends.",
    ),
)

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_CUTOFFS = "cost", "min_recall", "min_precision", "max_error"
_DECIDING = (
    click.option(
        "--positive", metavar="CLASS", help="The class that rates and decisions are about."
    ),
    click.option(
        "--cost",
        type=click.FloatRange(0, min_open=True),
        metavar="RATIO",
        help="How many false alarms a missed positive is worth.",
    ),
    click.option(
        "--min-recall",
        type=_SHARE,
        metavar="R",
        help="Certify that this share of the positives is flagged.",
    ),
    click.option(
        "--min-precision",
        type=_SHARE,
        metavar="P",
        help="Certify that this share of the flagged rows is positive.",
    ),
    click.option(
        "--max-error",
        type=_SHARE,
        metavar="E",
        help="Refer the least certain rules to a person, and certify this error rate for the rest.",
    ),
    click.option(
        "--confidence",
        type=_SHARE,
        metavar="C",
        help="That of a certified decision: 0.95 by default.",
    ),
)


@dataclass(frozen=True)
class Deciding:
    """The options of the same names. None leaves a choice to the model."""

    positive: str | None = None
    cost: float | None = None
    min_recall: float | None = None
    min_precision: float | None = None
    max_error: float | None = None
    confidence: float | None = None

    def __post_init__(self) -> None:
        if len(given := [name for name in _CUTOFFS if getattr(self, name) is not None]) > 1:
            raise click.UsageError(f"{' and '.join(map(_flag, given))} each set the cut-off.")

    def parameters(self, classes: Any) -> dict[str, Any]:
        """Return the parameters of `ConformalClassifier`, given its classes; None for numbers."""
        from stumpworks_workbench.files.names import find_class

        given = {name: value for name, value in asdict(self).items() if value is not None}
        if given and classes is None:
            raise ValueError(f"{_flag(next(iter(given)))} needs a target of classes, not numbers.")
        if self.positive is not None:
            given["positive"] = find_class(self.positive, classes)
        return dict.fromkeys(_CUTOFFS) | given if given.keys() & set(_CUTOFFS) else given


def given_flags() -> str:
    """Write the options that the running command was given, with files by their names only."""
    context, words = click.get_current_context(), []
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if not isinstance(option, click.Option) or source != ParameterSource.COMMANDLINE:
            continue
        value, flag = context.params[option.name or ""], max(option.opts, key=len)
        if option.is_flag:
            words.append(flag if value or not option.secondary_opts else option.secondary_opts[0])
            continue
        for each in value if option.multiple else [value]:
            if isinstance(each, tuple):  # A column with its levels in order.
                each = f"{each[0]}={','.join(each[1])}"
            words += flag, each.name if isinstance(each, Path) else str(each)
    return shlex.join(words)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _gathered(
    name: str, record: type, options: tuple[Any, ...], command: Callable[..., None]
) -> Callable[..., None]:
    """Add some options to a command, and pass them on as one record."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> None:
        given = record(**{field.name: arguments.pop(field.name) for field in fields(record)})
        command(**{name: given}, **arguments)

    return functools.reduce(lambda inner, option: option(inner), reversed(options), gathered)


reading_options = functools.partial(_gathered, "options", ReadOptions, _READING)
series_options = functools.partial(_gathered, "recorded", SeriesOptions, _SERIES)
decision_options = functools.partial(_gathered, "deciding", Deciding, _DECIDING)


def refuse_both(name: str, value: str | None, is_negated: bool) -> None:
    """Refuse an option that comes with its ``--no-`` form."""
    if value is not None and is_negated:
        raise click.UsageError(f"--{name} and --no-{name} contradict each other.")


def check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or would replace another file."""
    from stumpworks.toolkit import check_writable  # Here, so that --help imports no numerics.

    taken = [path.resolve() for path in inputs if path]
    for path in filter(None, outputs):
        try:
            resolved = check_writable(path)
        except OSError as error:
            raise click.UsageError(str(error)) from error
        if resolved in taken or any(map(functools.partial(_is_same_file, path), taken)):
            raise click.UsageError(f"{path} is named twice, and writing it would lose its content.")
        taken.append(resolved)


def _is_same_file(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)
