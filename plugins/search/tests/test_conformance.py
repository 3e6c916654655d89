from stumpworks.testing import parametrize_with_checks


@parametrize_with_checks("search")
def test_conformance(check):
    check()
