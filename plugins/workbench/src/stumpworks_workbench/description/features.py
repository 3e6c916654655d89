"""A computed feature as an expression, from its ``sql_expression`` or ``series_feature``."""

from typing import Any

import sqlglot
from sqlglot import exp

from stumpworks import DATA_TYPE_TABULAR, DATA_TYPE_TS, Stump
from stumpworks.toolkit import Schema, Statistic
from stumpworks_workbench.description.records import DATE_PARTS, Input, Operation, call, walk

_COLUMN = "stumpworks_column_"
_PARTS = {field: name for name, field in DATE_PARTS.items()}
_FUNCTIONS = {exp.Neg: "negate", exp.Abs: "abs", exp.Sqrt: "sqrt", exp.Exp: "exp", exp.Ln: "log"}
_BINARY = {exp.Sub: "-", exp.Mul: "*", exp.Div: "/"}
# The name of each test, and that of its opposite among values that are present.
_TESTS = {
    exp.LT: ("<", ">="),
    exp.LTE: ("<=", ">"),
    exp.GT: (">", "<="),
    exp.GTE: (">=", "<"),
    exp.EQ: ("==", "!="),
    exp.NEQ: ("!=", "=="),
    exp.And: ("and", "or"),
    exp.Or: ("or", "and"),
}


def flat_input(schema: Schema, position: int) -> Input | Statistic:
    """Return a column of ``Schema.flatten``: one of the table's, or one sample of a series."""
    if position < len(schema.columns):
        return Input(position)
    channel, t = divmod(position - schema.flat_offset(DATA_TYPE_TS), schema.shapes[DATA_TYPE_TS][1])
    return Statistic("mean", channel, t, t + 1)


def stump_feature(stump: Any, data_type: str, form: str) -> Any:
    """Return the feature that a stump compares with its threshold, or name what hides it."""
    feature, culprit = None, stump
    if isinstance(stump, Stump) and stump.applies_threshold:
        culprit = stump.transformer_
        feature = _of_table(stump) if data_type == DATA_TYPE_TABULAR else _of_series(stump)
    elif isinstance(stump, Stump) and not stump.splitter_.applies_threshold:
        culprit = stump.splitter_
    other = [
        x.arguments[0] for x in walk([feature]) if isinstance(x, Operation) and x.name == "sql"
    ]
    if feature is None or (other and form != "SQL"):
        raise ValueError(
            f"{type(culprit).__name__} has no {form} form, so the split "
            f"'{stump.get_rule()['textual_rule']}' cannot be exported."
            + "".join(f" Only SQL has {text}." for text in other[:1])
        )
    return feature


def _of_table(stump: Stump) -> Any:
    formula = stump.transformer_.sql_expression(stump.splitter_.feature_, f"{_COLUMN}{{}}".format)
    return None if formula is None else _number(sqlglot.parse_one(formula))


def _of_series(stump: Stump) -> Any:
    if (feature := stump.series_feature()) is None:
        return None
    terms = [x if weight == 1 else call("*", float(weight), x) for weight, x in feature.terms]
    total = call("+", *terms) if len(terms) > 1 else terms[0]
    return call("step", total) if feature.is_step else total


def _number(part: Any) -> Any:
    part = part.unnest()
    if _is_column(part):
        return Input(int(part.name.removeprefix(_COLUMN)))
    if part.is_number:
        return int(part.to_py()) if part.is_int else float(part.to_py())
    if isinstance(part, exp.Null):
        return float("nan")
    if isinstance(part, exp.Cast) and part.is_type("double"):
        value = float(part.this.name) if part.this.is_string else _number(part.this)
        return float(value) if isinstance(value, int) else value
    if isinstance(part, exp.Add):  # In a loop, since a sum may be longer than the stack is deep.
        terms = []
        while isinstance(part, exp.Add):
            terms.append(part.right)
            part = part.left
        return call("+", *map(_number, [part, *reversed(terms)]))
    if type(part) in _BINARY:
        return call(_BINARY[type(part)], _number(part.left), _number(part.right))
    if type(part) in _FUNCTIONS:
        return call(_FUNCTIONS[type(part)], _number(part.this))
    if isinstance(part, exp.Coalesce):
        return call("coalesce", *map(_number, [part.this, *part.expressions]))
    if isinstance(part, exp.Extract) and _is_column(part.expression.unnest()):
        if part.name.upper() not in _PARTS:
            raise ValueError(f"EXTRACT takes {', '.join(_PARTS)}; got {part.name}.")
        return call(_PARTS[part.name.upper()], _number(part.expression))
    if isinstance(part, exp.Case):
        return _case(part)
    return _other_sql(part)


def _case(part: Any) -> Operation:
    branches = []
    for branch in part.args["ifs"]:
        test = call("==", _number(part.this), _number(branch.this)) if part.this else None
        branches += [test or _test(branch.this), _number(branch.args["true"])]
    return call("case", *branches, _number(part.args.get("default") or exp.Null()))


def _test(part: Any, negated: bool = False) -> Operation:
    """Translate a test, moving each NOT inwards: in SQL, the opposite of unknown is unknown."""
    part = part.unnest()
    if isinstance(part, exp.Not):
        return _test(part.this, not negated)
    if isinstance(part, exp.And | exp.Or):
        sides = (_test(side, negated) for side in (part.left, part.right))
        return call(_TESTS[type(part)][negated], *sides)
    if type(part) in _TESTS:
        return call(_TESTS[type(part)][negated], _number(part.left), _number(part.right))
    negated ^= (flag := bool(part.args.get("negate")))
    if isinstance(part, exp.Is) and isinstance(part.expression, exp.Null):
        return call("is_present" if negated else "is_missing", _number(part.this))
    if isinstance(part, exp.In) and part.expressions and all(x.is_number for x in part.expressions):
        members = (float(x.to_py()) for x in part.expressions)
        return call("not in" if negated else "in", _number(part.this), *members)
    return _other_sql(exp.not_(part) if negated ^ flag else part)


def _other_sql(part: Any) -> Operation:
    """Keep a function that has no name here as SQL, with a placeholder for each argument."""
    arguments: list[Any] = []

    def take(inner: Any) -> Any:
        is_constant = isinstance(inner, exp.Cast) and inner.is_type("double")
        is_date_part = isinstance(inner, exp.Extract) and _is_column(inner.expression.unnest())
        if _is_column(inner) or is_date_part or is_constant or type(inner) in _BINARY:
            arguments.append(_number(inner))
            return exp.Placeholder(this=f"x{len(arguments) - 1}")
        return inner

    return call("sql", part.transform(take).sql(), *arguments)


def _is_column(part: Any) -> bool:
    return isinstance(part, exp.Column) and part.name.startswith(_COLUMN)
