from stumpworks.testing import parametrize_with_checks


@parametrize_with_checks("leaf-models")
def test_conformance(check):
    check()
