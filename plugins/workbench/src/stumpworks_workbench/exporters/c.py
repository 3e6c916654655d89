"""A model as one C99 file that allocates nothing."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar

from stumpworks import BaseExporter
from stumpworks.toolkit import Column, Statistic
from stumpworks_workbench.description.inputs import (
    Markers,
    double_text,
    series_text,
    takes_text,
)
from stumpworks_workbench.description.models import describe_model
from stumpworks_workbench.description.records import (
    ARITHMETIC,
    COMPARISONS,
    Description,
    Measure,
    Operation,
    SeriesInput,
    value_type,
)
from stumpworks_workbench.exporters.c_runner import run_source
from stumpworks_workbench.exporters.source import (
    INDENT,
    SourceWriter,
    identifier,
    printable,
    render,
)

_TYPES = {float: "double ", int: "long long ", bool: "bool ", str: "const char *"}
_BLANKS = {float: "NAN", int: "-1", bool: "false", str: "NULL"}
_FUNCTIONS = {
    "abs": "fabs",
    "is_missing": "isnan",
    "is_present": "!isnan",
    "integer": "(long long)",
}
_LOGIC = {"and": "&&", "or": "||"}
_FOLDS = {"greatest": "fmax", "least": "fmin", "coalesce": "coalesce"}


@dataclass
class CExporter(BaseExporter):
    """Writes a C file whose function ``PREFIX_predict`` maps a row's struct to a result's.

    Parameters
    ----------
    prefix : str
        The start of the public names, so that a program can link several models.
    na : sequence of str, numbers or dates
        Markers of a missing value, as in `to_sql`.
    """

    prefix: str = "stumpworks"
    na: Sequence[Any] = ()

    def export(self, model: Any) -> str:
        """Return the source."""
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", self.prefix):
            raise ValueError(f"The prefix must be a name in C; got {self.prefix!r}.")
        description, markers = describe_model(model, "C", series=True), Markers(self.na)
        columns, series = description.used_columns(), description.series
        if not columns and not series:  # A struct cannot be empty.
            columns = {0: description.columns[0]}
        writer = _CWriter(description, self.prefix)
        inputs = [writer.read(j, column, markers) for j, column in columns.items()]
        names = _distinct(map(identifier, description.outputs))
        outputs = list(map(writer.output, names, description.outputs.values()))
        fields, enum, expected = [field for field, _ in inputs], "", ""
        if columns:
            enum = f"enum {_block(map(writer.column, columns), '')};\n\n"
            reading = _block((value for _, value in inputs), INDENT)
            writer.statements.insert(0, f"const double x[] = {reading};")
        if series:
            fields += [
                f"const double *channel[{self.prefix.upper()}_CHANNELS];",
                "long length;  /* The number of samples in each channel. */",
            ]
            if series.least_values:
                outputs.append(writer.check_length(series, names, description))
            expected = writer.expectations(series, description.used_channels())
            absent = "".join(f"series[t] == {writer.literal(x)} ? NAN : " for x in markers.numbers)
            writer.definitions.insert(0, render("c_series.tmpl", absent=absent).rstrip())
        return render(
            "c.tmpl",
            prefix=self.prefix,
            row=f"\n{INDENT}".join(fields),
            expected=expected,
            result=f"\n{INDENT}".join(outputs),
            columns=enum,
            markers="".join(f"{writer.literal(text)}, " for text in markers.texts),
            definitions="\n\n".join(writer.definitions),
            statements=f"\n{INDENT}".join(writer.statements),
        )

    def run(self, content: str, table: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]] | None:
        """Compile the source with ``cc``, if there is one, and predict each row."""
        return run_source(content, self.prefix, table)


class _CWriter(SourceWriter):
    syntax: ClassVar[dict[str, str]] = {
        "variable": "const double {} = {};",
        "leaf": "const int {} = {};",
        "tree": "static int {}({}) {{",
        "formula": "static double {}({}) {{",
        "number": "double {}",
        "if": "if ({}) {{",
        "not": "!({})",
        "return": "return {};",
        "end": "}",
    }

    def __init__(self, description: Description, prefix: str) -> None:
        self.prefix = prefix
        super().__init__(description)

    def expectations(self, series: SeriesInput, used: list[int]) -> str:
        """Write the series that the model expects, as comments and as macros."""
        notes = [
            f"A series has {series_text(series)}.",
            "It may be shorter or longer. A sample that is missing is NAN. The channels are:",
            *(
                f"  channel[{k}]: {name}{'' if k in used else ' (not read, so it may be NULL)'}"
                for k, name in enumerate(series.channels)
            ),
        ]
        macros: dict[str, float] = {"CHANNELS": len(series.channels), "LENGTH": series.length}
        macros |= {"RATE_HZ": float(f"{1 / series.interval:.12g}")} if series.interval else {}
        lines = (f"#define {self.prefix.upper()}_{name} {value}" for name, value in macros.items())
        return "\n".join(["", *map(self.comment, notes), *lines, ""])

    def check_length(self, series: SeriesInput, names: list[str], description: Description) -> str:
        """Return early from a series that is too short, and return the field that tells."""
        lines = []
        for name, (output, value) in zip(names, description.if_too_short.items(), strict=True):
            expression = description.outputs[output]
            text = _BLANKS[value_type(expression)] if value is None else self.literal(value)
            is_buffer = isinstance(expression, Operation) and expression.name == "set"
            lines.append(
                f"strcpy(result->set, {text});" if is_buffer else f"result->{name} = {text};"
            )
        arguments = f"row->channel, row->length, least, {len(series.channels)}"
        self.statements[:0] = [
            f"static const long least[] = {{{self.listed(series.least_values)}}};",
            f"result->answered = !is_too_short({arguments});",
            "if (!result->answered) {",
            *(INDENT + line for line in [*lines, "return;"]),
            "}",
        ]
        return "bool answered;  /* False if too few samples are present: there is no prediction. */"

    def measure(self, part: Measure) -> list[str]:
        series = f"row->channel[{part.channel}], row->length"
        if isinstance(part, Statistic):
            stretch = part.start, part.stop - part.start, part.low, part.high, part.of_changes
            return [f"return {part.name}_of((stretch){{{series}, {self.listed(stretch)}}});"]
        manhattan = part.metric == "manhattan"
        how = len(part.values), part.dilation, part.normalised, manhattan, part.of_changes
        return [
            "static const double pattern[] = {",
            *self.wrapped(part.values),
            "};",
            f"return distance_of((search){{{series}, pattern, {self.listed(how)}}});",
        ]

    def inputs(self, columns: bool, series: bool) -> dict[str, str]:
        parameters = {"x": "const double *x"} if columns else {}
        return parameters | ({"row": f"const {self.prefix}_row *row"} if series else {})

    def read(self, position: int, column: Column, markers: Markers) -> tuple[str, str]:
        """Return a column's field, and the expression that reads it as the model does."""
        field, is_text = self._field(position), takes_text(column, "C")
        value = f"row->{field}"
        if column.kind == "empty":
            value = "NAN"
        elif column.kind == "category":
            kind, find = ("char *const", "text_code") if is_text else ("double", "number_code")
            levels = [self.literal(x if is_text else float(x)) for x in column.levels]
            table, listed = f"LEVELS_{position}", ", ".join(levels) or "0"
            self.definitions.append(f"static const {kind} {table}[] = {{{listed}}};")
            value = f"{find}({value}, {table}, {len(levels)})"
        if absent := [] if is_text else markers.encoded(column):
            tests = " || ".join(f"row->{field} == {self.literal(x)}" for x in absent)
            value = f"{tests} ? NAN : {value}"
        note = f"{'text' if is_text else double_text(column)}: {column.name}"
        return f"{_TYPES[str if is_text else float]}{field};  {self.comment(note)}", value

    def output(self, name: str, expression: Any) -> str:
        """Set an output, and return its field."""
        if not isinstance(expression, Operation) or expression.name != "set":
            value = self.named(name, expression)
            self.statements.append(f"result->{name} = {value};")
            return f"{_TYPES[value_type(expression)]}{name};"
        tests, members = expression.arguments[::2], expression.arguments[1::2]
        self.statements.append(f'strcpy(result->{name}, "{{");')
        for test, member in zip(tests, members, strict=True):
            adding = f"add_member(result->{name}, {self.literal(member)});"
            self.statements.append(f"if ({self.write(test)}) {adding}")
        self.statements.append(f'strcat(result->{name}, "}}");')
        return f"char {name}[{len(', '.join(members).encode()) + len('{}') + 1}];"

    def column(self, position: int) -> str:
        return f"COLUMN_{self._field(position)}"

    def literal(self, value: Any) -> str:
        if isinstance(value, float):
            special = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
            return repr(float(value)) if math.isfinite(value) else special[str(value)]
        if isinstance(value, int):
            if abs(value) >= 2**63:
                raise ValueError(f"The label {value} is too large for C.")
            return str(value).lower()
        if "\0" in (text := str(value)):
            raise ValueError(f"C cannot hold the NUL character in {text!r}.")
        # Octal escapes have three digits at most, and "?" could start a trigraph.
        escaped = re.sub(rb'[^ -~]|["\\?]', lambda match: b"\\%03o" % match[0][0], text.encode())
        return f'"{escaped.decode()}"'

    def comment(self, text: str) -> str:
        inert = re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", printable(text))
        return f"/* {inert} */"

    def table(self, name: str, values: dict[int, Any]) -> str:
        kind = _TYPES[value_type(*values.values())]
        lines = [f"{INDENT}[{leaf}] = {self.literal(value)}," for leaf, value in values.items()]
        return "\n".join([f"static {kind}const {name}[] = {{", *lines, "};"])

    def operation(self, name: str, arguments: Sequence[Any], operands: list[str]) -> str:
        first, *others = operands
        needs_double = name in (*ARITHMETIC, "!=", "negate", "is_missing", "is_present")
        if needs_double and value_type(arguments[0]) is int:
            first = f"(double){first}"
        match name:
            case "!=":
                return f"islessgreater({first}, (double){others[0]})"
            case _ if name in (*ARITHMETIC, *COMPARISONS, "and", "or"):
                return f" {_LOGIC.get(name, name)} ".join([first, *others])
            case "in" | "not in":
                members = f"(const double[]){{{', '.join(others)}}}, {len(others)}"
                return f"number_code({first}, {members}) {'>=' if name == 'in' else '<'} 0"
            case "negate":
                return f"-{first}"
            case "case":
                pairs = zip(operands[:-1:2], operands[1::2], strict=True)
                return "".join(f"{test} ? {value} : " for test, value in pairs) + others[-1]
            case _ if name in _FOLDS:
                return reduce(lambda a, b: f"{_FOLDS[name]}({a}, {b})", operands)
        return f"{_FUNCTIONS.get(name, name)}({first})"

    def _field(self, position: int) -> str:
        """Name a column's field. Its number keeps it apart from keywords and from the others."""
        name = identifier(self.columns[position].name).strip("_").lower()[:40]
        return f"{name if name[:1].isalpha() else 'x' + name}_{position}"


def _block(items: Iterable[str], indent: str) -> str:
    """Write items in braces, one a line."""
    return f"{{\n{indent}{INDENT}" + f",\n{indent}{INDENT}".join(items) + f"\n{indent}}}"


def _distinct(names: Iterable[str]) -> list[str]:
    """Give the probabilities numbers if two of their names are the same in C."""
    listed = list(names)
    if len(set(listed)) == len(listed):
        return listed
    numbers = iter(range(1, len(listed) + 1))
    return [f"probability_{next(numbers)}" if x.startswith("probability") else x for x in listed]
