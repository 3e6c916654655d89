"""The conformance kit and the reference harness, which hold every plugin to the same rules."""

from stumpworks.testing.cases import ReferenceCase, sample_case
from stumpworks.testing.check import Check, CheckFailedError
from stumpworks.testing.samples import sample_data
from stumpworks.testing.suite import (
    check_component,
    check_plugin,
    list_checks,
    parametrize_with_checks,
)

__all__ = [
    "Check",
    "CheckFailedError",
    "ReferenceCase",
    "check_component",
    "check_plugin",
    "list_checks",
    "parametrize_with_checks",
    "sample_case",
    "sample_data",
]
