"""From the pieces of a parsed premise to its tests and its text."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stumpworks.toolkit import format_levels, format_name, format_value
from stumpworks_workbench.policy.premises import Junction, Premise, Test
from stumpworks_workbench.policy.vocabulary import Subject, Vocabulary

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Clause(NamedTuple):
    """A premise, its text in the spelling of printed rules, each test's subject, and its depth."""

    premise: Premise
    text: str
    subjects: tuple[Subject, ...]
    is_junction: bool = False
    depth: int = 0


def compare(words: Vocabulary, subject: Subject, *ends: tuple[str, str]) -> Clause:
    """Compare a feature with one value or two. Ordered levels become the set of those that pass."""
    column, names = subject.column, [name for name, _ in ends]
    if column.kind == "category" and not (column.ordered or subject.feature.part):
        raise ValueError(
            f"The levels of {subject.text} have no order. List them, as in {subject.text} in "
            f"{format_levels(column.levels[:2])}, or declare their order (--ordered)."
        )
    numbers, values = zip(*(words.value(subject, token) for _, token in ends), strict=True)
    if [name[0] for name in names] == [">", "<"] and numbers[0] > numbers[1]:
        raise ValueError(
            f"No {subject.text} lies from {ends[0][1]} up to {ends[1][1]}. Put the lower end "
            "first, or join two conditions by 'or'."
        )
    test = Test(subject.feature, tuple(zip(names, numbers, strict=True)))
    shown = list(map(format_value, values))
    if column.kind == "category":
        shown = [_quoted_level(value) for value in values]
        codes = range(len(column.levels))
        # An unseen level ranks below them all.
        unseen, *passes = test.passes(np.arange(-1.0, len(codes))).tolist()
        among = tuple(float(code) for code in codes if passes[code] != unseen)
        test = Test(subject.feature, among=among, negated=unseen)
    text = f"{subject.text} {names[-1]} {shown[-1]}"
    if len(ends) > 1:
        text = f"{shown[0]} {MIRRORED[names[0]]} {text}"
    return Clause(test, text, (subject,))


def belong(words: Vocabulary, subject: Subject, tokens: Sequence[str], negated: bool) -> Clause:
    """Test whether a feature is one of some levels or values."""
    found = dict(words.value(subject, token) for token in tokens)
    text = f"{subject.text} {'not in' if negated else 'in'} {format_levels(found.values())}"
    if list(map(repr, found.values())) == ["True"]:
        text = f"{'not ' * negated}{subject.text}"
    return Clause(Test(subject.feature, among=tuple(found), negated=negated), text, (subject,))


def be_true(words: Vocabulary, subject: Subject, negated: bool) -> Clause:
    """Test a column of booleans, which is named alone."""
    if not any(type(level) is bool for level in subject.column.levels):
        raise ValueError(f"{subject.text} is not true or false, so it needs a comparison.")
    return belong(words, subject, ["True"], negated)


def be_missing(subject: Subject, state: str) -> Clause:
    """Test whether a feature is "missing", "not missing" or "anything"."""
    among = () if state == "missing" else None
    test = Test(subject.feature, among=among, missing=state != "not missing")
    return Clause(test, f"{subject.text} is {state}", (subject,))


def with_missing(clause: Clause, passes: bool) -> Clause:
    """Say of one test whether a missing value passes it."""
    assert isinstance(clause.premise, Test)
    text = f"{clause.text} ({'or' if passes else 'not'} missing)"
    return clause._replace(premise=clause.premise._replace(missing=passes), text=text)


def negate(clause: Clause) -> Clause:
    """Return the opposite."""
    return Clause(
        clause.premise.opposite(), f"not ({clause.text})", clause.subjects, False, clause.depth
    )


def join(clauses: Sequence[Clause], word: str) -> Clause:
    """Join clauses by "and" or "or"."""
    if len(clauses) == 1:
        return clauses[0]
    text = f" {word} ".join(f"({c.text})" if c.is_junction else c.text for c in clauses)
    premise = Junction(word == "and", tuple(clause.premise for clause in clauses))
    subjects = tuple(subject for clause in clauses for subject in clause.subjects)
    return Clause(premise, text, subjects, True, 1 + max(clause.depth for clause in clauses))


def _quoted_level(level: object) -> str:
    is_plain = not isinstance(level, str) or not set(level) & set("<>=≤≥()[]#{}")
    return format_name(str(level)) if is_plain else repr(level)
