"""A model as one Python file that needs only the standard library."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from stumpworks import BaseExporter
from stumpworks.toolkit import Column, Statistic
from stumpworks_workbench.description.inputs import Markers, series_text
from stumpworks_workbench.description.models import describe_model
from stumpworks_workbench.description.records import (
    ARITHMETIC,
    COMPARISONS,
    Description,
    Measure,
    is_constant,
)
from stumpworks_workbench.exporters.source import INDENT, SourceWriter, printable, render

# Python's compiler recurses along a chain of operators.
_LONGEST_CHAIN = 32
_FUNCTIONS = {"is_missing": "math.isnan", "greatest": "max", "least": "min", "integer": "int"}


@dataclass
class PythonExporter(BaseExporter):
    """Writes a module whose ``predict(row)`` takes and returns a dictionary.

    Parameters
    ----------
    na : sequence of str, numbers or dates
        Markers of a missing value, as in `to_sql`.
    """

    na: Sequence[Any] = ()

    def export(self, model: Any) -> str:
        """Return the module's source."""
        description = describe_model(model, "Python", rule=True, series=True)
        writer, markers = _PythonWriter(description), Markers(self.na)
        outputs = [f"{n!r}: {writer.named(n, x)}," for n, x in description.outputs.items()]
        columns = [
            f"{column.name!r}: {_reading(column, markers, writer)},"
            for column in description.used_columns().values()
        ]
        expected = reading = ""
        if series := description.series:
            absent = writer.listed(markers.numbers)
            channels = f"[{writer.listed(_channels(description))}]"
            reading = f" | read_channels(row, {channels}, [{absent}])"
            expected = f"\nA channel's value is a sequence of {series_text(series)}.\n"
            writer.definitions.append(render("python_series.tmpl").rstrip())
        if series and series.least_values:
            counts = f"[{writer.listed(series.least_values)}]"
            writer.statements[:0] = [
                f"if is_too_short([x[name] for name in {channels}], {counts}):",
                f"{INDENT}return {{",
                *(
                    f"{INDENT * 2}{name!r}: {value if value is None else writer.literal(value)},"
                    for name, value in description.if_too_short.items()
                ),
                f"{INDENT}}}",
            ]
        return render(
            "python.tmpl",
            expected=expected,
            channels=reading,
            columns=f"\n{INDENT}".join(columns),
            markers=repr(markers.texts),
            statements=f"\n{INDENT}".join(writer.statements),
            outputs=f"\n{INDENT * 2}".join(outputs),
            definitions="\n\n\n".join(writer.definitions),
        )

    def run(self, content: str, table: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        """Execute the module, and predict each row."""
        module: dict[str, Any] = {}
        exec(compile(content, "<export>", "exec"), module)
        rows = (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))
        results = list(map(module["predict"], rows))
        return {name: [result[name] for result in results] for name in results[0]}


def _channels(description: Description) -> list[str]:
    """Name the channels that the model reads."""
    names = description.series.channels if description.series else ()
    if both := set(names) & {column.name for column in description.columns}:
        raise ValueError(f"{min(both)!r} names a column and a channel, which a row cannot hold.")
    return [names[k] for k in description.used_channels()]


def _reading(column: Column, markers: Markers, writer: SourceWriter) -> str:
    """Write the function that reads a column, and its further arguments."""
    absent = f"[{writer.listed(markers.encoded(column))}]"
    if column.kind == "category":
        codes = (f"{writer.literal(level)}: {code}" for code, level in enumerate(column.levels))
        is_text = sorted({kind is str for kind in column.level_types})
        return f"(read_level, {{{', '.join(codes)}}}, {is_text}, {absent})"
    if column.kind == "number":
        return f"(read_number, {column.origin}, {absent})"
    if column.kind == "empty":
        return "(read_nothing,)"
    return (
        "(read_duration,)"
        if column.kind == "duration"
        else f"(read_time, {column.zoned}, {absent})"
    )


class _PythonWriter(SourceWriter):
    syntax: ClassVar[dict[str, str]] = {
        "variable": "{} = {}",
        "leaf": "{} = {}",
        "tree": "def {}({}):",
        "formula": "def {}({}):",
        "number": "{}",
        "if": "if {}:",
        "not": "not ({})",
        "return": "return {}",
        "end": "",
    }

    def column(self, position: int) -> str:
        return repr(self.columns[position].name)

    def measure(self, part: Measure) -> list[str]:
        series = f"x[{self.series.channels[part.channel]!r}]" if self.series else ""
        if isinstance(part, Statistic):
            stretch = part.start, part.stop - part.start, part.low, part.high, part.of_changes
            return [f"return statistic_of({part.name!r}, {series}, {self.listed(stretch)})"]
        how = part.dilation, part.normalised, part.metric == "manhattan", part.of_changes
        return [
            "pattern = [",
            *self.wrapped(part.values),
            "]",
            f"return distance_of({series}, pattern, {self.listed(how)})",
        ]

    def inputs(self, columns: bool, series: bool) -> dict[str, str]:
        return {"x": "x"} if columns or series else {}

    def literal(self, value: Any) -> str:
        if isinstance(value, float):
            return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
        return repr(value if isinstance(value, int) else str(value))

    def comment(self, text: str) -> str:
        return f"# {printable(text)}"

    def table(self, name: str, values: dict[int, Any]) -> str:
        lines = [f"{INDENT}{leaf}: {self.literal(value)}," for leaf, value in values.items()]
        return "\n".join([f"{name} = {{", *lines, "}"])

    def operation(self, name: str, arguments: Sequence[Any], operands: list[str]) -> str:
        first, *others = operands
        match name:
            case "+" | "case" if len(operands) > _LONGEST_CHAIN:
                name = "add" if name == "+" else name
            case "/" if not (is_constant(arguments[1]) and arguments[1]):
                name = "divide"
            case "!=":
                name = "differ"
            case _ if name in (*ARITHMETIC, *COMPARISONS, "and", "or"):
                return f" {name} ".join(operands)
            case "in":
                return f"{first} in [{', '.join(others)}]"
            case "not in":
                return f"is_other({first}, [{', '.join(others)}])"
            case "is_present":
                return f"not math.isnan({first})"
            case "negate":
                return f"-{first}"
            case "case":
                pairs = zip(operands[:-1:2], operands[1::2], strict=True)
                return "".join(f"{value} if {test} else " for test, value in pairs) + others[-1]
            case "greatest" | "least" if not others:
                return first
            case "join":
                return f"{first}.join([{', '.join(others)}])"
            case "set":
                name = "set_of"
        return f"{_FUNCTIONS.get(name, name)}({', '.join(operands)})"
