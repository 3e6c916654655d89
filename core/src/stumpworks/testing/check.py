"""One named check, and how it fails."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self
from unittest import SkipTest

from stumpworks.errors import MissingOptionalDependencyError


class CheckFailedError(AssertionError):
    """A check failed. The message says what is wrong and what to change."""


@dataclass(frozen=True)
class Check:
    """One check of one subject. Calling it raises `CheckFailedError` if it fails.

    If it needs an optional package that is not installed, it raises `unittest.SkipTest`.

    Attributes
    ----------
    subject : str
        The plugin, component or case that it checks.
    name : str
        What it checks.
    """

    subject: str
    name: str
    function: Callable[[], object] = field(repr=False)

    @classmethod
    def of(cls, subject: str, function: Callable[[Any], None], argument: Any) -> Self:
        """Bind a function ``check_<name>`` to its argument."""
        return cls(subject, function.__name__.removeprefix("check_"), partial(function, argument))

    def __str__(self) -> str:
        return f"{self.subject}/{self.name}"

    def __call__(self) -> None:
        """Run the check."""
        try:
            self.function()
        except CheckFailedError as error:
            raise CheckFailedError(f"{self}: {error}") from error.__cause__
        except MissingOptionalDependencyError as error:
            raise SkipTest(f"{self} was skipped: {error}") from error
        except Exception as error:
            raise CheckFailedError(f"{self}: {type(error).__name__}: {error}") from error


def require(condition: Any, advice: str) -> None:
    """Fail the running check unless the condition holds."""
    if not condition:
        raise CheckFailedError(advice)


def failures(
    checks: Iterable[Check], on_skip: Callable[[str], object] = warnings.warn
) -> Iterator[CheckFailedError]:
    """Run every check, and yield the errors of those that fail."""
    for check in checks:
        try:
            check()
        except CheckFailedError as error:
            yield error
        except SkipTest as reason:
            on_skip(str(reason))


def run_checks(checks: Iterable[Check]) -> None:
    """Run every check, and raise one error that lists all the failures."""
    if errors := list(failures(checks)):
        raise CheckFailedError("\n".join(map(str, errors))) from errors[0].__cause__
