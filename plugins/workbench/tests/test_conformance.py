from stumpworks.testing import parametrize_with_checks


@parametrize_with_checks("workbench")
def test_conformance(check):
    check()
