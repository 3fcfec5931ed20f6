"""`--login` at a page that asks for the password with a 401, and then sets a cookie."""

import pytest

from tests.features.logged_in.test_password_prompts import (
    LOGIN,
    RIGHT,
    authorized,
    basic,
    with_a_prompt,
)
from tests.net.test_digest import Guard
from tests.net.test_echoes import CORE, assert_nowhere
from tests.support import namespace, trac, wikis


@pytest.mark.parametrize("guard", [basic, Guard(1)], ids=["Basic", "Digest"])
def test_a_login_page_may_prompt_and_then_set_a_cookie(site, sitecomb, guard):
    with_a_prompt(site, guard, lasts=5)

    run = sitecomb(
        "archive", "--rate", 0, site.url(), "--login", site.url("/login"), "--user", LOGIN
    )

    assert (run.code, "7 OK" in run.err, "logging in again" in run.err) == (0, True, True)
    assert f"Logged in with the password prompt at {site.url('/login')}" in run.err
    assert set(authorized(site)) == {"/login"}
    for secret in (CORE, "s3cret-pw", RIGHT[6:]):
        assert_nowhere(secret, sitecomb, run)


def test_a_password_that_the_prompt_refuses_is_sent_once(site, sitecomb):
    with_a_prompt(site, basic)

    run = sitecomb.get(site.url(), "--login", site.url("/login"), "--user", "me:wrong-one")

    assert (run.code, authorized(site), "Logged in" in run.err) == (4, ["/login"], False)
    assert "the name or the password was refused (HTTP 401)" in run.err


def test_the_prompt_of_another_origin_is_not_answered(site, other_site, sitecomb):
    site.redirect("/login", with_a_prompt(other_site, basic).url("/login"))

    run = sitecomb.get(site.url(), "--login", site.url("/login"), "--user", LOGIN)

    assert (run.code, authorized(other_site)) == (4, [])


def test_a_site_that_wants_the_password_each_time_needs_no_login_page(site, sitecomb):
    site.redirect("/login", "/").page("/").gate = basic

    run = sitecomb.get(site.url(), "--login", site.url("/login"), "--user", LOGIN)

    assert (run.code, "give --user without --login" in run.err) == (4, True)


def test_trac(sitecomb):
    user = "--user", f"{wikis.USER}:{wikis.PASSWORD}"
    with namespace.loopback_only(), trac.trac(is_private=True) as site:
        seed, login = site.url("/wiki/Tides"), ("--login", site.login_url)
        alone = sitecomb.get(seed, *user, "--depth", 0)
        wrong = sitecomb.get(seed, *login, "--user", f"{wikis.USER}:wrong-one", "--depth", 0)
        right = sitecomb.get(seed, *login, *user, "--depth", 0)

    assert [run.code for run in (alone, wrong, right)] == [4, 4, 0], right.err
    assert ["Logged in" in run.err for run in (alone, wrong, right)] == [False, False, True]
    assert "give --login" in alone.err
    assert trac.CONTENT["/wiki/Tides"][:40].encode() in sitecomb.content(seed)
