import pytest


@pytest.mark.parametrize(
    ("offered", "is_said"), [("Digest realm=a", True), ("Negotiate, Basic realm=a", False)]
)
def test_a_kind_of_login_that_is_not_supported_is_named(site, sitecomb, offered, is_said):
    site.status("/", 401, {"WWW-Authenticate": offered})

    run = sitecomb.list(site.url(), "--user", "me:pw")

    assert (run.code, "login, which is not supported" in run.err) == (4, is_said)
