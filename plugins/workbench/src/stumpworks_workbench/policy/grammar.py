"""The grammar of a rule. It knows the table's columns, since their names are seldom in quotes."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import pyparsing as pp

from stumpworks.toolkit import (
    Formula,
    Term,
    format_levels,
    format_name,
    format_name_in_sum,
    format_value,
)
from stumpworks_workbench.calendar.parts import PARTS
from stumpworks_workbench.files.names import name_key
from stumpworks_workbench.policy import clauses
from stumpworks_workbench.policy.clauses import MIRRORED, Clause
from stumpworks_workbench.policy.features import Summand
from stumpworks_workbench.policy.premises import Test
from stumpworks_workbench.policy.vocabulary import (
    NUMBER,
    QUOTED,
    UNSIGNED,
    Subject,
    Vocabulary,
    read_number,
    unquote,
)

_SYNONYMS = {"≤": "<=", "=<": "<=", "≥": ">=", "=>": ">="}
_ORDER = r"<=|>=|=<|=>|[≤≥]|<(?!>)|>"
_JOINER = r"\s+(?:and|or|then)(?:\s|\(|$)"
_END = rf"{_JOINER}|\s*(?:\((?:or|not)\s+missing\)|[)\]]|\s#|$)"
_PREDICATE = r"\s*[<>=≤≥≠]|\s*!=|\s+(?:is|(?:not\s+)?(?:in|between))\b"
_VALUE = rf"(?:{QUOTED})(?={_END})|(?!then\b)(?:\([^()]*\)|[^()\]])+?(?={_END})"
_PART = rf"(?:{'|'.join(PARTS)})\s+of\s+"
_PIVOT = re.compile(r"\b(?:distance|manhattan)\(")
_EQUALS = ("=", "==", "is")
_LINKS = {"exp": "log", "logistic": "logit"}


class Grammar:
    """Parses premises and formulas. A name or a value that the table lacks raises a ValueError.

    Attributes
    ----------
    head : ParserElement
        A line up to its outcome. It gives a `Clause`, and where the rest of the line starts.
    formula : ParserElement
        Likewise, a linear leaf's `Formula`, whose levels are codes.
    """

    def __init__(self, words: Vocabulary) -> None:
        self.words = words
        computed = (self._part() | self._sum()).parse_with_tabs()
        # A computed feature is quoted whole if it holds a control character.
        whole = _then(_regex(QUOTED), unquote).add_condition(lambda t: computed.matches(t[0]))
        whole = _then(whole, lambda text: computed.parse_string(text)[0])
        subject = self._column(f"{_PREDICATE}|{_END}") | computed | whole
        test = self._test(subject)
        self.head = pp.Located(_word(r"(?:else\s*|el)?if") + self._premise(test))
        self.formula = pp.Located(self._formula(test))

    def _column(self, following: str, spaced: bool = True) -> pp.ParserElement:
        """Match a column's name: the longest, but last those that could be more than a name."""
        known = self.words.names.exact
        names = [name for name in known if name.strip() == name != "" and name[0] not in "'\"`"]
        names = [name for name in names if spaced or " " not in name]
        names.sort(key=lambda name: (format_name(name) != name, -len(name)))
        bare = _regex(f"(?:{'|'.join(map(re.escape, names)) or '(?!)'})(?={following})")
        keys = set(map(name_key, known))
        in_quotes = _then(_regex(f"(?:{QUOTED})(?={following})"), unquote)
        in_quotes.add_condition(lambda tokens: name_key(tokens[0]) in keys)
        return _then(in_quotes | bare, self.words.column)

    def _unknown(self, following: str) -> pp.ParserElement:
        """Match what stands in a column's place, so as to name the nearest one."""

        def find(text: str) -> Subject:
            if _PIVOT.search(text):
                raise ValueError("The rules of pivot stumps, with their distances, cannot be read.")
            return self.words.column(unquote(re.sub(f"(?i)^{_PART}", "", text)))

        return _then(_regex(rf"(?![\s(]|then\b|not\s)(?:{QUOTED}|.+?)(?={following})"), find)

    def _part(self) -> pp.ParserElement:
        part = _regex(_PART) + self._column(f"{_PREDICATE}|{_END}")
        return _then(part, lambda text, x: self.words.part(text.split()[0].lower(), x))

    def _sum(self) -> pp.ParserElement:
        def indicator(subject: Subject, tokens: Any) -> tuple[int, tuple[int, ...], str]:
            if subject.column.kind != "category":
                raise ValueError(f"{subject.text} has no levels to count in a sum.")
            found = dict(self.words.value(subject, token) for token in tokens[1:])
            text = f"[{format_name_in_sum(subject.column.name)} in {format_levels(found.values())}]"
            return subject.feature.terms[0][0], tuple(map(int, found)), text

        def term(sign: str, size: str, factor: Any) -> tuple[Summand, str]:
            (position, codes, name), number = factor, read_number(size, "A sum")
            text = name if number == 1 else f"{format_value(number)}*{name}"
            return (position, -number if sign == "-" else number, codes), f"{sign} {text}"

        def total(*terms: tuple[Summand, str]) -> Subject:
            text = " ".join(text for _, text in terms).removeprefix("+ ")
            return self.words.weighted_sum([summand for summand, _ in terms], text)

        following = rf"\s*[+-]|{_PREDICATE}|{_END}"
        number, unknown = (
            self._column(following, False),
            _regex(rf"(?:[^\W\d][\w.]*|`[^`]*`)(?={following})"),
        )
        levels = _sign("[") + self._column(r"\s+in\b") + _word("in") + _listed() + _sign("]")
        counted = _then(levels, indicator)
        size = pp.Opt(_regex(UNSIGNED) + _sign("*"), "1")

        def summand(sign: pp.ParserElement, column: pp.ParserElement) -> pp.ParserElement:
            plain = _then(
                column, lambda x: (x.feature.terms[0][0], (), format_name_in_sum(x.column.name))
            )
            return _then(sign + size + (counted | plain), term)

        later = summand(
            _regex("[+-]"), number | _then(unknown, lambda x: self.words.column(unquote(x)))
        )
        return _then(summand(pp.Opt(_regex("[+-]"), "+"), number) + later[...], total)

    def _test(self, subject: pp.ParserElement) -> pp.ParserElement:
        words, value = self.words, _regex(_VALUE)
        order = _then(_regex(_ORDER), lambda sign: _SYNONYMS.get(sign, sign))
        first = _regex(rf"{QUOTED}|(?!not\s|\()(?:(?!{_JOINER})[^<>=≤≥{{])+?(?=\s*(?:{_ORDER}))")
        negated = _then(pp.Opt(_regex(r"not\b"), ""), bool)
        differs = _then(_regex(r"!=|<>|≠|is\s+not\b|==?|is\b"), lambda x: x.lower() not in _EQUALS)
        state = _regex(rf"is\s+(?P<not>not\s+)?(?:missing|null|(?P<any>anything))(?={_END})")
        state.add_parse_action(
            lambda t: "anything" if t["any"] else f"{'not ' * bool(t['not'])}missing"
        )

        def between(low: str, before: str, x: Subject, after: str, high: str) -> Clause:
            return clauses.compare(words, x, (MIRRORED[before], low), (after, high))

        def within(x: Subject, is_negated: bool, low: str, high: str) -> Clause:
            clause = between(low, "<=", x, "<=", high)
            return clauses.negate(clause) if is_negated else clause

        def among(x: Subject, is_negated: bool, listed: Any) -> Clause:
            opening, *tokens = listed
            if opening != "{" and len(tokens) == 2 and x.column.kind != "category":
                low, high = tokens
                raise ValueError(
                    f"Two values in brackets may mean a range or a set. Write {x.text} between "
                    f"{low} and {high}, or {x.text} in {{{low}, {high}}}."
                )
            return clauses.belong(words, x, tokens, is_negated)

        # Each gives what to do with its subject, so that the subject is parsed only once.
        predicate = (
            _then(state, lambda text: lambda x: clauses.be_missing(x, text))
            | _then(order + value, lambda *end: lambda x: clauses.compare(words, x, end))
            | _then(negated + _word("in") + _listed(), lambda *rest: lambda x: among(x, *rest))
            | _then(differs + value, lambda no, one: lambda x: clauses.belong(words, x, [one], no))
            | _then(
                negated + _word("between") + value + _word("and") + value,
                lambda *rest: lambda x: within(x, *rest),
            )
        )
        alone = pp.FollowedBy(_regex(_END).leave_whitespace())
        unknown = self._unknown(f"{_PREDICATE}|{_END}")
        return _then(
            pp.MatchFirst(
                [
                    _then(first + order + subject + order + value, between),
                    _then(subject + predicate, lambda x, finish: finish(x)),
                    _then(negated + subject + alone, lambda no, x: clauses.be_true(words, x, no)),
                    _then(
                        first + order + subject + alone,
                        lambda low, sign, x: clauses.compare(words, x, (MIRRORED[sign], low)),
                    ),
                    _then(subject, _refuse_incomplete),
                    _regex(NUMBER) + order + unknown,
                    unknown,
                ]
            )
            + pp.Opt(_regex(r"\((?:or|not)\s+missing\)"), ""),
            lambda c, note: clauses.with_missing(c, note[1] in "oO") if note else c,
        )

    def _premise(self, test: pp.ParserElement) -> pp.ParserElement:
        premise, unit = pp.Forward(), pp.Forward()
        unit <<= (
            test | _then(_word("not") + unit, clauses.negate) | _sign("(") - premise - _sign(")")
        ).set_name("a condition, such as age > 60")
        both = _then(unit + (_word("and") - unit)[...], lambda *each: clauses.join(each, "and"))
        premise <<= _then(both + (_word("or") - both)[...], lambda *each: clauses.join(each, "or"))
        return premise

    def _formula(self, test: pp.ParserElement) -> pp.ParserElement:
        def clipped(x: Subject, low: float, high: float, missing: float | None) -> Term:
            if x.column.kind != "number" or x.column.origin or low > high:
                raise ValueError(f"clip needs plain numbers, and a low end first; got {x.text}.")
            return _with_stand_in(Term("", x.feature.terms[0][0], 1.0, low, high), missing)

        def indicator(clause: Clause) -> Term:
            one, (x,) = clause.premise, clause.subjects
            assert isinstance(one, Test)
            is_levels = one.among == () or (one.among and x.column.kind == "category")
            if x.feature.position is None or one.negated or not is_levels:
                raise ValueError(f"A formula counts only levels or missing values: {clause.text}.")
            term = Term("", x.feature.position, 1.0, levels=tuple(map(int, one.among or ())))
            return _with_stand_in(term, one.missing)

        def scaled(sign: str, size: float, term: Term) -> Term:
            return replace(term, coefficient=-size if sign == "-" else size)

        number = _then(_regex(NUMBER), lambda text: read_number(text, "A formula"))
        ends = (_sign(",") + number) * 2
        missing = pp.Opt(_sign(",") + _word("missing") + _sign("=") + number, None)
        column = self._column(rf",\s*{NUMBER},\s*{NUMBER}(?:\)|,\s*missing)") | self._unknown(",")
        factor = _then(_call("clip", column + ends + missing), clipped) | _then(
            _sign("[") + test + _sign("]"), indicator
        )
        factor.set_name("clip(column, low, high) or [column in {levels}]")
        terms = _then(_regex("[+-]") - number - _sign("*") - factor, scaled)[...]
        total = _then(number + terms, lambda start, *rest: Formula(start, rest))
        total |= _then(_call("clip", total + ends), lambda f, a, b: replace(f, low=a, high=b))
        linked = _regex("exp|logistic") + _sign("(") + total + _sign(")")
        return total | _then(linked, lambda name, f: replace(f, link=_LINKS[name.lower()]))


