"""Sites that ask for a password with a 401, those that never ask, and what the summary claims."""

import json
from base64 import b64encode
from urllib.parse import parse_qsl

import pytest

from tests.net.test_digest import Guard
from tests.net.test_echoes import CORE

LOGIN = "me:s3cret-pw"
RIGHT = "Basic " + b64encode(LOGIN.encode()).decode()


def basic(handler):
    is_right = handler.headers["Authorization"] == RIGHT
    return not is_right and handler.reply("", 401, headers={"WWW-Authenticate": "Basic"})


def authorized(site):
    return [request.path for request in site.log if request.headers["Authorization"]]


def with_a_prompt(site, guard, lasts=10**6):
    """Make a site whose /login asks for the password and sets a cookie, as all else needs."""
    sessions = {}

    def gate(handler):
        if handler.path == "/login":
            if guard(handler):
                return True
            sessions[session := f"{CORE}{len(sessions)}"] = iter(range(lasts))
            return handler.reply("", 302, headers={"Location": "/", "Set-Cookie": f"id={session}"})
        session = dict(parse_qsl(handler.headers["Cookie"] or "")).get("id")
        return next(sessions.get(session, iter(())), None) is None and handler.reply("no", 403)

    site.gate, paths = gate, [f"/p{number}" for number in range(6)]
    for path in ("/", *paths):
        site.page(path, *paths, "/logout")
    return site


@pytest.mark.parametrize("seed", ["http://{}/", "http://me:s3cret-pw@{}/"])
def test_over_http_a_site_that_wants_digest_never_gets_basic(site, sitecomb, seed):
    digest = Guard()
    site.page("/", "/in").page("/in").gate = lambda h: h.path == "/in" and digest(h)

    run = sitecomb.get(seed.format(site.authority), "--user", LOGIN)

    schemes = [(request.headers["Authorization"] or "").partition(" ")[0] for request in site.log]
    assert (run.code, schemes) == (0, ["", "", "", "Digest"])
    assert "Logged in with a password" in run.err


def test_a_site_that_never_asks_is_named_and_can_be_sent_the_password(site, sitecomb):
    site.page("/")

    waited = sitecomb.get(site.url(), "--user", LOGIN, "-q", "--summary", "summary.json")
    assert (waited.code, authorized(site), "--auth-no-challenge" in waited.err) == (0, [], True)
    summary = json.loads((sitecomb.folder / "summary.json").read_text())
    assert (summary["logged_in_with"], len(summary["login_warnings"])) == ([], 1)

    sent = sitecomb.get(site.url(), "--user", LOGIN, "--auth-no-challenge")
    assert (authorized(site), "not sent" in sent.err) == (["/robots.txt", "/"], False)
    assert "Logged in with a password" in sent.err


def test_over_https_it_goes_with_the_first_request(new_tls_site, sitecomb, ca_file):
    site = new_tls_site().page("/")

    sitecomb.get(site.url(), "--user", LOGIN, "--ca-cert", ca_file)

    assert authorized(site) == ["/robots.txt", "/"]


@pytest.mark.parametrize(
    ("login", "is_refused"),
    [
        (("--user", LOGIN), False),
        (("--user", "me:wrong-one"), True),
        (("--user", "me:wrong-one", "--auth-no-challenge"), True),
        (("--header", "Authorization: Bearer old"), True),
    ],
)
def test_a_public_front_page_does_not_prove_a_login(site, sitecomb, login, is_refused):
    site.page("/", "/in", "/staff").page("/in").status("/staff", 403)
    site.gate = lambda handler: handler.path == "/in" and basic(handler)

    run = sitecomb.get(site.url(), *login)

    assert ("Logged in" not in run.err) == is_refused
    assert (f"refused at {site.url('/in')} (HTTP 401)" in run.err) == is_refused


@pytest.mark.parametrize(
    "login",
    [("--user", LOGIN), ("--user", LOGIN, "--auth-no-challenge"), ("--header", "Cookie: id=old")],
)
def test_no_login_is_claimed_where_all_is_forbidden(site, sitecomb, login):
    run = sitecomb.get(with_a_prompt(site, basic).url(), *login)

    assert (run.code, "Logged in" in run.err) == (4, False)


def test_a_refresh_that_asks_as_a_visitor_does_not_take_the_401_for_a_refusal(site, sitecomb):
    paths = [f"/p{number}" for number in range(4)]
    site.page("/", *paths).gate = basic
    line = site.url(), "--delete", "--header", f"Authorization: {RIGHT}"
    for path in paths:
        site.page(path)
    sitecomb.get(*line)
    for path in paths[2:]:
        site.status(path, 404)

    run = sitecomb.get(*line)

    assert 401 in [request.status for request in site.log]
    assert "login was refused" not in run.err
