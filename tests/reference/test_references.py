import pytest

from stumpworks.testing import list_checks
from tests.reference import plugins_with_cases

CORE, *OTHERS = plugins_with_cases()
# Each plugin's own tests run the rest of the kit on it.
HELD = {"loads", "saved_model", "refit", "every_component_has_a_case", "no_orphan_files"}
CHECKS = list_checks(CORE) + [c for each in OTHERS for c in list_checks(each) if c.name in HELD]


@pytest.mark.parametrize("check", CHECKS, ids=str)
def test_reference(check):
    check()