def _with_stand_in(term: Term, missing: float | None) -> Term:
    return term if missing is None else replace(term, missing=float(missing), mentions_missing=True)


def _refuse_incomplete(subject: Subject) -> None:
    raise ValueError(
        f"{subject.text} must be followed by a whole comparison, such as > 60, == cook, "
        "in {cook, nurse} or is missing."
    )


def _listed() -> pp.ParserElement:
    """Match values in braces, or in the brackets of SQL or Python. The opening one comes first."""

    def between(opening: str, closing: str) -> pp.ParserElement:
        end = rf"\s*[,{re.escape(closing)}]"
        item = _regex(rf"(?:{QUOTED})(?={end})|[^,{re.escape(closing)}]+?(?={end})")
        return pp.Literal(opening) - pp.DelimitedList(item.set_name("a level")) - _sign(closing)

    return pp.Group(between("{", "}") | between("(", ")") | between("[", "]"))


def _then(element: pp.ParserElement, action: Callable[..., Any]) -> pp.ParserElement:
    """Return an element whose one result is an action on its parts."""
    return pp.And([element]).add_parse_action(lambda _s, _at, tokens: [action(*tokens)])


def _regex(pattern: str) -> pp.ParserElement:
    return pp.Regex(pattern, re.IGNORECASE | re.DOTALL)


def _word(pattern: str) -> pp.ParserElement:
    return _regex(rf"(?:{pattern})\b").set_name(repr(pattern)).suppress()


def _sign(text: str) -> pp.ParserElement:
    return pp.Suppress(text).set_name(repr(text))


def _call(name: str, arguments: pp.ParserElement) -> pp.ParserElement:
    return _word(name) + _sign("(") + arguments + _sign(")")
