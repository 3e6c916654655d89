"""A model as an ONNX graph in double precision."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from stumpworks import BaseExporter, MissingOptionalDependencyError, import_optional
from stumpworks.toolkit import Column
from stumpworks_workbench.calendar.parts import FIRST_SECOND, LAST_SECOND
from stumpworks_workbench.description.inputs import Markers, as_double, double_text, takes_text
from stumpworks_workbench.description.models import describe_model
from stumpworks_workbench.description.records import (
    DATE_PARTS,
    Description,
    Input,
    Lookup,
    Operation,
    Variable,
    is_constant,
    value_type,
)

_ML = "ai.onnx.ml"
_OPSETS, _IR_VERSION = {"": 20, _ML: 4}, 9
_DTYPES: dict[type, Any] = {float: np.float64, int: np.int64, bool: np.bool_, str: np.object_}
_UNARY = {"negate": "Neg", "abs": "Abs", "sqrt": "Sqrt", "exp": "Exp", "log": "Log"}
_BINARY = {
    **{"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "greatest": "Max", "least": "Min"},
    **{"<": "Less", "<=": "LessOrEqual", ">": "Greater", ">=": "GreaterOrEqual", "==": "Equal"},
    **{"and": "And", "or": "Or"},
}
_SECONDS_IN_400_YEARS, _DAY = 146_097 * 86_400, 86_400
_SECONDS_FROM_MARCH_OF_YEAR_0 = 719_468 * _DAY


@dataclass
class OnnxExporter(BaseExporter):
    """Writes a graph with an input for each column that the model reads. It needs ``onnx``.

    Parameters
    ----------
    na : sequence of str, numbers or dates
        Markers of a missing value, as in `to_sql`.
    """

    na: Sequence[Any] = ()

    def export(self, model: Any) -> bytes:
        """Return the serialised model."""
        return _Graph(describe_model(model, "ONNX"), Markers(self.na)).serialise()

    def run(self, content: bytes, table: Mapping[str, Sequence[Any]]) -> dict[str, Any] | None:
        """Predict the rows with ``onnxruntime``, if it is installed."""
        try:
            runtime = import_optional("onnxruntime")
        except MissingOptionalDependencyError:
            return None
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        session = runtime.InferenceSession(content, options, ["CPUExecutionProvider"])
        notes, feed = session.get_modelmeta().custom_metadata_map, {}
        for name in (each.name for each in session.get_inputs()):
            values = table[notes[f"column:{name}"]]
            if (absent := notes.get(f"missing:{name}")) is not None:
                feed[name] = np.array([absent if x is None else str(x) for x in values], object)
            else:
                column = Column(name, origin=int(notes.get(f"origin:{name}", 0)))
                feed[name] = np.array([as_double(x, column) for x in values])
        names = [each.name for each in session.get_outputs()]
        return {name: x.tolist() for name, x in zip(names, session.run(names, feed), strict=True)}


class _Graph:
    """Builds the nodes. A number is a tensor of doubles, with one value or one for each row."""

    def __init__(self, description: Description, markers: Markers) -> None:
        self.onnx = import_optional("onnx")
        self.description, self.markers = description, markers
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: list[Any] = []
        self.notes: dict[str, str] = {}
        self.tensors: dict[Any, str] = {}
        self.taken = {column.name for column in description.columns} | set(description.outputs)
        # One column at least tells the number of rows.
        for position, column in (description.used_columns() or {0: description.columns[0]}).items():
            self.tensors[Input(position)] = self._read(column)
        self.shape = self.node("Shape", next(iter(self.inputs)).name)

    def serialise(self) -> bytes:
        """Add the steps and the outputs, and return the model's bytes."""
        helper, outputs = self.onnx.helper, []
        for step in self.description.steps:
            self.tensors |= {Variable(name): self.number(x) for name, x in step.items()}
        for name, expression in self.description.outputs.items():
            kind = value_type(expression)
            tensor = self.node("Expand", self._label(expression, kind), self.shape)
            self.nodes.append(helper.make_node("Identity", [tensor], [name]))
            outputs.append(helper.make_tensor_value_info(name, self._type(kind), ["rows"]))
        graph = helper.make_graph(self.nodes, "stumpworks", self.inputs, outputs, self.constants)
        opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="stumpworks"
        )
        helper.set_model_props(model, self.notes)
        return model.SerializeToString()

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """Add a node, and return the name of its result."""
        name = self._unused(f"node_{len(self.nodes)}")
        self.nodes.append(self.onnx.helper.make_node(operator, inputs, [name], **attributes))
        return name

    def constant(self, value: Any, kind: type = float) -> str:
        """Add a constant, and return its name."""
        name = self._unused(f"constant_{len(self.constants)}")
        self.constants.append(self._tensor(value, kind, name))
        return name

    def number(self, part: Any) -> str:
        """Compute a number or a test, once however often it occurs."""
        key = ("constant", repr(float(part))) if is_constant(part) else part
        if key not in self.tensors:
            if isinstance(part, Lookup):
                self.tensors[key] = self._lookup(part, float)
            elif isinstance(part, Operation):
                self.tensors[key] = self._operation(part.name, part.arguments)
            else:
                self.tensors[key] = self.constant(part)
        return self.tensors[key]

    def _read(self, column: Column) -> str:
        """Add a column's input, and return it as the model sees it."""
        is_text, name = takes_text(column, "ONNX"), column.name
        if not name or name in self.description.outputs:
            name = self._unused(f"{name}_")
        self.notes[f"column:{name}"], value = column.name, name
        if column.origin:
            self.notes[f"origin:{name}"] = str(column.origin)
        if is_text:
            absent = ""
            while absent in column.levels:
                absent += "?"
            self.notes[f"missing:{name}"] = absent
            codes = {level: float(code) for code, level in enumerate(column.levels)}
            codes |= dict.fromkeys([absent, *self.markers.texts], math.nan)
            value, note = (
                self._encode(name, codes, str),
                f"text, with {absent!r} for a missing value",
            )
        else:
            tests = [self.node("IsNaN", name)]
            tests += [
                self.node("Equal", name, self.number(x)) for x in self.markers.encoded(column)
            ]
            if column.kind == "category":
                value = self._encode(name, {float(x): k for k, x in enumerate(column.levels)})
            elif column.kind == "empty":
                value = self.number(math.nan)
            is_absent = reduce(partial(self.node, "Or"), tests)
            value, note = (
                self.node("Where", is_absent, self.number(math.nan), value),
                double_text(column),
            )
        kind = self._type(str if is_text else float)
        self.inputs.append(self.onnx.helper.make_tensor_value_info(name, kind, ["rows"], note))
        return value

    def _encode(self, tensor: str, codes: dict[Any, float], kind: type = float) -> str:
        """Map some values to numbers, and all others to -1."""
        if not codes:
            return self.number(-1.0)
        keys, values = self._tensor(list(codes), kind), self._tensor(list(codes.values()), float)
        default = self._tensor([-1.0], float)
        settings = {"keys_tensor": keys, "values_tensor": values, "default_tensor": default}
        return self.node("LabelEncoder", tensor, domain=_ML, **settings)

    def _operation(self, name: str, arguments: Sequence[Any]) -> str:
        first = self.number(arguments[0])
        if name in ("in", "not in"):
            found = self._encode(first, dict.fromkeys(arguments[1:], 1.0))
            test = self.node("Greater" if name == "in" else "Less", found, self.number(0.0))
            return self.node("And", test, self.node("Not", self.node("IsNaN", first)))
        if name in DATE_PARTS:
            return self._date_part(name, first, self.description.columns[arguments[0].position])
        operands = list(map(self.number, arguments))
        match name:
            case "is_missing":
                return self.node("IsNaN", first)
            case "is_present":
                return self.node("Not", self.node("IsNaN", first))
            case "!=":
                return self.node(
                    "Or", self.node("Less", *operands), self.node("Greater", *operands)
                )
            case "coalesce":
                return reduce(
                    lambda a, b: self.node("Where", self.node("IsNaN", a), b, a), operands
                )
            case "case":
                return self._choose(operands[:-1:2], operands[1::2], operands[-1])
            case "integer":
                return first
            case _ if name in _UNARY:
                return self.node(_UNARY[name], first)
        return reduce(partial(self.node, _BINARY[name]), operands)

    def _choose(self, tests: Sequence[str], values: Sequence[str], otherwise: str) -> str:
        for test, value in reversed(list(zip(tests, values, strict=True))):
            otherwise = self.node("Where", test, value, otherwise)
        return otherwise

    def _label(self, part: Any, kind: type) -> str:
        """Compute an output in its own type."""
        if is_constant(part):
            return self.constant(part, kind)
        if kind is float or (isinstance(part, Operation) and part.name == "integer"):
            return self._cast(self.number(part), kind)
        if isinstance(part, Lookup):
            return self._lookup(part, kind)
        tests = list(map(self.number, part.arguments[:-1:2]))
        if part.name == "set":
            return self._set(tests, part.arguments[1::2])
        labels = [*part.arguments[1::2], part.arguments[-1]]
        *positions, last = map(self.number, range(len(labels)))
        chosen = self._cast(self._choose(tests, positions, last), int)
        return self.node("Gather", self.constant(labels, kind), chosen)

    def _set(self, tests: Sequence[str], names: Sequence[str]) -> str:
        text, has_any = self.constant("{", str), self.constant(False, bool)
        for test, name in zip(tests, names, strict=True):
            spellings = (self.constant(x, str) for x in (f", {name}", name))
            member = self.node("Where", has_any, *spellings)
            member = self.node("Where", test, member, self.constant("", str))
            text, has_any = self.node("StringConcat", text, member), self.node("Or", has_any, test)
        return self.node("StringConcat", text, self.constant("}", str))

    def _lookup(self, lookup: Lookup, kind: type) -> str:
        if id(lookup.tree) not in self.tensors:
            self.tensors[id(lookup.tree)] = self._leaves(lookup.tree)
        leaves, values = self.tensors[id(lookup.tree)], list(lookup.values.values())
        if all(map(is_constant, values)):
            table = [lookup.values.get(node, values[0]) for node in range(len(lookup.tree))]
            return self.node("Gather", self.constant(table, kind), leaves)
        tests = [self.node("Equal", leaves, self.constant(leaf, int)) for leaf in lookup.values]
        *others, last = map(self.number, values)
        return self._choose(tests[:-1], others, last)

    def _leaves(self, tree: Any) -> str:
        """Route the rows. The operator's result is a float32, so it gives only the leaf."""
        if tree[0] is None:
            return self.constant(0, int)
        features: dict[str, int] = {}
        rows = []
        for node in tree:
            if node is None:
                rows.append(("LEAF", 0, 0.0, 0, 0))
                continue
            test, side = node.tests[node.missing_left], int(node.missing_left)
            if test.name in ("<=", ">"):  # Neither holds for NaN.
                mode = "BRANCH_LEQ" if test.name == "<=" else "BRANCH_GT"
                feature, bound = self.number(test.arguments[0]), test.arguments[1]
            else:
                mode, feature, bound = "BRANCH_GT", self._cast(self.number(test), float), 0.5
            position = features.setdefault(feature, len(features))
            rows.append((mode, position, bound, node.children[side], node.children[1 - side]))
        axis = self.constant([1], int)
        columns = [
            self.node("Unsqueeze", self.node("Expand", x, self.shape), axis) for x in features
        ]
        modes, positions, bounds, if_true, if_false = zip(*rows, strict=True)
        leaves = [index for index, node in enumerate(tree) if node is None]
        found = self.node(
            "TreeEnsembleRegressor",
            self.node("Concat", *columns, axis=1),
            domain=_ML,
            n_targets=1,
            nodes_treeids=[0] * len(tree),
            nodes_nodeids=list(range(len(tree))),
            nodes_modes=modes,
            nodes_featureids=positions,
            nodes_values_as_tensor=self._tensor(bounds, float),
            nodes_truenodeids=if_true,
            nodes_falsenodeids=if_false,
            target_treeids=[0] * len(leaves),
            target_ids=[0] * len(leaves),
            target_nodeids=leaves,
            target_weights_as_tensor=self._tensor(leaves, float),
        )
        return self._cast(self.node("Squeeze", found, axis), int)

    def _date_part(self, name: str, time: str, column: Column) -> str:
        """Count in integers from a 1 March that starts a cycle of 400 years."""

        def whole(operator: str, a: str, b: str | int) -> str:
            return self.node(operator, a, self.constant(b, int) if isinstance(b, int) else b)

        add, sub, mul, div, mod = (partial(whole, x) for x in ("Add", "Sub", "Mul", "Div", "Mod"))
        unit = 10**6 if column.has_dates else 1
        is_time = self.node("GreaterOrEqual", time, self.number(FIRST_SECOND * unit))
        time = self.node("Min", time, self.number((LAST_SECOND + 0.5) * unit))
        ticks = self._cast(self.node("Floor", self._choose([is_time], [time], self.number(0))), int)
        seconds = div(sub(ticks, mod(ticks, unit)), unit)
        seconds = mod(add(seconds, _SECONDS_FROM_MARCH_OF_YEAR_0), _SECONDS_IN_400_YEARS)
        days = div(seconds, _DAY)
        if name == "hour":
            part = mod(div(seconds, 3600), 24)
        elif name == "weekday":
            part = add(mod(add(days, 2), 7), 1)
        else:
            leap_days = add(sub(div(days, 1460), div(days, 36_524)), div(days, 146_096))
            years = div(sub(days, leap_days), 365)
            days = sub(days, sub(add(mul(years, 365), div(years, 4)), div(years, 100)))
            fifths = add(mul(days, 5), 2)  # From March on, five months have 153 days.
            day, month = div(mod(fifths, 153), 5), mod(add(div(fifths, 153), 2), 12)
            part = add(day if name == "day" else month, 1)
        return self._choose([is_time], [self._cast(part, float)], self.number(math.nan))

    def _cast(self, tensor: str, kind: type) -> str:
        return self.node("Cast", tensor, to=self._type(kind))

    def _type(self, kind: type) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(_DTYPES[kind]))

    def _tensor(self, value: Any, kind: type, name: str | None = None) -> Any:
        array = np.array(value, _DTYPES[kind])
        array = np.array(np.frompyfunc(str, 1, 1)(array), object) if kind is str else array
        return self.onnx.numpy_helper.from_array(array, name)

    def _unused(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name
