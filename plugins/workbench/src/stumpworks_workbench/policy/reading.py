"""A rules file, read line by line against a table's columns and classes."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyparsing as pp

from stumpworks.toolkit import Column, format_value
from stumpworks_workbench.policy.clauses import Clause
from stumpworks_workbench.policy.grammar import Grammar
from stumpworks_workbench.policy.vocabulary import (
    NUMBER,
    QUOTED,
    Labels,
    Vocabulary,
    read_number,
    unquote,
)

MAX_RULES, MAX_TESTS, MAX_DEPTH, MAX_BYTES = 2000, 200, 10, 2**22
USUAL_GROWTH = 0

_ELSE = re.compile(r"(?:else(?!\s*if\b)|otherwise)\b:?(?:\s+then\b)?|if\s+always\s+then\b", re.I)
_THEN = re.compile(r"\s*(?:then\b|(?=#)|$)", re.IGNORECASE)
_FIGURES = r"  \((?:[\d.]+% of )?\d+ rows?(?:; [^()]*)?\)(?:  .*|\s*#.*|\s*)"
_GROW = re.compile(r"grow(?:\s+([1-9]\d{0,2}))?", re.IGNORECASE)
_FORMULA = re.compile(rf"(?:clip|exp|logistic)\(|{NUMBER}\s*[*+-](?<![eE][+-])", re.IGNORECASE)


class WrittenRule(NamedTuple):
    """One line of a rules file.

    Attributes
    ----------
    line : int
        Its number, from 1; 0 for an ``else`` that the file leaves out.
    clause : Clause or None
        Its premise; None for ``else``.
    outcome : int, float, Formula or None
        The position of its class, its number or its formula; None if it is open.
    grow : int or None
        If it is marked to be grown, the most leaves, or `USUAL_GROWTH`.
    is_printed : bool
        Whether it carries the figures of a fitted model.
    """

    line: int
    clause: Clause | None
    outcome: Any = None
    grow: int | None = None
    is_printed: bool = False


def rules_text(rules: Any) -> str:
    """Return the text itself, or that of the file at a path."""
    if isinstance(rules, str):
        return rules
    if not isinstance(rules, os.PathLike):
        raise ValueError(f"rules takes the text of the rules, or a Path; got {rules!r}.")
    with Path(rules).open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"{rules} is larger than the limit for a rules file, 4 MiB.")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content[: error.start].count(b"\n") + 1
        raise ValueError(f"Line {line} of {rules} is not UTF-8. Save it as UTF-8 text.") from None


class RulesReader:
    """Reads rules that name these columns, and these classes or else numbers."""

    def __init__(self, columns: Sequence[Column], classes: Sequence[Any] | None) -> None:
        if not columns:
            raise ValueError("Written rules need a table. Those of series cannot be read.")
        self.words = Vocabulary(columns)
        self.grammar = Grammar(self.words)
        self.classes = None if classes is None else Labels(classes, "the classes")

    def read(self, text: str) -> list[WrittenRule]:
        """Return the rules in order, or raise with the number of the first line that is wrong."""
        text = re.sub(r"[^\S\r\n]", " ", text.removeprefix("\ufeff"))
        raw = re.split(r"\r\n?|\n", text)
        lines = enumerate(map(str.strip, raw), 1)
        written = [(number, line) for number, line in lines if line and line[0] != "#"]
        if not 0 < len(written) <= MAX_RULES:
            raise ValueError(f"There must be 1 to {MAX_RULES:,} rules; got {len(written):,}.")
        rules: list[WrittenRule] = []
        for number, line in written:
            try:
                if rules and rules[-1].clause is None:
                    raise ValueError(f"It could never fire, since line {rules[-1].line} is 'else'.")
                if rules and _is_nested(raw[number - 1], raw[rules[-1].line - 1]):
                    raise ValueError("Rules do not nest. Join the conditions by 'and' on one line.")
                rules.append(self._read_line(number, line))
            except (ValueError, pp.ParseBaseException, RecursionError) as error:
                shown = format_value(line if len(line) <= 200 else f"{line[:200]}...")
                raise ValueError(f"Rules, line {number}: {_cause(error)}\n  {shown}") from None
        return rules

    def _read_line(self, number: int, line: str) -> WrittenRule:
        clause = None
        if not (start := _ELSE.match(line)):
            if not re.match(r"(?:else\s*|el)?if\b", line, re.IGNORECASE):
                hint = " Print a model's with --style list." * line.startswith(("|", "output:"))
                raise ValueError(f"A rule starts with 'if' or 'else', and a comment with #.{hint}")
            _, (clause,), end = self.grammar.head.parse_string(line)
            if len(clause.subjects) > MAX_TESTS or clause.depth > MAX_DEPTH:
                raise ValueError(
                    f"A rule may have at most {MAX_TESTS} conditions, nested {MAX_DEPTH} deep."
                )
            if not (start := _THEN.match(line, end)):
                raise ValueError(f"Expected 'and', 'or' or 'then' before {line[end:].strip()!r}.")
        return WrittenRule(number, clause, *self._read_outcome(line[start.end() :]))

    def _read_outcome(self, rest: str) -> tuple[Any, int | None, bool]:
        """Return the outcome, any mark to grow, and whether figures follow."""
        labels = self.classes.labels if self.classes else []
        for code, label in enumerate(labels):  # First, since a class may look like anything else.
            if rest.startswith(printed := f" {format_value(label)}") and (
                found := re.fullmatch(f"({_FIGURES})?", rest[len(printed) :])
            ):
                return code, None, bool(found[1])
        if (formula := self._formula_in(rest.lstrip())) is not None:
            _, (outcome,), end = self.grammar.formula.parse_string(formula)
            if (outcome.link == "logit") != (self.classes is not None):
                raise ValueError(
                    "Only a formula for classes, and each of those, is a logistic(...)."
                )
            if not (found := re.fullmatch(rf"({_FIGURES})|\s*(?:#.*)?", formula[end:])):
                raise ValueError(f"Expected + or - before {formula[end:].strip()[:40]!r}.")
            return outcome, None, bool(found[1])
        found = re.fullmatch(rf"\s*({QUOTED}|.*?)(?:({_FIGURES})|(?<!\S)#.*|\s+#.*|)", rest)
        assert found is not None
        text, is_printed = found[1].strip(), bool(found[2])
        if self.classes is None or text not in self.classes.exact:
            if text in ("", "?"):
                return None, None, False
            if mark := _GROW.fullmatch(text):
                return None, int(mark[1] or USUAL_GROWTH), False
        if self.classes is None:
            return read_number(text, "The outcome"), None, is_printed
        return self.classes.find(unquote(text)), None, is_printed

    def _formula_in(self, text: str) -> str | None:
        """Return the text from the start of its formula, if it has one."""
        if self.classes is None:
            return text if _FORMULA.match(text) else None
        labels = self.classes.labels
        if len(labels) == 2 and text.startswith(start := f"P({format_value(labels[1])}) = "):
            return text.removeprefix(start)
        if re.match(r"P\(.*\) = ", text):
            raise ValueError("A formula gives the probability of the second of two classes.")
        return None


def _is_nested(line: str, before: str) -> bool:
    """Tell whether a line is indented beneath a rule that gives no outcome."""
    is_deeper = len(line) - len(line.lstrip()) > len(before) - len(before.lstrip())
    return is_deeper and not re.search(r"\bthen\s+[^\s#]", before, re.IGNORECASE)


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "Its brackets are nested too deeply."
    if isinstance(error, pp.ParseBaseException):
        rest = error.pstr[error.loc :]
        return f"{error.msg} {f'before {rest[:40]!r}' if rest else 'at the end'}."
    return str(error)
